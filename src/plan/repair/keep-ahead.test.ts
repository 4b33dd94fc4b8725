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
import { planReprieve, planSalvage } from './keep-ahead.ts';

const gone = map('gone');
const living = map('living');
const orphaning = thing('orphaning', { ...going, finalizers: ['orphan'] });
const middle = thing('middle', { owners: [stuck] });
const orphan = map('orphan', { owners: [gone] });
const set = inNs('StatefulSet', 'db');
const shed = pod('db-1', {}, { ...going, owners: [set] });
const pruning = (id) => kustomization('apps', [id], going);

async function plan(data, others = [], store = volume(data, 'Delete'), target = data) {
  const world = [data, store, living, orphaning, middle, orphan, stuck, set, shed, ...others];
  const { result } = await ask(world, (graph) => planReprieve(graph, target));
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

test.each([
  ['owner is terminating', { owners: [stuck] }, 'content', ['patch content', 'detach snap', 'save snap']],
  ['owner is terminating', { owners: [stuck] }, 'snap', ['patch content', 'detach snap', 'save snap']],
  ['deletion has begun', { ...going, finalizers: ['example.org/held'] }, 'content', ['patch content']],
  ['owner lives', { owners: [living] }, 'content', []],
])('a snapshot whose %s, with %j, named by %s', async (_, metadata, name, expected) => {
  const snapshot = inNs('VolumeSnapshot.snapshot.storage.k8s.io', 'snap', metadata);
  const spec = { deletionPolicy: 'Delete', volumeSnapshotRef: { namespace: 'ns', name: 'snap', uid: 'snap' } };
  const content = inNs('VolumeSnapshotContent.snapshot.storage.k8s.io', 'content', { namespace: undefined, spec });
  expect(await plan(snapshot, [], content, name === 'snap' ? snapshot : content)).toEqual(expected);
});

test('a prune is seen whose GitOps object goes with an owner in another namespace', async () => {
  const owner = map('far', { ...going, namespace: 'tools', finalizers: ['example.org/held'] });
  const apps = kustomization('apps', ['ns_living__ConfigMap'], { namespace: 'tools', owners: [owner] });
  const { result } = await ask([living, owner, apps], (graph) => planReprieve(graph, living));
  expect(result.waves.flat().map(({ action, object }) => `${action} ${object.metadata.name}`)).toEqual([
    'detach apps',
    'save living',
  ]);
});

test('what goes with an object that cannot be kept is saved too, and keeps its data', async () => {
  const data = claim('data', { owners: [living] });
  const steps = await plan(data, [pruning('ns_living__ConfigMap')], volume(data, 'Delete'), living);
  expect(steps).toEqual(['patch pv', 'save living', 'save data', 'lost living']);
});

test('an object is held against each of two deletions', async () => {
  const parent = space('parent', going);
  const steps = await plan(claim('data', { owners: [stuck] }), [parent, space('ns', { owners: [parent] })]);
  expect(steps.toSorted()).toEqual(['detach data', 'detach ns', 'patch pv', 'save data']);
});

test.each([
  ['has yet to reach its claim', {}, 'Delete', ['patch pv', 'save ns', 'save data']],
  ['has reached its claim', going, 'Delete', ['patch pv', 'save ns', 'save data']],
  ['takes no data', {}, 'Retain', []],
])('what can be done for a terminating namespace that %s', async (_, metadata, policy, expected) => {
  const [home, data] = [space('ns', going), claim('data', metadata)];
  const { result } = await ask([home, data, volume(data, policy)], (graph) => planSalvage(graph, home));
  expect(result.flat().map(({ action, object }) => `${action} ${object.metadata.name}`)).toEqual(expected);
});

test('a volume is detached from an owner of its own', async () => {
  const [data, owner] = [claim('data'), space('parent', going)];
  expect(await plan(data, [owner], volume(data, 'Retain', { owners: [owner] }))).toEqual(['detach pv', 'save pv']);
});
