import { describe, expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import {
  CLEANUP,
  claim,
  going,
  inNs,
  kustomization,
  map,
  shielded,
  space,
  stuck,
  thing,
  volume,
} from '../../../test/support/impact.ts';
import { ownedBy, withMetadata } from '../../../test/support/world.ts';
import { lateDependents } from './late-dependents.ts';

function look(world, { owner = stuck, known = [], spent = [], ...flags } = {}) {
  const savedAs = (uid) => known.find(({ metadata }) => metadata.uid === uid);
  const { keeping, saving, effects, protectedObjects } = lateDependents(graphOf(world), {
    owners: [owner],
    isSaved: ({ metadata }) =>
      known.some((it) => it.metadata.uid === metadata.uid && it.metadata.resourceVersion === metadata.resourceVersion),
    wasShown: ({ cause }) => savedAs(cause) !== undefined,
    wasTerminating: () => false,
    spent: new Set(spent.map(({ metadata }) => metadata.uid)),
    ...flags,
  });
  return {
    steps: [...keeping, saving]
      .flat()
      .map(({ action, object, stays }) => `${action} ${object.metadata.name}${stays ? ', which stays' : ''}`),
    effects: effects.map(({ effect, objects }) => `${effect} ${objects[0].metadata.name}`),
    stops: protectedObjects.map(({ metadata }) => metadata.name),
  };
}

const late = map('late', { owners: [stuck] });
const other = map('other');

test('a pruned claim that is only to have its volume retained is no loss without consent', () => {
  const [apps, data] = [kustomization('apps', ['ns_data__PersistentVolumeClaim'], going), claim('data')];
  const wait = { owners: [apps], isSaved: () => false, wasShown: () => false, wasTerminating: () => false };
  const flags = { spent: new Set(), agreesInAdvance: true, retainVolumes: true };
  const { unwanted } = lateDependents(graphOf([apps, data, volume(data, 'Delete')]), { ...wait, ...flags });
  expect(unwanted.map(({ kind }) => kind)).toEqual(['PersistentVolume']);
});

test('saves and shows what is new at any depth, and nothing that was planned', () => {
  const planned = map('planned', { owners: [stuck] });
  expect(look([stuck, planned, map('below', { owners: [planned] }), late], { known: [planned] })).toEqual({
    steps: ['save late', 'save below'],
    effects: ['deleted late', 'deleted below'],
    stops: [],
  });
});

test.each([
  ['another owner keeps it', [stuck, other, map('late', { owners: [stuck, other] })]],
  ['the owner has yet to orphan it', [withMetadata(stuck, { finalizers: [CLEANUP, 'orphan'] }), late]],
  ['its deletion has not begun', [thing('stuck'), late]],
])('does nothing when %s', (_, world) => {
  expect(look(world)).toEqual({ steps: [], effects: [], stops: [] });
});

test('goes by the finalizers that the owner has now', () => {
  const owner = withMetadata(stuck, { finalizers: [CLEANUP, 'orphan'] });
  expect(look([stuck, late], { owner }).steps).toEqual(['save late']);
});

test('detaches a protected object, planned or not, from its dead owners too', () => {
  const kept = map('kept', { ...shielded, owners: [stuck, other] });
  expect(look([stuck, kept], { known: [kept] })).toEqual({
    steps: ['save kept, which stays', 'detach kept', 'detach kept'],
    effects: [],
    stops: ['kept'],
  });
});

describe('a late claim', () => {
  const data = claim('data', { owners: [stuck] });
  const disk = volume(data, 'Delete');
  const world = [stuck, data, disk];

  test.each([
    ['has its volume retained', {}, ['patch pv', 'save data'], false],
    ['is detached if that failed', { spent: [disk] }, ['detach data', 'save data, which stays'], false],
    ['is shown as lost if that failed too', { spent: [disk, data] }, ['save data', 'save pv'], true],
    ['is shown as lost after a yes in advance', { agreesInAdvance: true }, ['save data', 'save pv'], true],
    ['is retained on request', { agreesInAdvance: true, retainVolumes: true }, ['patch pv', 'save data'], false],
  ])('%s', (_, options, steps, isLost) => {
    const seen = look(world, options);
    expect([seen.steps, seen.effects.includes('data-destroyed pv')]).toEqual([steps, isLost]);
  });

  test('is left to go when its loss was agreed to', () => {
    expect(look(world, { known: [data, disk] })).toEqual({ steps: [], effects: [], stops: [] });
  });

  test('needs no retention when it is protected, since it stays', () => {
    const steps = ['save data, which stays', 'detach data'];
    expect(look([stuck, claim('data', { ...shielded, owners: [stuck] }), disk]).steps).toEqual(steps);
  });
});

test('detaches a late dependent that would prune', () => {
  const pruner = kustomization('k', ['prod_far__ConfigMap'], { owners: [stuck] });
  const world = [stuck, pruner, map('far', { namespace: 'prod' })];
  expect(look(world)).toEqual({
    steps: ['detach k', 'save k, which stays', 'save far, which stays'],
    effects: [],
    stops: [],
  });
});

describe('what the owner itself prunes', () => {
  const owner = kustomization('k', ['ns_data__PersistentVolumeClaim', 'ns_kept__ConfigMap'], going);
  const data = claim('data');
  const world = [owner, data, volume(data, 'Delete'), map('kept', shielded)];

  test('is saved, and keeps its data', () => {
    expect(look(world, { owner })).toMatchObject({ steps: ['save kept', 'patch pv', 'save data'], stops: ['kept'] });
  });

  test('is none of our business if its cleanup is not', () => {
    expect(look(world, { owner, wasTerminating: () => true })).toEqual({ steps: [], effects: [], stops: [] });
  });
});

test.each([
  ['StatefulSet.apps', 'PersistentVolumeClaim'],
  ['Deployment.apps', 'ReplicaSet.apps'],
])('detaches a %s in place of the protected %s that it would take back', (parentKind, kind) => {
  const parent = inNs(parentKind, 'parent', { owners: [stuck] });
  const child = ownedBy(inNs(kind, 'child', shielded), parent, { controller: true });
  expect(look([stuck, parent, child]).steps).toEqual(['save child, which stays', 'detach parent']);
});

test('follows a dependent that the collector has reached already', () => {
  const data = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'], owners: [stuck] });
  const world = [stuck, data, volume(data, 'Delete')];
  expect(look(world)).toMatchObject({
    steps: ['patch pv', 'save data'],
    effects: expect.arrayContaining(['deleted data']),
  });
  expect(look(world, { wasTerminating: () => true }).steps).toEqual([]);
});

test('retains the volume of a protected claim that cannot be kept, whatever was agreed', () => {
  const owner = space('ns', going);
  const data = claim('data', shielded);
  const disk = volume(data, 'Delete');
  expect(look([owner, data, disk], { owner, known: [disk], agreesInAdvance: true }).steps).toEqual([
    'save data',
    'patch pv',
  ]);
});

test('retains a volume that has been protected while its claim is held', () => {
  const data = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'] });
  expect(look([data, volume(data, 'Delete', shielded)], { owner: data, known: [volume(data, 'Delete')] })).toEqual({
    steps: ['save pv, which stays', 'patch pv'],
    effects: [],
    stops: ['pv'],
  });
});

test('saves again what has been edited, and does not show it twice', () => {
  const world = [stuck, withMetadata(late, { resourceVersion: '2' })];
  const known = [withMetadata(late, { resourceVersion: '1' })];
  expect(look(world, { known })).toMatchObject({ steps: ['save late'], effects: [] });
});

test('keeps a protected object first, and saves the rest, when their owner has gone', () => {
  const { steps } = look([thing('bystander'), late, map('kept', { ...shielded, owners: [stuck] })]);
  expect(steps).toEqual(['save kept, which stays', 'detach kept', 'save late']);
});

test('keeps what is protected in a dependent namespace by detaching the namespace', () => {
  const owner = thing('global', { ...going, namespace: undefined, finalizers: [CLEANUP] });
  const world = [owner, space('inner', { owners: [owner] }), map('kept', { ...shielded, namespace: 'inner' })];
  expect(look(world, { owner }).steps).toEqual(['save kept, which stays', 'detach inner']);
});

test("saves the Endpoints that go with a Service, but not those of a name that is another's", () => {
  const owner = inNs('Service', 'front', { ...going, finalizers: [CLEANUP] });
  const endpoints = { ...inNs('Endpoints', 'front', { uid: 'endpoints' }), apiVersion: 'v1' };
  expect(look([owner, endpoints], { owner }).steps).toEqual(['save front']);
  expect(look([inNs('Service', 'front', { uid: 'new' }), endpoints], { owner }).steps).toEqual([]);
});

test('leaves alone the content of a namespace that has been made again', () => {
  const owner = space('ns', { ...going, uid: 'old' });
  expect(look([space('ns'), map('fresh', shielded)], { owner })).toEqual({ steps: [], effects: [], stops: [] });
});
