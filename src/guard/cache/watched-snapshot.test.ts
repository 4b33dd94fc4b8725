import { expect, test } from 'vitest';
import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { Graph } from '../../graph/graph.ts';
import { ownerState } from '../../graph/owners.ts';
import { builtin } from '../../model/builtins.ts';
import { WatchedSnapshot } from './watched-snapshot.ts';

const served = { versions: ['v1'], singular: '', shortNames: [], verbs: ['list', 'delete'], subresources: [] };
const reference = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: 'u1' };
const owner = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'a', name: 'owner', uid: 'u1' } };
const dependent = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'a', name: 'd', uid: 'u2', ownerReferences: [reference] },
};
const read = { op: 'list', kind: 'ConfigMap', namespace: 'a', whole: false };

function watched(...configMaps) {
  const resources = [builtin.configMap, builtin.secret].map((resource) => ({ ...resource, ...served }));
  const snapshot = new WatchedSnapshot({ source: 'cluster', server: '' }, 0, { resources, unavailable: [] });
  snapshot.setCurrent('ConfigMap', configMaps, () => false);
  snapshot.setCurrent('Secret', [dependent], () => false);
  const ask = () => {
    const graph = new Graph(snapshot, bundledCatalogue);
    return [ownerState(graph, dependent, reference).state, graph.wanted.size];
  };
  return { snapshot, ask };
}

test("a watch's silence about an owner asks for a read, and only that read shows it gone", () => {
  const { snapshot, ask } = watched();
  expect(ask()).toEqual(['unknown', 1]);
  snapshot.record({ read, round: ++snapshot.round }, []);
  expect(ask()).toEqual(['gone', 0]);
  snapshot.expireReads();
  expect(ask()).toEqual(['unknown', 1]);
});

test('a read that the watch overtook neither revives an object nor removes one', () => {
  const revived = watched(owner);
  const round = ++revived.snapshot.round;
  revived.snapshot.sawRemoved(owner);
  revived.snapshot.record({ read, round }, [owner]);
  expect(revived.snapshot.entries('ConfigMap')).toEqual([]);

  const removed = watched();
  removed.snapshot.round++;
  removed.snapshot.saw(owner, false);
  removed.snapshot.record({ read, round }, []);
  expect(removed.ask()).toEqual(['alive', 0]);
});

test("a late event about a name's former holder leaves its successor alone", () => {
  const former = { ...owner, metadata: { ...owner.metadata, uid: 'u0' } };
  const { snapshot, ask } = watched(former);
  snapshot.record({ read, round: ++snapshot.round }, [owner]);
  snapshot.sawRemoved(former);
  expect(ask()).toEqual(['alive', 0]);
});

test('a broken watch is a gap in every namespace, and costs no further reads', () => {
  const { snapshot, ask } = watched(owner);
  snapshot.record({ read, round: ++snapshot.round }, [owner]);
  snapshot.setBroken('ConfigMap', { status: 403, message: 'forbidden' });
  expect(ask()).toEqual(['unknown', 0]);
  expect(new Graph(snapshot, bundledCatalogue).list(builtin.configMap, { namespace: 'a' })).toEqual({ objects: [] });
});
