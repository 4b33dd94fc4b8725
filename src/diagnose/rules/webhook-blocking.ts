import type { Graph } from '../../graph/graph.ts';
import { probe } from '../../graph/probe.ts';
import { type AdmissionWebhook, backendOf, intercepts, webhooksOf } from '../../graph/webhooks.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, type Ref, refOf, refTo } from '../../model/ref.ts';
import { isConversionFailure, policyKindIn, rejectionOf } from '../../model/rejection.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { resourceName } from '../../model/resource.ts';
import { kubectl, quote } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { describeMissingService } from '../missing-service.ts';
import { conversionFailing } from './conversion-failing.ts';

/** A write that has to get through admission: the removal of a finalizer or, without one, the DELETE. */
export interface Attempt {
  graph: Graph;
  object: KubeObject;
  finalizer?: string;
}

export function admissionBlocking(attempt: Attempt): Verdict | undefined {
  const { graph, object, finalizer } = attempt;
  const { answer, standIn } = probe(graph, object, finalizer);
  if (answer && !answer.failure) return answer.allowed ? undefined : putBack(attempt);
  const { status = 0, message = '' } = answer?.failure ?? {};
  const where = standIn ? `, on ${describeObject(standIn)},` : '';
  const evidence: Evidence = {
    source: 'probe',
    text: `a dry run of ${finalizer ? "the finalizer's removal" : 'the delete'}${where} got: ${quote(message)}`,
  };
  const resource = graph.resourceOf(object);
  if (resource && isConversionFailure(message)) return conversionFailing(graph, resource, object, evidence);
  const named = refusalIn(attempt, message, evidence, standIn ? 'likely' : 'certain');
  if (named) return named;
  if (status === 422) return invalidated(attempt, evidence);
  if (status === 404 || status === 409) return undefined;

  // We may not try, or there is no cluster to ask. The configuration still shows a webhook that cannot be reached.
  const candidates = intercepting(attempt).filter(({ definition }) => definition.failurePolicy !== 'Ignore');
  if (answer && (candidates.length > 0 || !webhooksOf(graph).trust)) graph.failures.add(answer);
  const dead = candidates.find(
    ({ service }) => service && ['uninstalled', 'no-service'].includes(backendOf(graph, service).state),
  );
  return dead && unreachable(attempt, dead.name, dead, [], 'likely');
}

/** Reads the server's words for a failure of admission. */
export function refusalIn(
  attempt: Attempt,
  message: string,
  evidence: Evidence,
  confidence: Confidence,
): Verdict | undefined {
  const rejection = rejectionOf(message);
  if (!('name' in rejection) || rejection.origin === 'no-dry-run') return undefined;
  const { origin, name } = rejection;
  // Admission may treat the controller better than it treats us.
  const ofOthers = confidence === 'possible' ? confidence : 'likely';
  const denies = (who: string, culprit?: Ref): Verdict =>
    blocked(attempt, `${who} ${name} denies`, { culprit, evidence: [evidence], confidence: ofOthers });
  if (origin === 'policy') return denies('Policy', refTo(policyKindIn(rejection), name));
  const webhook = webhookNamed(attempt, name, message);
  if (origin === 'webhook') return denies('Webhook', webhook && refOf(webhook.configuration));
  return unreachable(attempt, name, webhook, [evidence], confidence);
}

function intercepting({ graph, object, finalizer }: Attempt): AdmissionWebhook[] {
  return webhooksOf(graph).webhooks.filter((webhook) =>
    intercepts(graph, webhook, finalizer ? 'UPDATE' : 'DELETE', object),
  );
}

/** Names are unique only within one configuration, and the server does not say which. */
function webhookNamed(attempt: Attempt, name: string, message: string): AdmissionWebhook | undefined {
  const isNamed = (webhook: AdmissionWebhook): boolean => webhook.name === name;
  const matching = intercepting(attempt).filter(isNamed);
  const candidates = matching.length > 0 ? matching : webhooksOf(attempt.graph).webhooks.filter(isNamed);
  return (
    candidates.find(({ service }) => service && message.includes(`//${service.name}.${service.namespace}.svc`)) ??
    candidates.find(({ service }) => !service) ??
    candidates[0]
  );
}

