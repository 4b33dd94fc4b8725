// Progress means that something has changed.
import { groupBy } from '../../model/collections.ts';
import { formatDuration } from '../../model/duration.ts';
import { ageOf, DEFAULT_STUCK_AFTER } from '../case.ts';
import { isAboutDeletion } from '../classify-message.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, type FinalizerContext } from '../finalizer-context.ts';
import { inProgress } from '../progress.ts';
import { isStanding, LONGEST_BACKOFF, type Symptom } from '../symptom.ts';

/** How much is done or left: `40%`, `3 of 9`, `2 objects remaining`, `waiting for 5 pods`. Other numbers are IDs, times and attempts. */
const MEASURE =
  /(?<![\d.])[\d.]+ ?%|(?<!(?:attempt|try|check|poll)\W{0,2}|retry(?:ing)? [a-z ]{0,30}\W?)\b\d+(?: of | out of |\/)\d+\b|\b\d+(?= (?!(?:sec|min|hour|retr|attempt|tries))(?:[a-z]+ ){0,3}(?:remain|left|pending))|(?<=(?:remaining|left|pending|waiting (?:for|on))\W{1,2})\d+\b(?! ?(?:sec|min|hour))/gi;

/** What the controller last complained of has been put right, and it has yet to try again. */
export function awaitingRetry(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, symptoms } = context;
  const { evidence, overruling } = symptoms.find((symptom) => symptom.overruling) ?? {};
  if (!evidence || !overruling?.repairedAt || graph.now - overruling.repairedAt > LONGEST_BACKOFF) return undefined;
  const doing = `what stopped the controller of finalizer ${finalizer} has been put right, and it has yet to try again`;
  const wait = `Wait: a controller may back off for ${formatDuration(LONGEST_BACKOFF)}. A restart makes it try at once.`;
  return {
    ...inProgress(context, doing, [evidence, overruling.evidence, ...controllerEvidence(context)], finalizer),
    advice: [{ summary: wait }],
  };
}

/** The controller has lately reported on the cleanup, and not just what it had said before. */
export function visiblyWorking(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, symptoms, stuckAfter } = context;
  // A controller that ignores the finalizer still logs that it reconciles.
  const reports = symptoms.filter(
    ({ messageClass, message }) => messageClass === 'wait' || (messageClass === 'activity' && isAboutDeletion(message)),
  );
  const isRecent = ({ time = 0 }: { time?: number }): boolean =>
    time >= context.since && graph.now - time < Math.max(stuckAfter, DEFAULT_STUCK_AFTER);
  // A status says nothing new by staying as it is.
  const recent = reports.filter((it) => isRecent(it) && !(isStanding(it) && graph.now - (it.time ?? 0) >= stuckAfter));
  const [latest] = recent;
  if (!latest?.time) return undefined;
  const isLooping = symptoms.some((symptom) => isRecent(symptom) && isReport(symptom) && repeats(symptom, symptoms));
  if (ageOf(context) >= stuckAfter && isLooping && !hasAdvanced(reports, isRecent)) return undefined;
  const when = `${formatDuration(graph.now - latest.time)} ago, `;
  const evidence = [{ ...latest.evidence, text: when + latest.evidence.text }, ...controllerEvidence(context)];
  return inProgress(context, `the controller of finalizer ${finalizer} is at work`, evidence, finalizer);
}

function isReport({ messageClass, message }: Symptom): boolean {
  return messageClass === 'wait' || isAboutDeletion(message);
}

/** Whether its source has said it before, but for the numbers in it. */
export function repeats(symptom: Symptom, all: readonly Symptom[]): boolean {
  const shape = shapeOf(symptom);
  return symptom.count > 1 || all.some((other) => other !== symptom && shapeOf(other) === shape);
}

/** A sentence has lately been said with a measure that it never had before. */
function hasAdvanced(reports: readonly Symptom[], isRecent: (said: { time?: number }) => boolean): boolean {
  return [...groupBy(reports, shapeOf).values()].some((alike) => {
    const byMeasure = [...groupBy(alike, ({ message }) => String(message.match(MEASURE))).values()];
    const isNew = (said: Symptom[]): boolean => said.every((it) => isRecent({ time: it.firstTime ?? it.time }));
    return byMeasure.length > 1 && byMeasure.some(isNew);
  });
}

/** Without its numbers and its IDs, which have digits or no vowels. */
function shapeOf({ message, evidence }: Symptom): string {
  return `${evidence.source} ${message.replace(/[\w-]+/g, (word) => (/\d|^[^aeiouy]{5,}$/i.test(word) ? '' : word))}`;
}
