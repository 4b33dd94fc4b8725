// Joins what a finalizer's controller shows to what the finalizer waits for.

import { type Edge, waitsFor } from '../../graph/waits-for.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import type { Blocker, Verdict } from '../diagnosis.ts';
import type { FinalizerContext } from '../finalizer-context.ts';
import { isWait } from '../symptom.ts';
import { isComplaint } from '../symptoms.ts';
import { attachedToLostNode, withNodeOfAttachment } from './attachment.ts';
import { drainOf } from './drain.ts';
import { inUse, isLeaving } from './in-use.ts';

/**
 * An awaited object that is on its way out is the next link of the chain, and one that is staying is a cause. `own` is
 * the verdict on the controller alone. Whether a link explains it away depends on what is found there: see links.ts.
 */
export function withWaits(context: FinalizerContext, own: Verdict): Blocker[] {
  const { graph, object, finalizer, symptoms } = context;
  const wait = symptoms.find(isWait);
  const objection = symptoms.find((symptom) => isWait(symptom) || isComplaint(symptom));
  const messages = symptoms.map(({ message }) => message);
  const isUnexplained = namesNoCause(own) && own.cause !== 'in-progress';
  const drain = drainOf(context, namesNoCause(own) || own.cause === 'cleanup-failing');
  const edges = waitsFor(graph, object, finalizer, {
    isUnexplained,
    messages,
    objection: objection?.message,
    wait,
  }).filter(({ to }) => !drain.edges.some((edge) => edge.to.metadata.uid === to.metadata.uid));
  const leadsOn = ({ to }: Edge): boolean => isLeaving(graph, to) || attachedToLostNode(graph, to) !== undefined;
  // A controller that is at work may yet get to an object that is only thought to be in its way.
  const staying = edges.filter((edge) => !leadsOn(edge) && (edge.basis === 'declared' || own.cause !== 'in-progress'));
  const undrained = drain.verdicts.filter((verdict) => !namesNoCause(verdict));
  const causes = [...staying.map((edge) => keptFor(context, edge, objection?.evidence)), ...undrained];
  const isExplained = namesNoCause(own)
    ? causes.length > 0
    : own.cause === 'cleanup-failing' && (undrained.length > 0 || staying.some(isStated));
  return [
    ...causes,
    ...(isExplained ? [] : [withNodeOfAttachment(context, own)]),
    ...drain.verdicts.filter(namesNoCause),
    ...[...edges.filter(leadsOn), ...drain.edges].map((edge) => ({ waitsFor: [edge.to], edge, finalizer })),
  ];
}

/** All that such a verdict rests on is that the finalizer stays, which any wait explains better. */
export function namesNoCause({ cause, confidence, culprit, resumes, evidence: [first] }: Verdict): boolean {
  if (cause === 'cleanup-failing' || cause === 'drain-blocked' || resumes) return confidence === 'possible';
  if (cause === 'dependency-missing') return first?.source === 'reference' || first?.source === 'catalogue';
  return cause === 'unknown' || cause === 'in-progress' || (cause === 'in-use' && !culprit);
}

/** Many controllers report a wait as an error. Only a wait that is stated may be taken to explain one. */
export function isStated({ basis }: Edge): boolean {
  return basis === 'declared' || basis === 'named';
}

function keptFor(context: FinalizerContext, { to, how, basis }: Edge, words: Evidence | undefined): Verdict {
  const confidence: Confidence = basis === 'declared' ? 'certain' : words ? 'likely' : 'possible';
  const verdict = inUse(context, context.finalizer, { user: to, how });
  return { ...verdict, confidence, evidence: [...verdict.evidence, ...(words ? [words] : [])] };
}
