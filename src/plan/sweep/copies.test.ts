import { expect, test } from 'vitest';
import { ask, graphOf } from '../../../test/support/graph.ts';
import { object } from '../../../test/support/world.ts';
import { digestsOf } from '../../graph/copy-proof.ts';
import { copySkipReasons, stateOf } from './copies.ts';
import { usersIn } from './users.ts';

test('of equal Pods, the one that runs is spared', () => {
  const pods = ['Running', 'Pending', 'Failed'].map((phase, index) =>
    object('Pod', `shop/worker-${index}`, { metadata: { generateName: 'worker-' }, spec: {}, status: { phase } }),
  );
  const digests = new Map(pods.map((pod) => [stateOf(pod), digestsOf(pod)]));
  const graph = graphOf(pods, { reads: [{ op: 'list', kind: 'Pod', whole: true }] });
  const reasonFor = copySkipReasons(
    graph,
    { dependentsOf: () => [], followersOf: () => [] },
    [{ objects: pods }],
    new Set(pods),
    { digests },
  );
  expect(pods.map((pod) => reasonFor(pod) !== undefined)).toEqual([true, false, false]);
});

test.each([
  ['Endpoints that were written for it', {}, object('Endpoints', 'shop/web-0', { apiVersion: 'v1' }), true],
  [
    'the Endpoints of its selector',
    { selector: { a: 'b' } },
    object('Endpoints', 'shop/web-0', { apiVersion: 'v1' }),
    false,
  ],
  ['a mention with its namespace', {}, object('Thing.example.org', 'shop/t', { spec: { to: 'shop/web-0' } }), true],
  ['a mention as a key', {}, object('Thing.example.org', 'shop/t', { spec: { 'web-0': { weight: 1 } } }), true],
])('whether a Service is spared for %s', async (_, spec, other, isSpared) => {
  const copies = [0, 1, 2].map((index) =>
    object('Service', `shop/web-${index}`, { metadata: { generateName: 'web-' }, spec }),
  );
  const digests = new Map(copies.map((copy) => [stateOf(copy), digestsOf(copy)]));
  const { result } = await ask([...copies, other], (graph) => {
    const users = usersIn(graph, 'shop');
    return users && copies.map(copySkipReasons(graph, users, [{ objects: copies }], new Set(copies), { digests }));
  });
  expect(result.map(Boolean)).toEqual([isSpared, false, false]);
});
