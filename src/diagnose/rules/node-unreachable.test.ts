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

test('a node that cannot be read is not called gone', async () => {
  expect(await why(stopping(), [], { unreadable: ['Node'] })).toMatchObject([{ cause: 'unknown', gaps: ['nodes'] }]);
});
