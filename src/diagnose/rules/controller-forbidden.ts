import { weakest } from '../../graph/confidence.ts';
import { type FinalizerController, PLAUSIBLE } from '../../graph/controllers.ts';
import { describeRef, groupKindOf, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { kindArg, namespaceArgs, quote } from '../advice.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { denialIn, isDenial } from '../logs.ts';
import { isComplaint } from '../symptoms.ts';

export function controllerForbidden(context: FinalizerContext): Verdict | undefined {
  const { graph, object, finalizer, health, attribution, symptoms } = context;
  const latest = symptoms.find(isComplaint);
  const complaint = latest && isDenial(latest.message) ? latest.evidence : undefined;
  const isInstalled = health?.state === 'running' || (health?.state === 'down' && !health.scaledToZero);
  const lack = isInstalled ? lackOfRights(context, health.controller) : undefined;
  const logged = lack && isInstalled ? denialIn(graph, health.pods) : undefined;
  const denial = complaint ?? (logged ? { source: 'log', text: quote(logged) } : undefined);
  // One that is failing at something else has got past the server somehow.
  if (!denial && latest) return undefined;
  // A workload that only shares a word with the finalizer, and never complains, is not known to have had the rights.
  if (!denial && !(lack && (health?.controller.score ?? 0) >= PLAUSIBLE)) return undefined;

  const culprit = controllerRef(context);
  const account = health?.controller.account;
  const check = account && [
    'kubectl',
    'auth',
    'can-i',
    '--list',
    `--as=system:serviceaccount:${account.namespace}:${account.name}`,
  ];
  return {
    cause: 'controller-forbidden',
    confidence: denial && lack ? 'certain' : denial ? 'likely' : weakest('likely', attribution.confidence),
    summarise: (what) =>
      `${culprit ? describeRef(culprit) : 'The controller'} lacks the rights to clear finalizer ${finalizer} from ${what}`,
    objects: [object],
    culprit,
    finalizer,
    evidence: [...(denial ? [denial] : []), ...(lack ? [lack] : []), ...controllerEvidence(context)],
    advice: [
      {
        summary: `Give it back its ServiceAccount and bindings (it needs at least to update ${kindArg(graph, refOf(object))}), and it will finish the cleanup.`,
        argv: check && [...check, ...namespaceArgs(object.metadata.namespace)],
      },
    ],
  };
}

function lackOfRights(
  { graph, object, attribution }: FinalizerContext,
  { account, grants }: FinalizerController,
): Evidence | undefined {
  if (graph.find(account).state === 'absent' && graph.snapshot.origin.source === 'cluster') {
    return {
      source: 'rbac',
      text: `${describeRef(account)} no longer exists, so the server rejects its token`,
      object: account,
    };
  }
  if (grants.length > 0) return undefined;
  // Rights can also come from a group or another authoriser, so the server has the last word.
  const { namespace = '', name } = account;
  const review = graph.ask({
    op: 'access',
    account: { namespace, name },
    kind: groupKindOf(object),
    namespace: object.metadata.namespace,
  });
  if (review?.failure) graph.failures.add(review);
  if (review?.allowed ?? !attribution.trust) return undefined;
  const source = review?.allowed === false ? 'the server says that' : 'no binding shows otherwise, so';
  return {
    source: 'rbac',
    text: `${source} ${describeRef(account)} may not edit ${kindArg(graph, refOf(object))}`,
    object: account,
  };
}
