import { expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import { namespace, object, ownedBy } from '../../../test/support/world.ts';
import { PARENT_LABEL } from '../../model/conventions.ts';
import { planTeardown } from './teardown.ts';

const shop = namespace('shop');
const parent = object('ConfigMap', 'shop/parent');
const workload = object('Deployment', 'shop/web');
const dependent = ownedBy(object('Secret', 'shop/dependent'), parent);
const marked = object('Secret', 'shop/marked', { metadata: { labels: { [PARENT_LABEL]: parent.metadata.uid } } });

test.for([
  ['an object with its dependents', [parent, dependent], 'Tree', false],
  ['a workload, which others may need', [workload], 'Tree', false],
  ['a child that kubectl would leave', [parent, marked], 'Tree', true],
  ['such a child, if the kind holds nothing to lose', [parent, marked], 'Role', false],
  ['a namespace', [shop], 'Tree', true],
  ['a target that could not be read back', [parent], 'ConfigMap', true],
])('whether a forbidden kind stops the deletion of %s', async ([, objects, kind, stops]) => {
  const world = [object('Tree', 'shop/oak'), object('Role', 'shop/reader'), ...objects];
  const question = (graph) => planTeardown(graph, { targets: objects.slice(0, 1) });
  const { result } = await ask(world, question, { unreadable: [kind] });
  expect(result.refusals.map(({ cause }) => cause)).toEqual(stops ? ['would-strand'] : []);
});

test('names the data below an owner that may not be read', async () => {
  const oak = ownedBy(object('Tree', 'shop/oak'), parent);
  const claims = [
    ownedBy(object('PersistentVolumeClaim', 'shop/data'), oak),
    object('PersistentVolumeClaim', 'shop/free'),
  ];
  const question = (graph) => planTeardown(graph, { targets: [parent] });
  const { result } = await ask([parent, oak, ...claims], question, { unreadable: ['Tree'] });
  expect(result.warnings).toContainEqual(expect.stringMatching(/takes along PersistentVolumeClaim shop\/data\.$/));
});
