import { JournalError } from '../../journal/format.ts';
import { stringifyExactly } from '../../model/exact-json.ts';
import { isTerminating } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Outcome, Step } from '../../model/step.ts';
import { type ApplyItem, fail, hasFailed, isOpen, isWrite } from '../../plan/apply/decision.ts';
import { diffObjects } from '../../plan/apply/fields/diff.ts';
import { nextWave, urgencyOf } from '../../plan/apply/order.ts';
import { adoptionsIn } from '../../plan/apply/owners.ts';
import { quote } from '../../plan/apply/refusals.ts';
import { findingsIn } from '../../plan/apply/report.ts';
import { endingFor, holdersIn, planSet } from '../../plan/apply/steps.ts';
import type { Proposal } from '../agreement.ts';
import type { Conclusion } from '../change.ts';
import { announceDeletions, refuseWaiting } from './deletions.ts';
import type { Preflight } from './preflight.ts';
import type { Pruner } from './prune.ts';
import { replace, resumeReplacement } from './replace.ts';
import { verify } from './verify.ts';

const MOST_WRITES = 3;
const KEPT_CHANGING = 'it kept changing between the check and the write';

/** Checks, waits and writes, a wave at a time, until nothing is left. Undefined: a plan was not agreed to. */
export async function applySet(
  preflight: Preflight,
  onlyAskToRemove = false,
  pruner?: Pruner,
): Promise<Conclusion | undefined> {
  const { change, set, settings } = preflight;
  const unwritten = (): ApplyItem[] => set.filter(({ status }) => status !== 'done');
  let isChecked = false;
  /** Of the present wait for deletions. */
  let deadline: number | undefined;
  const look = async (): Promise<Proposal> => {
    if (!isChecked) await preflight.check(unwritten());
    isChecked = false;
    const timedOut = deadline !== undefined && performance.now() >= deadline;
    // Waiting would not change the outcome of a run that writes nothing.
    if (timedOut || change.timeout === 0 || set.some(hasFailed)) await refuseWaiting(preflight, timedOut);
    const { plan, writes, removals } = planSet(set, settings);
    const asks = onlyAskToRemove ? removals : writes;
    const { inspector } = preflight;
    return { plan, asks, details: asks.flatMap(overwrittenBy), inspector, refusals: findingsIn(set) };
  };

  if (pruner) {
    if (!(await change.agree(async () => pruner.after(await look())))) return undefined;
    isChecked = true;
  }
  for (;;) {
    const proposal = await change.agree(look);
    if (!proposal) return undefined;
    if (holdersIn(set).length > 0) {
      if (deadline === undefined) announceDeletions(preflight);
      deadline ??= performance.now() + change.timeout;
      await change.run(proposal.plan, { timeout: deadline - performance.now() });
    } else if (set.some(isOpen)) {
      deadline = undefined;
      isChecked = await writeNextWave(preflight);
      if (!isChecked) break;
    } else {
      await link(preflight);
      if (set.some(({ writes }) => writes > 0) && !change.stopped) await verify(preflight);
      break;
    }
    if (change.stopped) break;
  }
  const finished = !set.some(hasFailed) && !set.some(isOpen);
  const applied = { finished, verified: preflight.gaps.length === 0, findings: findingsIn(set) };
  return pruner && finished && !change.stopped ? pruner.finish(applied) : applied;
}

/** Each field that a write changes, with the value that it has now. */
function overwrittenBy(step: Step): string[] {
  if (step.action !== 'configure' && step.action !== 'replace') return [];
  const { object, result } = step;
  return diffObjects(object, result).map(({ path, before }) => stringifyExactly([object.metadata.uid, path, before]));
}

/** True when the work can go on, with all that the wave has outdated checked again. */
async function writeNextWave(preflight: Preflight): Promise<boolean> {
  const { change, set } = preflight;
  const open = set.filter(isOpen);
  const wave = nextWave(open);
  if (wave.length === 0)
    for (const item of open) fail(item, 'it cannot be written before the others, nor they before it');

  const inPlace = new Map<Step, ApplyItem>();
  for (const item of wave)
    if (isWrite(item.decision) && item.decision.action !== 'replace') inPlace.set(item.decision, item);
  const { results } = await change.run({ waves: [[...inPlace.keys()]] });
  for (const { step, outcome } of results) {
    const item = inPlace.get(step);
    if (item) record(item, outcome, preflight);
    // What the gate wanted in the journal first could not be saved.
    else if (outcome.status === 'failed') throw new JournalError(`${describeObject(step.object)}: ${outcome.note}`);
  }
  // A replacement retires a UID that other objects may name as their owner's.
  let hasNewUid = false;
  const mayNameOldUid = ({ manifest, live }: ApplyItem): boolean =>
    hasNewUid && [manifest, live].some((it) => it?.metadata.ownerReferences);
  // One at a time, and none after a failure, so that at most one object is ever missing.
  for (const item of wave) {
    const { decision } = item;
    if (decision.action !== 'replace' || mayNameOldUid(item) || change.stopped || wave.some(hasFailed)) continue;
    item.writes++;
    await change.interrupt.holdDuring(() => replace(change, item, decision));
    hasNewUid = true;
    if (isOpen(item) && item.writes >= MOST_WRITES) fail(item, KEPT_CHANGING);
  }
  if (change.stopped || set.some(hasFailed)) return false;

  // The gate must not see the owners that this wave took away.
  if (wave.some((item) => urgencyOf(item) < 0)) await preflight.forget();
  const isOutdated = (item: ApplyItem): boolean =>
    item.writes > 0 || item.decision.action === 'defer' || mayNameOldUid(item);
  await preflight.checkAgain(set.filter(isOpen).filter(isOutdated));
  return true;
}

/** An item that stays open met another state than was checked, or a refusal that a new check can explain. */
function record(item: ApplyItem, outcome: Outcome, { warnings }: Preflight): void {
  if (outcome.status === 'skipped') return;
  item.writes++;
  if (outcome.status === 'done' && outcome.stored && !isTerminating(outcome.stored)) {
    Object.assign(item, { status: 'done', stored: outcome.stored });
    if (outcome.note) warnings.add(`${describeObject(item.manifest)} was written, but ${outcome.note}`);
  } else if (outcome.status === 'failed' && (outcome.why !== 'refused' || item.writes >= MOST_WRITES)) {
    fail(item, `${outcome.why === 'stalled' ? 'created, but not established: ' : ''}${quote(item, outcome.note)}`);
  } else if (item.writes >= MOST_WRITES) {
    fail(item, KEPT_CHANGING);
  }
}

/** Sets the owner references that could not be set when their object was written. */
async function link({ change, set, settings, inspector }: Preflight): Promise<void> {
  for (const item of set.filter(({ unfinished }) => unfinished.length > 0)) {
    await resumeReplacement(change, item, endingFor(item, settings));
    if (hasFailed(item)) return;
  }
  const adoptions = adoptionsIn(set);
  const plan = { waves: [[...adoptions.keys()]] };
  if (adoptions.size === 0 || !(await change.agree(async () => ({ plan, inspector, asks: [] })))) return;
  for (const { step, outcome } of (await change.run(plan)).results) {
    const item = adoptions.get(step);
    if (item && outcome.status === 'failed') fail(item, `written, but not attached to its new owner: ${outcome.note}`);
  }
}
