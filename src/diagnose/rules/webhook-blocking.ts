import { refTo } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { probe } from '../../graph/probe.ts';
import { type AdmissionWebhook, backendOf, intercepts, webhooksOf } from '../../graph/webhooks.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, type Ref, refOf } from '../../model/ref.ts';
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
  const { answer, borrowed } = probe(graph, object, finalizer);
  if (answer && !answer.failure) return answer.allowed ? undefined : putBack(attempt);
  const { status = 0, message = '' } = answer?.failure ?? {};
  const evidence: Evidence = {
    source: 'probe',
    text: `a dry run of ${finalizer ? "the finalizer's removal" : 'the delete'} got: ${quote(message)}`,
  };
  const resource = graph.resourceOf(object);
  if (resource && isConversionFailure(message)) return conversionFailing(graph, resource, object, evidence);
  const named = refusalIn(attempt, message, evidence, borrowed ? 'likely' : 'certain');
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
  if (origin === 'policy')
    return blocked(attempt, `Policy ${name} denies`, refTo(policyKindIn(rejection), name), [evidence], ofOthers);
  const webhook = webhookNamed(attempt, name, message);
  return origin === 'webhook'
    ? blocked(attempt, `Webhook ${name} denies`, webhook && refOf(webhook.configuration), [evidence], ofOthers)
    : unreachable(attempt, name, webhook, [evidence], confidence);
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
  if (culprit && service && backend?.state === 'uninstalled') {
    const gone: Evidence = {
      source: 'object',
      text: `${describeRef(service)}, its backend, is gone or going`,
      object: service,
    };
    const advice: Advice = {
      summary: 'Remove the webhook, which has outlived its backend.',
      repair: { type: 'remove-webhook', configuration: culprit, webhook: name },
      leaks: ['what it checked or filled in is no longer enforced'],
    };
    return blocked(
      attempt,
      `Webhook ${name}, whose backend was uninstalled, blocks`,
      culprit,
      [...evidence, gone],
      confidence,
      advice,
    );
  }
  const [workload] = backend && 'workloads' in backend ? backend.workloads : [];
  const lookAt = workload ? refOf(workload) : backend?.state === 'no-service' ? culprit : (service ?? culprit);
  const argv = lookAt && kubectl(graph, 'describe', lookAt);
  if (service && backend?.state === 'no-service') {
    const summary =
      'Bring the Service back. Or, if you know that its backend was uninstalled, remove the webhook yourself.';
    const all = [...evidence, describeMissingService(service, backend.workloads)];
    return blocked(attempt, `Webhook ${name}, whose Service is gone, blocks`, culprit, all, confidence, {
      summary,
      argv,
    });
  }
  const summary = "Repair the webhook's backend, which is still installed or is outside the cluster.";
  return blocked(attempt, `Webhook ${name}, which does not answer, blocks`, culprit, evidence, confidence, {
    summary,
    argv,
  });
}

function mutator(attempt: Attempt): AdmissionWebhook | undefined {
  return intercepting(attempt).find(({ configuration }) => isKind(configuration, builtin.mutatingWebhook));
}

function putBack(attempt: Attempt): Verdict {
  const webhook = mutator(attempt);
  const evidence: Evidence[] = [
    {
      source: 'probe',
      text: 'a dry run of its removal succeeded, and returned the object with the finalizer still on it',
    },
  ];
  return blocked(
    attempt,
    `${webhook ? `Webhook ${webhook.name}` : 'A mutating webhook'} undoes`,
    webhook && refOf(webhook.configuration),
    evidence,
    'likely',
  );
}

/** The write touched only a finalizer, so whatever made the object invalid was a webhook's edit or is a schema rule. */
function invalidated(attempt: Attempt, evidence: Evidence): Verdict | undefined {
  const { graph, object, finalizer } = attempt;
  const webhook = mutator(attempt);
  const resource = graph.resourceOf(object);
  if (!finalizer || !resource) return undefined;
  if (!webhook)
    return blocked(
      attempt,
      "A rule of the kind's schema rejects",
      refTo(builtin.crd, resourceName(resource)),
      [evidence],
      'likely',
    );
  const advice = {
    summary: 'Limit the webhook to CREATE, or exempt objects that are being deleted.',
    argv: kubectl(graph, 'edit', refOf(webhook.configuration)),
  };
  return blocked(
    attempt,
    `Webhook ${webhook.name} edits fields that may not change, which defeats`,
    refOf(webhook.configuration),
    [evidence],
    'likely',
    advice,
  );
}

function blocked(
  { graph, object, finalizer }: Attempt,
  deed: string,
  culprit: Ref | undefined,
  evidence: Evidence[],
  confidence: Confidence,
  advice?: Advice,
): Verdict {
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
    advice: [
      advice ?? {
        summary: 'Meet its condition, or exempt this object. It would refuse a forced release too.',
        argv: culprit && kubectl(graph, 'get', culprit, '-o', 'yaml'),
      },
    ],
  };
}
