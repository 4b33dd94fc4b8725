import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import {
  condition,
  deleted,
  FINALIZER,
  HOUR,
  logLine,
  object,
  operator,
  ownedBy,
  stuck,
  withConditions,
  workload,
} from '../../../test/support/world.ts';

const annotated = (annotations) => stuck({ metadata: { annotations } });
const saying = (...messages) => ({ logs: { keeper: messages.map((msg) => logLine(stuck(), { msg })) } });
const lifting = (command, confidence = 'likely') => ({
  cause: 'in-use',
  confidence,
  commands: expect.objectContaining({ 0: expect.stringContaining(command) }),
});
const UNKNOWN = { cause: 'unknown' };
const SUSPENDED = stuck({ spec: { suspend: true } });

test.each([
  ['a pause annotation', annotated({ 'a.test/paused': 'true' }), {}, lifting('a.test/paused-')],
  ['an empty one', annotated({ 'a.test/pause-reconciliation': '' }), {}, lifting('a.test/pause-reconciliation-')],
  ['one that is off', annotated({ 'a.test/paused': 'false' }), {}, UNKNOWN],
  ['a label', stuck({ metadata: { labels: { do_not_reconcile: 'true' } } }), {}, lifting('do_not_reconcile-')],
  [
    'a pause, after other words',
    stuck({ spec: { paused: true } }),
    saying('Waiting for rain'),
    lifting('"paused":false'),
  ],
  [
    'a pause, which the cleanup ignores',
    stuck({ spec: { paused: true } }),
    saying('Deleting'),
    { cause: 'in-progress' },
  ],
  ['a suspension, which may not stop a cleanup', SUSPENDED, {}, lifting('"suspend":false', 'possible')],
  ['one that the controller speaks of', SUSPENDED, saying('Reconciliation is suspended'), lifting('"suspend":false')],
  [
    'a protection',
    stuck({ spec: { deletionProtection: true } }),
    {},
    lifting('"deletionProtection":false', 'possible'),
  ],
  ['a hook', annotated({ 'pre-delete.hook.a.test/backup': 'someone' }), {}, lifting('pre-delete.hook.a.test/backup-')],
  ["Helm's policy for its hooks", annotated({ 'helm.sh/hook-delete-policy': 'hook-failed' }), {}, UNKNOWN],
  [
    'a suspended CronJob',
    deleted({ ...workload('CronJob', 'shop/oak'), spec: { suspend: true } }, [FINALIZER]),
    {},
    UNKNOWN,
  ],
  [
    'a condition from before the deletion',
    withConditions(stuck(), condition('Synced', 'False', { reason: 'ReconcilePaused', age: 2 * HOUR })),
    {},
    { cause: 'in-use', repairs: [{ type: 'keep' }] },
  ],
])('%s', async (_, target, circumstances, expected) => {
  expect(await why(target, operator(), circumstances)).toMatchObject([expected]);
});

test("an owner's pause may cover what it owns", async () => {
  const owner = object('Grove', 'shop/north', { spec: { paused: true } });
  expect(await why(ownedBy(stuck(), owner), [...operator(), owner])).toMatchObject([
    { ...lifting('/north', 'possible'), culprit: 'Grove shop/north' },
  ]);
});

test('with no controller in sight, a wait may be only its last words', async () => {
  const tree = withConditions(stuck(), condition('Deleting', 'True', { reason: 'WaitingForRain', age: HOUR }));
  expect(await why(tree)).toMatchObject([
    { cause: 'in-use', confidence: 'possible', repairs: [{ type: 'keep' }, { type: 'release' }] },
  ]);
});
