import { uniqueBy } from '../../model/collections.ts';
import { refOf } from '../../model/ref.ts';
import { kubectl, quote } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { keepAdvice } from '../keep.ts';
import { releaseAdvice } from '../leaks.ts';
import { isComplaint } from '../symptoms.ts';
import { missingReferences } from './dependency-missing.ts';

export function cleanupFailing(context: FinalizerContext): Verdict | undefined {
  const { graph, object, finalizer, health } = context;
  const complaints = uniqueBy(context.symptoms.filter(isComplaint), ({ evidence }) => evidence.source);
  const [latest] = complaints;
  if (!latest) return undefined;
  const isRefusal = latest.messageClass === 'refusal';
  const pod = health?.state === 'running' ? health.pods[0] : undefined;
  const fix: Advice = {
    summary: isRefusal
      ? 'If the deletion is meant, remove the reason for the refusal.'
      : 'Fix what the error names, and the controller will finish.',
    argv: pod && kubectl(graph, 'logs', refOf(pod), '--all-containers', '--tail=200'),
  };
  // The controller's own words are proof. An Event or a condition may come from another controller of the object.
  const isFirstHand = latest.evidence.source === 'annotation' || complaints.some(({ evidence }) => evidence.object);
  return {
    cause: 'cleanup-failing',
    confidence: isFirstHand ? 'certain' : 'likely',
    detail: latest.message,
    summarise: (what) =>
      `The controller of finalizer ${finalizer} ${isRefusal ? 'refuses' : 'fails'} to clean up ${what}: "${quote(latest.message)}"`,
    objects: [object],
    culprit: health?.controller.workload && controllerRef(context),
    finalizer,
    evidence: [
      ...complaints.map(({ evidence }) => evidence),
      ...missingReferences(context)
        .flatMap(({ evidence }) => evidence)
        .slice(0, 2),
      ...controllerEvidence(context),
    ],
    advice: [
      ...(isRefusal ? [...keepAdvice(context), fix] : [fix]),
      releaseAdvice(
        graph,
        object,
        finalizer,
        'As a last resort, release the finalizer. The object goes, and the garbage collector takes its dependents.',
      ),
    ],
  };
}
