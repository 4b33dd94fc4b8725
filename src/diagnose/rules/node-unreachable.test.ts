import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { ago, condition, event, HOUR, object, pod, withConditions, withMetadata } from '../../../test/support/world.ts';

/** A Pod's deletionTimestamp is the end of its grace period. */
const stopping = (overdue = HOUR) =>
  withMetadata(pod('shop/db-0'), { deletionTimestamp: ago(overdue), deletionGracePeriodSeconds: 30 });
const node = (ready) => withConditions(object('Node', 'worker'), condition('Ready', ready));
const UNREACHABLE = { cause: 'node-unreachable', culprit: 'Node worker', finalizer: undefined, repairs: [] };
const fromKubelet = (reason) => event(stopping(), 'context deadline exceeded', { from: 'kubelet', reason });

test.each([
  ['has stopped reporting', stopping(), [node('Unknown')], { ...UNREACHABLE, confidence: 'certain' }],
  ['has stopped reporting, even within the grace period', stopping(-20), [node('Unknown')], UNREACHABLE],
  ['reports that it is not ready', stopping(), [node('False')], { ...UNREACHABLE, confidence: 'likely' }],
  [
    'has never reported',
    stopping(),
    [object('Node', 'worker', { status: {} })],
    { ...UNREACHABLE, confidence: 'likely' },
  ],
  [
    'is gone',
    stopping(),
    [],
    { ...UNREACHABLE, confidence: 'certain', commands: [expect.stringContaining('--force')] },
  ],
  ['is ready, within the grace period', stopping(-20), [node('True')], { cause: 'in-progress' }],
  ['is ready, just after it', stopping(5), [node('True')], { cause: 'in-progress' }],
  ['is ready, long after it', stopping(), [node('True')], { cause: 'unknown' }],
  [
    'fails to stop it',
    stopping(),
    [node('True'), fromKubelet('FailedKillPod')],
    { cause: 'cleanup-failing', confidence: 'likely', culprit: 'Node worker' },
  ],
  ['only finds it unhealthy', stopping(), [node('True'), fromKubelet('Unhealthy')], { cause: 'unknown' }],
  [
    'has stopped reporting, before its finalizer is due',
    withMetadata(stopping(), { finalizers: ['nobody.test/x'] }),
    [node('Unknown')],
    UNREACHABLE,
  ],
])('a Pod whose node %s', async (_, target, others, expected) => {
  expect(await why(target, others)).toMatchObject([expected]);
});

const TAINT = 'node.kubernetes.io/out-of-service';
const tainted = (ready, timeAdded?) => ({ ...node(ready), spec: { taints: [{ key: TAINT, timeAdded }] } });
const FORCE = 'kubectl delete pod/db-0 -n shop --grace-period=0 --force';
const DESCRIBE = 'kubectl describe node/worker';

test.each([
  ['is lost', node('Unknown'), [DESCRIBE, expect.stringContaining(TAINT), FORCE], 'Ready=Unknown'],
  ['lives', node('True'), [DESCRIBE, FORCE], 'asked for'],
  ['has just been tainted', tainted('Unknown', ago(10)), ['unmoor fix pod/db-0 -n shop'], TAINT],
  [
    'has a taint with no date, and was written a moment ago',
    withMetadata(tainted('Unknown'), { managedFields: [{ manager: 'kubectl-taint', time: ago(10) }] }),
    ['unmoor fix pod/db-0 -n shop'],
    TAINT,
  ],
  ['was tainted long ago', tainted('Unknown', ago(HOUR)), [FORCE], TAINT],
  ['is tainted, but ready', tainted('True', ago(10)), [DESCRIBE, FORCE], 'while the Node is ready'],
])('the options for a Pod whose node %s', async (_, home, commands, words) => {
  const [finding] = await why(stopping(), [home]);
  expect(finding).toMatchObject({ commands, evidence: expect.stringContaining(words) });
  expect(finding.leaks.length > 0).toBe(commands.includes(FORCE));
});

test('a lost Node answers for the Pods that wait for it', async () => {
  expect(await why(node('Unknown'), [stopping(), pod('shop/web')])).toMatchObject([{ ...UNREACHABLE, count: 1 }]);
});

test('a node that cannot be read is not called gone', async () => {
  expect(await why(stopping(), [], { unreadable: ['Node'] })).toMatchObject([{ cause: 'unknown', gaps: ['nodes'] }]);
});
