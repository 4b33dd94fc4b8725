import { expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import {
  claim,
  going,
  inNs,
  kustomization,
  map,
  pod,
  space,
  stuck,
  thing,
  volume,
} from '../../../test/support/impact.ts';
import { planReprieve } from './keep-ahead.ts';

const gone = map('gone');
const living = map('living');
const orphaning = thing('orphaning', { ...going, finalizers: ['orphan'] });
const middle = thing('middle', { owners: [stuck] });
const orphan = map('orphan', { owners: [gone] });
const set = inNs('StatefulSet', 'db');
const shed = pod('db-1', {}, { ...going, owners: [set] });
const pruning = (id) => kustomization('apps', [id], going);

async function plan(data, others = [], store = volume(data, 'Delete')) {
  const world = [data, store, living, orphaning, middle, orphan, stuck, set, shed, ...others];
  const { result } = await ask(world, (graph) => planReprieve(graph, [data, store]));
  return [
    ...result.waves.flat().map(({ action, object }) => `${action} ${object.metadata.name}`),
    ...result.spared.map(({ object }) => `lost ${object.metadata.name}`),
  ];
}

const keptBy = (name) => ['patch pv', `detach ${name}`, 'save data'];
const LOST = ['patch pv', 'save data', 'lost data'];

test.each([
  ['no owner', {}, [], []],
  ['a living owner', { owners: [living] }, [], []],
  ['a living owner beside a terminating one', { owners: [living, stuck] }, [], []],
  ['an owner that orphans', { owners: [orphaning] }, [], []],
  ['a terminating owner', { owners: [stuck] }, [], keptBy('data')],
  ['an owner that has gone', { owners: [gone] }, [], keptBy('data')],
  ['an orphan for an owner', { owners: [orphan] }, [], keptBy('data')],
  ['a terminating owner further up', { owners: [middle] }, [], keptBy('data')],
  ['a controller that would attach it again', { owners: [middle], link: { controller: true } }, [], keptBy('middle')],
  ['an owner that is being pruned', { owners: [living] }, [pruning('ns_living__ConfigMap')], keptBy('data')],
  ['a namespace whose owner has gone', {}, [space('ns', { owners: [space('parent')] })], keptBy('ns')],
  ['a terminating namespace', { owners: [stuck] }, [space('ns', going)], LOST],
  ['a place in a prune', {}, [pruning('ns_data__PersistentVolumeClaim')], LOST],
  ['a Pod that its StatefulSet is shedding', { owners: [shed] }, [], LOST],
])('a claim with %s', async (_, metadata, others, expected) => {
  expect(await plan(claim('data', metadata), others)).toEqual(expected);
});

test('a volume is detached from an owner of its own', async () => {
  const [data, owner] = [claim('data'), space('parent', going)];
  expect(await plan(data, [owner], volume(data, 'Retain', { owners: [owner] }))).toEqual(['detach pv', 'save pv']);
});
