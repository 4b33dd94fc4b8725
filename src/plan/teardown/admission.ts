import { quote } from '../../diagnose/advice.ts';
import type { Verdict } from '../../diagnose/diagnosis.ts';
import { admissionBlocking } from '../../diagnose/rules/webhook-blocking.ts';
import type { Graph } from '../../graph/graph.ts';
import { probe } from '../../graph/probe.ts';
import { isContainer } from '../../graph/traits.ts';
import { intercepts, webhooksOf } from '../../graph/webhooks.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { rejectionOf } from '../../model/rejection.ts';
import type { Evidence } from '../../model/report.ts';
import type { Scope } from './scope.ts';

export interface Admission {
  /** The UIDs of the members that are webhook configurations, do not answer, and stand in the way. */
  obstacles: Set<string>;
  refusals: Verdict[];
}

/**
 * What admission is certain to stop, found by dry runs. A webhook that denies the delete of an ordinary object may
 * only want another gone first, so that is left to the run.
 */
export function admissionOf(graph: Graph, scope: Scope): Admission {
  const unanswered = scope.objects.flatMap((object) => unansweredFor(graph, object));
  const isInside = ({ culprit }: Verdict): boolean => scope.members.has(culprit?.uid ?? '');
  const sealed = scope.objects.filter((object) => isContainer(object) && !isTerminating(object));
  return {
    obstacles: new Set(unanswered.filter(isInside).map(({ culprit }) => culprit?.uid ?? '')),
    refusals: [...unanswered.filter((verdict) => !isInside(verdict)), ...sealed.flatMap((it) => denialOf(graph, it))],
  };
}

function unansweredFor(graph: Graph, object: KubeObject): Verdict[] {
  const strict = webhooksOf(graph).webhooks.filter(({ definition }) => definition.failurePolicy !== 'Ignore');
  const attempt = (operation: 'DELETE' | 'UPDATE', finalizer?: string): Verdict[] => {
    if (!strict.some((webhook) => intercepts(graph, webhook, operation, object))) return [];
    const { failure } = probe(graph, object, finalizer).answer ?? {};
    return [(isUnanswered(failure?.message) && admissionBlocking({ graph, object, finalizer })) || []].flat();
  };
  const [finalizer] = finalizersOf(object);
  return [...(isTerminating(object) ? [] : attempt('DELETE')), ...(finalizer ? attempt('UPDATE', finalizer) : [])];
}

/** To empty a namespace or a CRD that may not be deleted would do all the harm that the refusal is there to prevent. */
function denialOf(graph: Graph, object: KubeObject): Verdict[] {
  const { failure } = probe(graph, object).answer ?? {};
  if (!failure || [404, 409].includes(failure.status) || isUnanswered(failure.message)) return [];
  // The gate judges a prune of what is protected. A guard that is older than probes also refuses for the lack of order.
  if (/would-(strand|destroy)/.test(failure.message)) return [];
  const evidence: Evidence[] = [{ source: 'probe', text: `a dry run of the delete got: ${quote(failure.message)}` }];
  const advice = { summary: 'Nothing in it was deleted. To empty it all the same, name its objects as the targets.' };
  const summarise = (what: string): string => `The server does not accept the deletion of ${what}`;
  const confidence = failure.status === 403 ? 'certain' : 'possible';
  const refusal: Verdict = { cause: 'protected', confidence, summarise, objects: [object], evidence, advice: [advice] };
  return [admissionBlocking({ graph, object }) ?? refusal];
}

function isUnanswered(message = ''): boolean {
  return rejectionOf(message).origin === 'unreachable-webhook';
}
