import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { HOUR, lease, withMetadata } from '../../test/support/world.ts';
import { isHeldBy, leaderships } from './leases.ts';

const leadershipsIn = (...leases) => leaderships(graphOf(leases));
const lasting = (seconds, given) => ({ ...given, spec: { ...given.spec, leaseDurationSeconds: seconds } });

test.each([
  ['was just renewed', [lease('ops/l', 'pod')], true],
  ['is late by less than clocks may differ', [lease('ops/l', 'pod', 40)], true],
  ['has run out', [lease('ops/l', 'pod', 50)], false],
  ['is old, but lasts long', [lasting(600, lease('ops/l', 'pod', 500))], true],
  ['was given up', [lease('ops/l', '')], false],
  [
    "is as old as the nodes' own, so that our clock is wrong",
    [lease('ops/l', 'pod', HOUR), lease('kube-node-lease/worker', 'worker', HOUR)],
    true,
  ],
])('a Lease that %s', (_, leases, live) => {
  expect(leadershipsIn(...leases)).toMatchObject([{ live }]);
});

test("the heartbeats of nodes and API servers are nobody's leadership", () => {
  const labels = { 'apiserver.kubernetes.io/identity': 'kube-apiserver' };
  expect(
    leadershipsIn(lease('kube-node-lease/a', 'a'), withMetadata(lease('kube-system/apiserver-a', 'a'), { labels })),
  ).toEqual([]);
});

test.each([
  ['ops', 'keeper-5d8f7c9b6-x2x7k', true],
  ['ops', 'keeper-x2x7k', true],
  ['ops', 'keeper-0', true],
  ['kube-system', 'keeper-0', true],
  ['park', 'keeper-0', false],
  ['ops', 'keeper-webhook-5d8f7c9b6-x2x7k', false],
  ['ops', 'gatekeeper-0', false],
])('a Lease in %s, held by %s, is that of ops/keeper: %s', (home, holder, expected) => {
  const [leadership] = leadershipsIn(lease(`${home}/l`, holder));
  expect(isHeldBy(leadership, { namespace: 'ops', name: 'keeper' })).toBe(expected);
});

test.each([46, 50, 52, 57, 58, 70])('a Deployment whose name has %i characters is known by its Pod', (length) => {
  const name = 'keeper'.padEnd(length, 'o');
  const [leadership] = leadershipsIn(lease('ops/l', `${`${name}-5d8f7c9b6d-`.slice(0, 58)}x2x7k`));
  const heldBy = [name, 'keeper'].map((it) => isHeldBy(leadership, { namespace: 'ops', name: it }));
  expect(heldBy).toEqual([true, false]);
});
