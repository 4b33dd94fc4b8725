import { describeRef } from '../../model/ref.ts';
import type { Confidence } from '../../model/report.ts';
import { quote } from '../advice.ts';
import { ageOf } from '../case.ts';
import { isAboutDeletion, isTransportError } from '../classify-message.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerRef, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { keepAdvice } from '../keep.ts';
import { releaseAdvice } from '../leaks.ts';
import { logAdvice } from '../progress.ts';
import { isBadNews, isStale, isStanding, isWait, type Symptom } from '../symptom.ts';
import { latestComplaints } from '../symptoms.ts';
import { repeats } from './at-work.ts';
import { danglingReferences } from './dependency-missing.ts';

const WORDING = {
  failure: { verb: 'fails to clean up', advice: 'Fix what the error names, and the controller will finish.' },
  transport: {
    verb: 'fails to clean up',
    advice:
      'It cannot reach what the error names. Bring that back, or open the way to it, and the controller will finish.',
  },
  refusal: { verb: 'refuses to clean up', advice: 'If the deletion is meant, remove the reason for the refusal.' },
  loop: {
    verb: 'keeps trying to clean up',
    advice: 'It reports no error. Read its log for the step that does not finish.',
  },
};

export function cleanupFailing(context: FinalizerContext): Verdict | undefined {
  const complaints = latestComplaints(context.symptoms);
  // The controller's own error is proof. An Event or a condition may come from another controller of the object.
  const firstHand = complaints.find(
    (it) => it.isExplicit && (it.evidence.object ?? isStanding(it)) && !isStale(it, context.graph.now),
  );
  const quoted = firstHand ?? complaints[0];
  const others = complaints.filter((complaint) => complaint !== quoted);
  return (
    quoted && verdict(context, firstHand && isSoleObstacle(context, firstHand) ? 'certain' : 'likely', quoted, others)
  );
}

/** One program runs many controllers, and one of them may fail at the object while the cleanup waits for something else. */
function isSoleObstacle({ graph, attribution, symptoms }: FinalizerContext, complaint: Symptom): boolean {
  if (isStanding(complaint)) return true;
  const holdsBack = (it: Symptom): boolean => (isWait(it) || it.messageClass === 'pause') && !isStale(it, graph.now);
  return attribution.confidence !== 'possible' && !symptoms.some(holdsBack);
}

/** The status holds an error that bears no time, and so may be older than the deletion. */
export function undatedFailure(context: FinalizerContext): Verdict | undefined {
  const quoted = context.symptoms.find((it) => isBadNews(it) && isStanding(it) && !it.overruling);
  return quoted && ageOf(context) >= context.stuckAfter ? verdict(context, 'possible', quoted, []) : undefined;
}

/** Long after the deletion began, the controller mentions trouble in passing, or says one thing over and over. */
export function cleanupPossiblyFailing(context: FinalizerContext): Verdict | undefined {
  const { graph, symptoms } = context;
  if (ageOf(context) < context.stuckAfter) return undefined;
  const current = symptoms.filter((symptom) => !symptom.overruling && !isStale(symptom, graph.now));
  // What it says on the way to a complaint that no longer holds is no news.
  const isLooping = (symptom: Symptom): boolean =>
    isAboutDeletion(symptom.message) && repeats(symptom, symptoms) && !symptoms.some(({ overruling }) => overruling);
  const quoted = current.find(isBadNews) ?? current.find(isLooping);
  return quoted && verdict(context, 'possible', quoted, []);
}

function verdict(context: FinalizerContext, confidence: Confidence, quoted: Symptom, others: Symptom[]): Verdict {
  const { graph, object, finalizer, health } = context;
  const { verb, advice } = wordingOf(quoted);
  const missing = danglingReferences(context).slice(0, 2);
  const node = missing.find(({ ref }) => ref.kind === 'Node');
  const note = node ? `; ${describeRef(node.ref)} no longer exists` : '';
  const lastResort =
    'As a last resort, release the finalizer. The object goes, and the garbage collector takes its dependents.';
  return onFinalizer(context, {
    cause: 'cleanup-failing',
    confidence,
    detail: quoted.message,
    summarise: (what) => `The controller of finalizer ${finalizer} ${verb} ${what}: "${quote(quoted.message)}"${note}`,
    culprit: health?.controller.workload && controllerRef(context),
    evidence: [quoted, ...others, ...missing].flatMap(({ evidence }) => evidence),
    advice: [
      ...(quoted.messageClass === 'refusal' && !quoted.isAside ? keepAdvice(context) : []),
      logAdvice(context, advice),
      releaseAdvice(graph, object, finalizer, lastResort),
    ],
  });
}

function wordingOf({ messageClass, message }: Symptom): { verb: string; advice: string } {
  if (messageClass === 'failure') return isTransportError(message) ? WORDING.transport : WORDING.failure;
  return messageClass === 'refusal' ? WORDING.refusal : WORDING.loop;
}
