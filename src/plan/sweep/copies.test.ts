import { expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { object } from '../../../test/support/world.ts';
import { digestsOf } from '../../graph/copy-proof.ts';
import { copySkipReasons, stateOf } from './copies.ts';

test('of equal Pods, the one that runs is spared', () => {
  const pods = ['Running', 'Pending', 'Failed'].map((phase, index) =>
    object('Pod', `shop/worker-${index}`, { metadata: { generateName: 'worker-' }, spec: {}, status: { phase } }),
  );
  const digests = new Map(pods.map((pod) => [stateOf(pod), digestsOf(pod)]));
  const graph = graphOf(pods, { reads: [{ op: 'list', kind: 'Pod', whole: true }] });
  const reasonFor = copySkipReasons(graph, { dependentsOf: () => [] }, [{ objects: pods }], new Set(pods), { digests });
  expect(pods.map((pod) => reasonFor(pod) !== undefined)).toEqual([true, false, false]);
});
