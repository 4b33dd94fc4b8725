// How conditions and Events are read. The controller runs, so what it says decides the cause.
import { expect, test } from 'vitest';
import { why } from '../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  event,
  FINALIZER,
  HOUR,
  object,
  operator,
  stuck,
  withConditions,
  withMetadata,
  workload,
} from '../../test/support/world.ts';
import { GUARD_COMPONENT } from '../model/conventions.ts';

const causeOf = async (tree, others = []) =>
  (await why(tree, [...operator(), ...others])).map(({ cause }) => cause).join();
const BEFORE = { age: 2 * HOUR };

test.each([
  ['DeleteFailed', 'True', {}, 'cleanup-failing'],
  ['DeleteFailed', 'False', { message: 'no error' }, 'unknown'],
  ['Ready', 'False', { message: 'cannot reach the cloud' }, 'cleanup-failing'],
  ['Ready', 'False', { reason: 'ReconcileError' }, 'cleanup-failing'],
  ['Ready', 'False', { reason: 'Deleting' }, 'in-progress'],
  ['Ready', 'False', { reason: 'Sleeping' }, 'unknown'],
  ['Ready', 'True', { message: 'recovered from an error' }, 'unknown'],
  ['Stalled', 'True', { message: 'request timed out' }, 'cleanup-failing'],
  ['Deleting', 'True', { message: 'access denied' }, 'cleanup-failing'],
  ['Deleting', 'True', { message: 'waiting for the machines' }, 'in-progress'],
  ['DeletionIsBlocked', 'True', { message: 'cannot go yet' }, 'in-use'],
  ['DeletionIsBlocked', 'False', { age: HOUR / 2 }, 'unknown'],
  ['Ready', 'False', { reason: 'StillInUse' }, 'in-use'],
  ['Ready', 'False', { ...BEFORE, message: 'DNS lookup failed' }, 'unknown'],
  // A condition keeps its time when only its message changes.
  ['Ready', 'False', { ...BEFORE, message: 'failed to delete the bucket' }, 'cleanup-failing'],
])('the condition %s=%s %j gives %s', async (type, status, rest, cause) => {
  expect(await causeOf(withConditions(stuck(), condition(type, status, rest)))).toBe(cause);
});

test.each([
  ['a Deployment', workload('Deployment', 'shop/web'), 'unknown'],
  ['a Service, on which load balancers report', object('Service', 'shop/web'), 'cleanup-failing'],
])('a failing condition of %s', async (_, builtIn, cause) => {
  expect(await causeOf(withConditions(deleted(builtIn, [FINALIZER]), condition('Failure', 'True')))).toBe(cause);
});

const failed = (options?, about = stuck()) => event(about, 'upload failed', options);

test.each([
  ['a warning', failed(), 'cleanup-failing'],
  ['a warning from before the deletion', failed(BEFORE), 'unknown'],
  [
    'an old warning whose series goes on',
    { ...failed(BEFORE), series: { count: 9, lastObservedTime: ago(5) } },
    'cleanup-failing',
  ],
  ['an old warning with only an eventTime', { ...failed(), lastTimestamp: null, eventTime: ago(2 * HOUR) }, 'unknown'],
  ['a warning that names no UID', failed({}, withMetadata(stuck(), { uid: undefined })), 'cleanup-failing'],
  ['a warning about an earlier object of that name', failed({}, withMetadata(stuck(), { uid: 'old' })), 'unknown'],
  ["the guard's own warning", failed({ from: GUARD_COMPONENT }), 'unknown'],
  ['a conflict', event(stuck(), 'update failed: the object has been modified'), 'unknown'],
  ['a normal Event about the cleanup', event(stuck(), 'Deleting the bucket', { type: 'Normal' }), 'in-progress'],
  ['a normal Event about something else', event(stuck(), 'Synced', { type: 'Normal' }), 'unknown'],
])('the Event: %s', async (_, reported, cause) => {
  expect(await causeOf(stuck(), [reported])).toBe(cause);
});

test('the Events of a cluster-scoped object are in default', async () => {
  const forest = deleted(object('Forest', 'wide'), [FINALIZER]);
  expect(await causeOf(forest, [failed({}, forest)])).toBe('cleanup-failing');
});

test.each([
  ['comes from its controller', failed({ from: 'backup-controller' })],
  ['names it', event(stuck(), 'cannot remove backup.vendor.io/hold', { from: 'manager' })],
])('of two finalizers, an Event concerns only the one when it %s', async (_, reported) => {
  expect(await why(stuck({ finalizers: [FINALIZER, 'backup.vendor.io/hold'] }), [reported])).toMatchObject([
    { cause: 'cleanup-failing', finalizer: 'backup.vendor.io/hold' },
    { cause: 'unknown', finalizer: FINALIZER },
  ]);
});

test('the latest complaint is the one that is quoted', async () => {
  const events = [event(stuck(), 'first', { age: 90 }), event(stuck(), 'last', { age: 10 }), event(stuck(), 'second')];
  expect(await why(stuck(), events)).toMatchObject([{ summary: expect.stringContaining('"last"') }]);
});

const LOCKED = 'the bucket is locked';

test.each([
  [{ cleanup: { lastError: LOCKED } }, 'cleanup-failing', 'likely'],
  [{ sync: { error: { message: LOCKED, time: ago(60) } } }, 'cleanup-failing', 'likely'],
  [{ sync: { error: { message: LOCKED, time: ago(2 * HOUR) } } }, 'unknown', 'possible'],
  [{ errors: [LOCKED] }, 'cleanup-failing', 'possible'],
  [{ failureMessage: LOCKED }, 'cleanup-failing', 'possible'],
  [{ phase: 'DeleteFailed', message: LOCKED }, 'cleanup-failing', 'likely'],
  [{ phase: 'DeleteFailed' }, 'cleanup-failing', 'likely'],
  [{ phase: 'Ready', message: 'all is well' }, 'unknown', 'possible'],
  [{ phase: 'Deleting', message: 'waiting for the last backup' }, 'in-use', 'likely'],
  [
    { parents: [{ conditions: [condition('Accepted', 'False', { reason: 'RemovalFailed' })] }] },
    'cleanup-failing',
    'likely',
  ],
  [
    { conditions: [{ type: 'Ready', status: 'False', reason: 'Error', lastUpdateTime: ago(60) }] },
    'cleanup-failing',
    'likely',
  ],
  [{ conditions: [condition('InUse', 'True', BEFORE)] }, 'in-use', 'likely'],
  [{ conditions: [condition('Ready', 'False', { reason: 'Pending', age: HOUR / 2 })] }, 'unknown', 'possible'],
])('the status %j gives %s (%s)', async (status, cause, confidence) => {
  expect(await why(stuck({ status }), operator())).toMatchObject([{ cause, confidence }]);
});

test('a reason that names no cause is still shown', async () => {
  const tree = withConditions(stuck(), condition('Ready', 'False', { reason: 'Sleeping' }));
  expect(await why(tree, operator())).toMatchObject([
    { cause: 'unknown', evidence: expect.stringContaining('Sleeping') },
  ]);
});
