import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { condition, FINALIZER, HOUR, lease, operator, stuck, workload } from '../../../test/support/world.ts';

const CONTROLLER = 'Deployment ops/keeper';
const SCALE_UP = [{ type: 'scale-up', workload: { kind: 'Deployment', name: 'keeper' } }];
const CRASHING = {
  phase: 'Running',
  conditions: [condition('Ready', 'False')],
  containerStatuses: [
    { name: 'main', state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: { terminated: { exitCode: 1 } } },
  ],
};
const UNSCHEDULABLE = {
  phase: 'Pending',
  conditions: [condition('PodScheduled', 'False', { message: '0/3 nodes are available' })],
};
const OVER_QUOTA = { conditions: [condition('ReplicaFailure', 'True', { message: 'exceeded quota' })] };
const heldByKeeper = (age) => lease('ops/1a2b3c.vendor.test', 'keeper-5d8f7c9b6-x2x7k', age);

test.each([
  ['is scaled to zero', operator('ops/keeper', { replicas: 0 }), { confidence: 'likely', repairs: SCALE_UP }],
  [
    'crashes',
    operator('ops/keeper', { podStatus: CRASHING }),
    { repairs: [], evidence: expect.stringContaining('CrashLoopBackOff') },
  ],
  [
    'cannot be scheduled',
    operator('ops/keeper', { podStatus: UNSCHEDULABLE }),
    { repairs: [], evidence: expect.stringContaining('0/3 nodes') },
  ],
  [
    'may not create its Pod',
    operator('ops/keeper', { without: ['Pod'], status: OVER_QUOTA }),
    { repairs: [], evidence: expect.stringContaining('exceeded quota') },
  ],
  [
    'is ready, but has let its Lease run out',
    [...operator(), heldByKeeper(HOUR)],
    { confidence: 'likely', repairs: [], summary: expect.stringContaining('no live leader') },
  ],
  [
    'is scaled to zero, and its webhook runs under the same account',
    [...operator('ops/keeper', { replicas: 0 }), workload('Deployment', 'ops/keeper-webhook', { account: 'keeper' })],
    { repairs: SCALE_UP },
  ],
])('a controller is down that %s', async (_, others, expected) => {
  expect(await why(stuck(), others)).toMatchObject([
    { cause: 'controller-down', culprit: CONTROLLER, finalizer: FINALIZER, ...expected },
  ]);
});

test('is certain when the controller is known by more than its rights', async () => {
  expect(await why(stuck(), operator('ops/orchard', { replicas: 0 }))).toMatchObject([
    { cause: 'controller-down', confidence: 'certain' },
  ]);
});

test('quotes the last words of the run before the restart', async () => {
  const logs = { keeper: ['{"level":"error","msg":"unable to start manager","error":"bad flag --region"}'] };
  const reply = ({ op, previous }) => op === 'logs' && !previous && { records: [] };
  const [{ evidence }] = await why(stuck(), operator('ops/keeper', { podStatus: CRASHING }), { logs, reply });
  expect(evidence).toContain('bad flag --region');
});

test('a hosted controller is down when its Lease has run out', async () => {
  const tree = stuck({ finalizers: ['karpenter.sh/termination'] });
  expect(await why(tree, [lease('kube-system/karpenter-leader-election', 'hosted', HOUR)])).toMatchObject([
    {
      cause: 'controller-down',
      confidence: 'likely',
      culprit: 'Lease kube-system/karpenter-leader-election',
      repairs: [],
    },
  ]);
});

test.each([
  ['renews its Lease', [...operator(), heldByKeeper(1)], {}],
  ['has a second install that runs', [...operator('ops/keeper', { replicas: 0 }), ...operator('new/warden')], {}],
  [
    'reports a ready Pod, which we may not read',
    operator('ops/keeper', { status: { readyReplicas: 1 } }),
    { unreadable: ['Pod'] },
  ],
])('a controller is not down that %s', async (_, others, circumstances) => {
  expect(await why(stuck(), others, circumstances)).toMatchObject([{ cause: 'unknown' }]);
});
