import type { DeleteOutcome } from '../../kube/api.ts';
import { isRefusal } from '../../kube/errors.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { type DeleteStep, type Outcome, type Propagation, propagationOf, type SaveStep } from '../../model/step.ts';
import {
  addressOf,
  DONE,
  type Expectation,
  type Performed,
  REPLACED,
  refused,
  type SavedState,
  type StepContext,
} from '../context.ts';

export const ALREADY_GONE: Outcome = { status: 'unchanged', note: 'already gone' };
const CHANGED: Outcome = { status: 'skipped', why: 'changed', note: 'written to since it was read, so left alone' };
export const NEWLY_PROTECTED = refused(`labelled ${PROTECT_LABEL}=true since it was read`);

/** After this many lost races with a busy writer, the UID alone guards a delete that needs no other guard. */
const EXACT_ATTEMPTS = 3;
const MOST_ATTEMPTS = 20;

/** The delete is tied to the resourceVersion that was saved, so the journal holds the state that was destroyed. */
export async function performDelete(step: DeleteStep, context: StepContext): Promise<Performed> {
  for (let attempt = 1; ; attempt++) {
    const saved = await ensureSaved(step, context, attempt > 1);
    if ('status' in saved) return saved;
    // A second DELETE would rewrite the propagation policy that the first one chose.
    if (saved.terminating && !step.propagation && step.gracePeriodSeconds === undefined) return departure(step);

    const exact = step.ifUnchanged || step.spareIf !== undefined || attempt <= EXACT_ATTEMPTS;
    const { outcome } = await send(step, context, saved.propagation, exact ? saved.resourceVersion : undefined);
    // The reply to an earlier try may have been lost, so the object stays in the journal even if this one missed.
    if (outcome === 'replaced') return REPLACED;
    if (outcome === 'deleted' || outcome === 'already-gone') return departure(step, DONE);
    if (outcome === 'terminating') return departure(step);
    if (attempt === MOST_ATTEMPTS) return refused('it changed every time between being read and being deleted');
  }
}

export async function performSave(step: SaveStep, context: StepContext): Promise<Performed> {
  const saved = await ensureSaved(step, context, false);
  return 'status' in saved ? saved : DONE;
}

/** Stages the live object for the journal, or says why the step has nothing to do. The caller commits. */
export function stageRemoval(
  step: DeleteStep | SaveStep,
  live: KubeObject | undefined,
  { writer, exposed }: StepContext,
): SavedState | Outcome {
  if (!isStill(step.object, live)) return live ? REPLACED : ALREADY_GONE;
  const { resourceVersion } = live.metadata;
  const terminating = isTerminating(live);
  if (step.action === 'delete' && !terminating) {
    if (step.ifUnchanged && resourceVersion !== step.object.metadata.resourceVersion) return CHANGED;
    const objection = step.spareIf?.(live);
    if (objection) return { status: 'skipped', why: 'changed', note: objection };
    if (isProtected(live)) return refused(`labelled ${PROTECT_LABEL}=true`);
  }
  writer.stage('delete', step.resource, live, step.action === 'delete' ? step.orphans : undefined);
  if (step.action === 'save') exposed.add(live);
  // This is the last sight of an object that goes with another, whose delete has no precondition on it.
  if (step.action === 'save' && !step.stays && isProtected(live) && !isProtected(step.object)) return NEWLY_PROTECTED;
  return {
    resourceVersion,
    terminating,
    propagation: step.action === 'delete' ? propagationOf(step, live) : undefined,
  };
}

/** Takes back the journal's claim to have removed an object, unless another of our writes may yet remove it. */
export function spare(uid: string, { writer, exposed }: StepContext): void {
  if (!exposed.has(uid)) writer.spare(uid);
}

/** The same for an object that is known to stay, though it was saved in case it went with another. */
export function spareExposed(uid: string, context: StepContext): void {
  context.exposed.delete(uid);
  spare(uid, context);
}

async function ensureSaved(
  step: DeleteStep | SaveStep,
  context: StepContext,
  savedBefore: boolean,
): Promise<SavedState | Outcome> {
  const { uid } = step.object.metadata;
  const ahead = context.savedAhead.get(uid);
  if (ahead) return ahead;

  const live = await context.client.get(step.resource, addressOf(step));
  const saved = stageRemoval(step, live, context);
  if ('status' in saved && savedBefore && isStill(step.object, live)) spare(uid, context);
  await context.writer.commit();
  return saved;
}

async function send(
  step: DeleteStep,
  context: StepContext,
  propagation?: Propagation,
  resourceVersion?: string,
): Promise<DeleteOutcome> {
  const { uid } = step.object.metadata;
  try {
    const target = { uid, resourceVersion, ...addressOf(step) };
    const { gracePeriodSeconds } = step;
    const result = await context.client.delete(step.resource, target, { propagation, gracePeriodSeconds });
    context.savedAhead.delete(uid);
    return result;
  } catch (error) {
    if (isRefusal(error)) await spareIfUntouched(step, context);
    throw error;
  }
}

/** Only the sight of the object, alive, proves that no try got through. Without it, the journal keeps its claim. */
async function spareIfUntouched(step: DeleteStep, context: StepContext): Promise<void> {
  const live = await context.client.get(step.resource, addressOf(step), { metadataOnly: true }).catch(() => undefined);
  if (isStill(step.object, live) && !isTerminating(live)) spare(live.metadata.uid, context);
}

function departure(step: DeleteStep, answered?: Outcome): Expectation {
  const judge = (live: KubeObject | undefined): Outcome | undefined =>
    !isStill(step.object, live) || (step.linger && isTerminating(live)) ? DONE : undefined;
  return { status: 'expecting', judge, answered };
}