function unreachable(
  attempt: Attempt,
  name: string,
  webhook: AdmissionWebhook | undefined,
  evidence: Evidence[],
  confidence: Confidence,
): Verdict {
  const { graph } = attempt;
  const culprit = webhook && refOf(webhook.configuration);
  const service = webhook?.service;
  const backend = service && backendOf(graph, service);
  const because = (state: string, advice: Advice, ...more: Evidence[]): Verdict =>
    blocked(attempt, `Webhook ${name}, ${state}, blocks`, {
      culprit,
      evidence: [...evidence, ...more],
      confidence,
      advice,
    });
  if (culprit && service && backend?.state === 'uninstalled') {
    const text = `${describeRef(service)}, its backend, is gone or going`;
    const advice: Advice = {
      summary: 'Remove the webhook, which has outlived its backend.',
      repair: { type: 'remove-webhook', configuration: culprit, webhook: name },
      leaks: ['what it checked or filled in is no longer enforced'],
    };
    return because('whose backend was uninstalled', advice, { source: 'object', text, object: service });
  }
  const [workload] = backend && 'workloads' in backend ? backend.workloads : [];
  const lookAt = workload ? refOf(workload) : backend?.state === 'no-service' ? culprit : (service ?? culprit);
  const argv = lookAt && kubectl(graph, 'describe', lookAt);
  if (service && backend?.state === 'no-service') {
    const summary =
      'Bring the Service back. Or, if you know that its backend was uninstalled, remove the webhook yourself.';
    return because('whose Service is gone', { summary, argv }, describeMissingService(service, backend.workloads));
  }
  const summary = "Repair the webhook's backend, which is still installed or is outside the cluster.";
  return because('which does not answer', { summary, argv });
}

function mutator(attempt: Attempt): AdmissionWebhook | undefined {
  return intercepting(attempt).find(({ configuration }) => isKind(configuration, builtin.mutatingWebhook));
}

function putBack(attempt: Attempt): Verdict {
  const webhook = mutator(attempt);
  const text = 'a dry run of its removal succeeded, and returned the object with the finalizer still on it';
  const culprit = webhook && refOf(webhook.configuration);
  const deed = `${webhook ? `Webhook ${webhook.name}` : 'A mutating webhook'} undoes`;
  return blocked(attempt, deed, { culprit, evidence: [{ source: 'probe', text }], confidence: 'likely' });
}

/** The write touched only a finalizer, so whatever made the object invalid was a webhook's edit or is a schema rule. */
function invalidated(attempt: Attempt, evidence: Evidence): Verdict | undefined {
  const { graph, object, finalizer } = attempt;
  const webhook = mutator(attempt);
  const resource = graph.resourceOf(object);
  if (!finalizer || !resource) return undefined;
  const culprit = webhook ? refOf(webhook.configuration) : refTo(builtin.crd, resourceName(resource));
  const grounds = { culprit, evidence: [evidence], confidence: 'likely' as const };
  if (!webhook) return blocked(attempt, "A rule of the kind's schema rejects", grounds);
  const summary = 'Limit the webhook to CREATE, or exempt objects that are being deleted.';
  const deed = `Webhook ${webhook.name} edits fields that may not change, which defeats`;
  return blocked(attempt, deed, { ...grounds, advice: { summary, argv: kubectl(graph, 'edit', culprit) } });
}

/** `deed` opens the sentence "… the deletion of Kind name". */
function blocked(
  { graph, object, finalizer }: Attempt,
  deed: string,
  { culprit, evidence, confidence, advice }: Pick<Verdict, 'culprit' | 'evidence' | 'confidence'> & { advice?: Advice },
): Verdict {
  const meet = {
    summary: 'Meet its condition, or exempt this object. It would refuse a forced release too.',
    argv: culprit && kubectl(graph, 'get', culprit, '-o', 'yaml'),
  };
  return {
    cause: 'webhook-blocking',
    confidence,
    detail: deed,
    summarise: (what) =>
      `${deed} ${finalizer ? `the removal of finalizer ${finalizer} from` : 'the deletion of'} ${what}`,
    objects: [object],
    culprit,
    finalizer,
    evidence,
    advice: [advice ?? meet],
  };
}
