import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { claim, going, inNs, kustomization, map, space, stuck, thing, volume } from '../../test/support/impact.ts';
import { definitionOf, ownedBy } from '../../test/support/world.ts';
import { doomOf } from './doom.ts';

const living = map('living');
const orphaning = thing('orphaning', { ...going, finalizers: ['orphan'] });
const middle = thing('middle', { owners: [stuck] });
const orphan = map('orphan', { owners: [map('gone')] });
const pruning = (id) => kustomization('apps', [id], going);

test.each([
  ['no owner', [], [], undefined],
  ['a living owner', [living], [], undefined],
  ['a living owner beside a terminating one', [living, stuck], [], undefined],
  ['an owner that orphans', [orphaning], [], undefined],
  ['no place in a prune that is under way', [], [pruning('ns_living__ConfigMap')], undefined],
  ['a place in an inventory that stays', [], [kustomization('apps', ['ns_it__ConfigMap'])], undefined],
  ['a terminating owner', [stuck], [], stuck.metadata.name],
  ['a terminating owner further up', [middle], [], stuck.metadata.name],
  ['an orphan for an owner', [orphan], [], 'orphan'],
  ['a terminating namespace', [], [space('ns', going)], 'ns'],
  ['a place in a prune', [], [pruning('ns_it__ConfigMap')], 'apps'],
  [
    'a place in a prune that has yet to begin',
    [],
    [kustomization('apps', ['ns_it__ConfigMap'], { owners: [stuck] })],
    'stuck',
  ],
  ['an owner that is being pruned', [living], [pruning('ns_living__ConfigMap')], 'apps'],
])('an object with %s', async (_, owners, others, expected) => {
  const it = map('it', { owners });
  const { result } = await ask([it, living, orphaning, middle, orphan, stuck, ...others], (graph) => doomOf(graph, it));
  expect(result?.metadata.name).toBe(expected);
});

const awaiting = claim('data', { owners: [stuck] });
const held = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'] });
const parent = space('parent', going);

test.each([
  ['a volume whose claim has a terminating owner', volume(awaiting, 'Delete'), [awaiting], 'stuck'],
  ['a volume whose claim is terminating', volume(held, 'Delete'), [held], 'data'],
  ['a retained volume', volume(held, 'Retain'), [held], undefined],
  [
    'an object whose CRD has a terminating owner',
    thing('it'),
    [ownedBy(definitionOf(stuck), parent), parent],
    'parent',
  ],
  [
    'Endpoints',
    { ...inNs('Endpoints', 'db', { uid: 'own' }), apiVersion: 'v1' },
    [inNs('Service', 'db', { owners: [stuck] })],
    'stuck',
  ],
])('%s', async (_, it, others, expected) => {
  const { result } = await ask([it, stuck, ...others], (graph) => doomOf(graph, it));
  expect(result?.metadata.name).toBe(expected);
});
