import { expect, test } from 'vitest';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { Graph } from '../graph/graph.ts';
import { Snapshot } from '../snapshot/snapshot.ts';
import { leaksOf } from './leaks.ts';

const snapshot = new Snapshot({ source: 'cluster', server: 'nowhere' }, 0, { resources: [], unavailable: [] });
const graph = new Graph(snapshot, bundledCatalogue);
const leaks = (finalizer) =>
  leaksOf(graph, { apiVersion: 'example.org/v1', kind: 'Thing', metadata: { name: 'a', uid: 'a' } }, finalizer);

test('an unconfirmed entry reads as an unknown finalizer, unless it warns of data', () => {
  expect(leaks('example.org/unheard-of')).toEqual([expect.stringContaining('not in the catalogue')]);
  expect(leaks('kopf.zalando.org/KopfFinalizerMarker')).toEqual(leaks('example.org/unheard-of'));
  expect(leaks('longhorn.io')).toEqual(['DATA MAY BE LOST']);
  expect(leaks('strimzi.io/topic-operator')).toEqual([expect.stringContaining('deletes the topic')]);
});
