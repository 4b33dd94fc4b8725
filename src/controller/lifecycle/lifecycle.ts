import { messageOf, UnmoorError } from '../../model/errors.ts';
import { recordsAt } from '../../model/fields.ts';
import { finalizersOf } from '../../model/object.ts';
import { savedOf } from '../marks.ts';
import { Interruption, type PassOutcome, type Result } from '../result.ts';
import { BUDGET_EXCEEDED, CreationBudget } from './budget.ts';
import { deleteChildren, keepWitness, pruneChildren, spareOrphans } from './cascade.ts';
import { copy } from './compare.ts';
import { cleanupContext, reconcileContext, save } from './contexts.ts';
import { withinTimeout } from './deadline.ts';
import { heldBy, releaseHolds, releaseHoldsOnFamily } from './holds.ts';
import type { Pass } from './pass.ts';
import { report, writeCleanupStatus } from './report.ts';
import { leaveShares, sharesOf } from './shares.ts';

const DONE: PassOutcome = { state: 'done' };
const OVER = new UnmoorError('pass-over', 'this pass has ended; await every call on its context');
const BY_GRAVITY = ['failing', 'stale', 'refused', 'waiting', 'done'];

/**
 * One pass, chosen by two facts:
 *
 *                    without our finalizer     with it
 *     alive          add it, then as with it   reconcile, prune
 *     being deleted  nothing                   clean up, cascade, let go of holds and shares, remove it
 */
export async function advance(pass: Pass): Promise<PassOutcome> {
  const { finalizer } = pass.controller;
  const { deleting } = pass;
  if (deleting && (!finalizer || !finalizersOf(pass.object).includes(finalizer) || pass.memory.released)) return DONE;
  const outcome = await withinTimeout(pass, () =>
    deleting && finalizer ? finalize(pass, finalizer) : reconcile(pass),
  );
  pass.abort(OVER);
  if (outcome.state === 'stale' || pass.runtime.halt.aborted) return { state: 'stale' };
  return report(pass, outcome);
}

async function reconcile(pass: Pass): Promise<PassOutcome> {
  const { controller, memory } = pass;
  if (controller.children.length > 0) memory.ledger ??= ledgerFor(pass);
  memory.ledger?.begin(pass.generation, Date.now());
  const outcome = await inTurn(pass, [
    () => addFinalizer(pass),
    () => keepWitness(pass),
    () => pass.inController(() => controller.reconcile(copy(pass.object), reconcileContext(pass))),
    // Only a pass that is done has said all that it wants.
    () => pruneChildren(pass),
    () => releaseHolds(pass),
    () => leaveShares(pass),
  ]);
  const { generation } = pass.object.metadata;
  memory.ledger?.end({ wanted: pass.wanted.children.size, done: outcome.state === 'done', generation }, Date.now());
  return outcome;
}

/** The condition outlives a restart, so an operator that keeps crashing does not get a new budget each time. */
function ledgerFor({ controller: { condition, creationBudget }, object, generation }: Pass): CreationBudget {
  const shown = recordsAt(object, 'status.conditions').find(({ type }) => type === condition);
  const isSpent = shown?.reason === BUDGET_EXCEEDED && shown.observedGeneration === generation;
  return new CreationBudget(isSpent ? { generation, created: creationBudget } : undefined);
}

function finalize(pass: Pass, finalizer: string): Promise<PassOutcome> {
  const cleanup = (): Promise<Result> | Result => pass.controller.cleanup?.(copy(pass.object), cleanupContext(pass));
  return inTurn(pass, [
    // Before a cleanup that may outlast this process, which alone may know how the object was deleted.
    async () => void (await spareOrphans(pass)),
    () => (isCleaned(pass) ? undefined : pass.inController(cleanup)),
    () => {
      pass.memory.cleaned = true;
      return releaseHoldsOnFamily(pass, () => recordCleaned(pass));
    },
    () => deleteChildren(pass),
    () => recordCleaned(pass),
    () => releaseHolds(pass),
    () => leaveShares(pass),
    () => removeFinalizer(pass, finalizer),
  ]);
}

async function addFinalizer({ controller: { finalizer }, primary }: Pass): Promise<void> {
  const present = finalizersOf(primary.object);
  if (!finalizer || present.includes(finalizer)) return;
  await primary.patch({ metadata: { finalizers: [...present, finalizer] } });
}

function isCleaned({ memory, object, runtime }: Pass): boolean {
  return memory.cleaned || savedOf(object, runtime.name).cleaned === object.metadata.uid;
}

/** Without this record, a crash after letting go would run the cleanup again without the objects that it needs. */
async function recordCleaned(pass: Pass): Promise<void> {
  if (!pass.controller.cleanup) return;
  const needed = (await heldBy(pass)).length > 0 || sharesOf(pass.runtime, pass.object).length > 0;
  if (needed) await save(pass, { cleaned: pass.object.metadata.uid });
}

async function removeFinalizer(pass: Pass, finalizer: string): Promise<void> {
  const isLast = finalizersOf(pass.object).length === 1 && !pass.object.metadata.deletionGracePeriodSeconds;
  const isPutBack = await (isLast ? removeLast(pass, finalizer) : removeOne(pass, finalizer));
  if (isPutBack) throw new UnmoorError('put-back', `an admission webhook puts ${finalizer} back`);
  pass.memory.released = true;
}

/** This write ends the object. Resetting its managedFields spares the server from working them out once more. */
async function removeLast({ primary }: Pass, finalizer: string): Promise<boolean> {
  await primary.patch({ metadata: { finalizers: null, managedFields: [{}] } });
  return finalizersOf(primary.object).includes(finalizer);
}

async function removeOne(pass: Pass, finalizer: string): Promise<boolean> {
  // An object that outlives our finalizer must not go on saying that we are waiting.
  await writeCleanupStatus(pass, finalizer);
  const { outcome } = await pass.runtime.client.releaseFinalizer(pass.controller.kind, pass.object, finalizer);
  return outcome === 'put-back';
}

/** Takes each step, and waits for all that it started, until one is not done. */
async function inTurn(pass: Pass, steps: (() => Promise<Result> | Result)[]): Promise<PassOutcome> {
  let overall = DONE;
  for (const step of steps) {
    const outcomes: PassOutcome[] = [];
    try {
      pass.signal.throwIfAborted();
      const result = await step();
      // Plain JavaScript can return anything, such as the last child, and that means done.
      if (result && BY_GRAVITY.includes(result.state)) outcomes.push(result);
    } catch (error) {
      outcomes.push(outcomeOf(pass, error));
    }
    for (const error of await pass.drain()) outcomes.push(outcomeOf(pass, error));
    overall = outcomes.sort((a, b) => BY_GRAVITY.indexOf(a.state) - BY_GRAVITY.indexOf(b.state))[0] ?? overall;
    if (overall.state !== 'done') break;
  }
  return overall;
}

function outcomeOf(pass: Pass, error: unknown): PassOutcome {
  if (error instanceof Interruption) return error.outcome;
  const stack = error instanceof Error && !(error instanceof UnmoorError) ? error.stack : undefined;
  const cause = pass.signal.aborted ? pass.signal.reason : error;
  return { state: 'failing', message: messageOf(cause), stack };
}
