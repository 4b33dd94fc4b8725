import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { everything } from '../graph/contents.ts';
import { Graph } from '../graph/graph.ts';
import { ownerState } from '../graph/owners.ts';
import { groupKindOf, refOf } from '../model/ref.ts';
import { inferKinds } from '../read/inferred-kinds.ts';
import { kindKey } from './kinds.ts';
import { Snapshot } from './snapshot.ts';

const object = (apiVersion, kind, name, uid, more = {}) => ({
  apiVersion,
  kind,
  metadata: { name, uid, resourceVersion: '7', ...more },
});
const inShop = { namespace: 'shop' };
const space = object('v1', 'Namespace', 'shop', 'a');
const tenant = object('a.example/v1', 'Tenant', 'shop', 'a');
const estate = object('z.example/v1', 'Estate', 'shop', 'a');
const album = object('m.example/v1', 'Album', 'live', 'b', inShop);
const songs = ['live:one', 'live:two'].map((name) => object('m.example/v1', 'Song', name, 'b', inShop));
const track = object('m.example/v1', 'Track', 'live:one', 'b', inShop);
const rule = object('store.example/v1', 'Rule', 'default.web', 'c', inShop);
const shownRule = object('api.example/v1', 'Rule', 'web', 'c', inShop);
const definition = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'rules.store.example', 'd');
const WORLD = [space, tenant, estate, album, ...songs, track, rule, shownRule, definition];

function graphOf(objects, source = 'cluster') {
  const resources = inferKinds(objects);
  const snapshot = new Snapshot({ source, server: 'nowhere' }, 0, { resources, unavailable: [] });
  for (const each of objects) snapshot.put(each, true);
  for (const resource of resources)
    snapshot.record({ read: { op: 'list', kind: kindKey(resource), whole: true }, round: 1 });
  return new Graph(snapshot, bundledCatalogue);
}

const anyOrder = fc.shuffledSubarray(WORLD, { minLength: WORLD.length });

test.for(['cluster', 'dump'])('a UID in a %s is one object, in whatever order its kinds are read', (source) => {
  const property = fc.property(anyOrder, (objects) => {
    const graph = graphOf(objects, source);
    const stored = [space, album, rule, definition];
    expect(new Set(everything(graph).objects)).toEqual(new Set(stored));
    expect(stored.map(({ metadata }) => graph.snapshot.entryWithUid(metadata.uid).object)).toEqual(stored);
    expect([tenant, estate, shownRule].map((it) => graph.find(refOf(it)).object)).toEqual([space, space, rule]);
    expect(graph.list(graph.resourceOf(tenant)).objects).toEqual([space]);

    const parts = [...songs, track].map((it) => graph.find(refOf(it)).object);
    expect(parts.map(({ metadata }) => metadata.name)).toEqual(['live:one', 'live:two', 'live:one']);
    expect(new Set([album, ...parts].map(({ metadata }) => metadata.uid)).size).toBe(4);
    expect(parts.map(({ metadata }) => graph.snapshot.entryWithUid(metadata.uid).object)).toEqual(parts);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test.for([
  ['the stored kind', refOf(space), 'alive'],
  ['its mirror', refOf(tenant), 'alive'],
  ['a mirror under another name', refOf(shownRule), 'alive'],
  ['a part', refOf(songs[1]), 'alive'],
  ['a part that has gone', { ...refOf(songs[1]), name: 'live:three' }, 'gone'],
  ['a mirror by a wrong name', { ...refOf(tenant), name: 'other' }, 'invalid'],
  ['an unrelated kind', { ...refOf(album), uid: 'a', name: 'shop' }, 'invalid'],
])('an owner reference to %s', ([, reference, state]) => {
  const dependent = object('v1', 'Secret', 'token', 'e', inShop);
  expect(ownerState(graphOf([...WORLD, dependent]), dependent, reference).state).toBe(state);
});

test('a mirror that lags keeps no object alive, and one that goes takes none along', () => {
  const { snapshot } = graphOf(WORLD);
  snapshot.record({ read: { op: 'list', kind: groupKindOf(songs[0]), whole: true }, round: 2 }, [songs[0]]);
  snapshot.remove('Namespace', undefined, 'shop');
  const graph = new Graph(snapshot, bundledCatalogue);
  expect([tenant, songs[0], songs[1], album].map((it) => graph.find(refOf(it)).state)).toEqual([
    'absent',
    'present',
    'absent',
    'present',
  ]);
  expect(snapshot.entryWithUid('a')).toBeUndefined();
});

test('UIDs that were blanked out of a paste make no mirrors', () => {
  const blanked = [space, album].map((it) => ({ ...it, metadata: { name: it.metadata.name, uid: 'xxx' } }));
  expect(everything(graphOf(blanked, 'dump')).objects).toHaveLength(2);
});
