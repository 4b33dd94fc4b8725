import { hasStatus } from '../../kube/errors.ts';
import {
  CLEANUP_ANNOTATION,
  type CleanupStatus,
  cleanupStatusesOf,
  encodeCleanupStatuses,
} from '../../model/conventions.ts';
import { messageOf } from '../../model/errors.ts';
import type { ConditionChange } from '../context.ts';
import { Interruption, type PassOutcome } from '../result.ts';
import { withConditions } from './conditions.ts';
import type { Pass } from './pass.ts';

type Reportable = Exclude<PassOutcome, { state: 'stale' }>;

const REASONS = { done: 'Reconciled', waiting: 'Waiting', failing: 'Failing', refused: 'Refused' };
const LONGEST_MESSAGE = 1024;
const LONGEST_FRAMES = 3072;

/** Shows an outcome in the log and on the object. A report that cannot be written makes the pass one to retry. */
export async function report(pass: Pass, outcome: Reportable): Promise<PassOutcome> {
  const { finalizer } = pass.controller;
  const deleting = pass.deleting && finalizer;
  if (deleting && outcome.state === 'done') return { state: 'done' };
  const reason = (outcome.state === 'failing' && outcome.reason) || REASONS[outcome.state];
  const message = outcome.state === 'done' ? '' : pass.scrub(messageOf(outcome.message)).slice(0, LONGEST_MESSAGE);
  log(pass, outcome, message);
  if (outcome.state === 'failing' || outcome.state === 'refused') {
    await pass.runtime.events.record(pass.object, { type: 'Warning', reason, message });
  }
  try {
    if (deleting && outcome.state !== 'done') {
      const on = outcome.state === 'waiting' ? outcome.on : undefined;
      await writeCleanupStatus(pass, finalizer, { state: outcome.state, message, on });
    }
    await writeStatus(pass, { status: outcome.state === 'done' ? 'True' : 'False', reason, message });
    return outcome;
  } catch (error) {
    if (error instanceof Interruption || pass.runtime.halt.aborted) return { state: 'stale' };
    const hint = hasStatus(error, 404) ? ' (a kind without a status subresource needs `condition: false`)' : '';
    pass.log.error({ err: messageOf(error) + hint }, 'cannot write the status');
    return { state: 'failing', message: messageOf(error) };
  }
}

/** Without a status, it clears ours. */
export function writeCleanupStatus({ primary }: Pass, finalizer: string, status?: CleanupStatus): Promise<void> {
  const statuses = cleanupStatusesOf(primary.object);
  if (status) statuses[finalizer] = status;
  else delete statuses[finalizer];
  const value = Object.keys(statuses).length > 0 ? encodeCleanupStatuses(statuses) : null;
  return primary.patch({ metadata: { annotations: { [CLEANUP_ANNOTATION]: value } } });
}

function writeStatus(pass: Pass, summary: Omit<ConditionChange, 'type'>): Promise<void> {
  const { condition: type } = pass.controller;
  const updates = new Map(pass.conditions);
  if (type && (summary.status === 'False' || !updates.has(type))) updates.set(type, { type, ...summary });
  const observedGeneration = pass.generation;
  const status = { ...pass.status };
  // A controller with a condition of its own name is a guest on the object, and this field belongs to the host.
  if (type === 'Ready') status.observedGeneration = observedGeneration;
  if (updates.size > 0) {
    status.conditions = withConditions(pass.object, [...updates.values()], { observedGeneration, now: new Date() });
  }
  return pass.primary.patch({ status }, { subresource: 'status' });
}

/** A stack begins with the whole message, and its frames are at the end. */
function shortStack(stack: string): string {
  if (stack.length <= LONGEST_MESSAGE + LONGEST_FRAMES) return stack;
  return `${stack.slice(0, LONGEST_MESSAGE)}…${stack.slice(-LONGEST_FRAMES)}`;
}

function log(pass: Pass, outcome: Reportable, message: string): void {
  const phase = pass.deleting ? 'cleanup' : 'reconcile';
  if (outcome.state === 'failing')
    pass.log.error(
      { err: message, stack: outcome.stack && shortStack(pass.scrub(messageOf(outcome.stack))) },
      `${phase} failed`,
    );
  else if (outcome.state === 'refused') pass.log.warn({ err: message }, `${phase} refused`);
  else if (outcome.state === 'waiting') pass.log.debug({ reason: message }, `${phase} is waiting`);
}
