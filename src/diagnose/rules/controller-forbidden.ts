import { weakest } from '../../graph/confidence.ts';
import { namespaceState } from '../../graph/contents.ts';
import { type FinalizerController, PLAUSIBLE } from '../../graph/controllers.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, groupKindOf, hasSameName, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { impersonating, kindArg, namespaceArgs, quote } from '../advice.ts';
import { ageOf } from '../case.ts';
import { type Denial, denialOf, grantOf, isDenial, isUnauthorized } from '../denials.ts';
import type { Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import { controllerRef, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { denialIn, logsOf, textOf } from '../logs.ts';
import { isStale, LONGEST_BACKOFF, type Symptom } from '../symptom.ts';
import { isComplaint } from '../symptoms.ts';

export function controllerForbidden(context: FinalizerContext): Verdict | undefined {
  const { graph, health, attribution, symptoms } = context;
  const latest = symptoms.find(isComplaint);
  const isInstalled = health?.state === 'running' || (health?.state === 'down' && !health.scaledToZero);
  const lack = isInstalled ? lackOfRights(context, health.controller) : undefined;
  const complaint = latest && isOwnDenial(context, latest, lack !== undefined) ? latest : undefined;
  const logged = lack && isInstalled ? denialIn(graph, health.pods) : undefined;
  const said = complaint?.evidence ?? (logged ? { source: 'log', text: quote(logged) } : undefined);
  // One that is failing at something else has got past the server somehow.
  if (!said && latest) return undefined;
  // A workload that only shares a word with the finalizer, and never complains, is not known to have had the rights.
  if (!said && !(lack && (health?.controller.score ?? 0) >= PLAUSIBLE)) return undefined;
  const confidence = said && lack ? 'certain' : said ? 'likely' : weakest('likely', attribution.confidence);
  // Its cleanup may fail as well, which is what comes next once it has its rights.
  const also = symptoms.find((it) => isComplaint(it) && !isDenial(it.message) && !isStale(it, graph.now))?.evidence;
  const evidence = [said, lack, also].flatMap((it) => it ?? []);
  return verdict(context, confidence, evidence, complaint && denialOf(complaint.message));
}

/** A controller whose cache cannot list some kind waits for that cache, and says nothing of the objects that it serves. */
export function deniedElsewhere(context: FinalizerContext): Verdict | undefined {
  const { graph, object, health } = context;
  if (health?.state !== 'running' || ageOf(context) < context.stuckAfter) return undefined;
  const { account } = health.controller;
  const namespaces = [undefined, object.metadata.namespace, account.namespace];
  const recent = health.pods
    .flatMap((pod) => logsOf(graph, pod))
    .filter(({ time = graph.now }) => graph.now - time < LONGEST_BACKOFF);
  for (const text of new Set(recent.map(textOf).reverse())) {
    const denial = denialOf(text);
    if (!denial || !hasSameName(denial.account, account) || !namespaces.includes(denial.namespace)) continue;
    // No cleanup depends on an Event.
    if (denial.resource === 'events' || grantOf(graph, denial)) continue;
    const confidence = /^(list|watch)$/.test(denial.verb) ? 'likely' : 'possible';
    return verdict(context, confidence, [{ source: 'log', text: quote(text) }], denial);
  }
  return undefined;
}

/** A controller also passes on the denials of accounts that it impersonates, and of other servers. */
function isOwnDenial(
  { graph, health }: FinalizerContext,
  { message, evidence }: Symptom,
  lacksRights: boolean,
): boolean {
  const account = health?.controller.account;
  const denial = denialOf(message);
  // An Event or a condition may come from a controller that we have not found.
  if (denial) return !account || !evidence.object || hasSameName(denial.account, account);
  if (!isUnauthorized(message)) return isDenial(message);
  if (lacksRights || !account || health.state !== 'running') return true;
  // A Pod's token is void once its account has been made anew.
  const found = graph.get(account);
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '');
  return !found || health.pods.some((pod) => createdAt(pod) < createdAt(found));
}

function verdict(context: FinalizerContext, confidence: Confidence, evidence: Evidence[], denial?: Denial): Verdict {
  const { graph, object, finalizer, health } = context;
  const culprit = controllerRef(context);
  const account = denial?.account ?? health?.controller.account;
  const check = account && ['kubectl', 'auth', 'can-i', '--list', impersonating(account)];
  const right = denial ? `${denial.verb} ${denial.resource}` : `update ${kindArg(graph, refOf(object))}`;
  const home = denial ? denial.namespace : object.metadata.namespace;
  const isClosed = home !== undefined && namespaceState(graph, home) === 'terminating';
  const hint = isClosed
    ? ' A terminating namespace takes no new RoleBinding, so use a ClusterRoleBinding for now.'
    : '';
  return onFinalizer(context, {
    cause: 'controller-forbidden',
    confidence,
    summarise: (what) =>
      `${culprit ? describeRef(culprit) : 'The controller'} lacks the rights to clear finalizer ${finalizer} from ${what}`,
    culprit,
    evidence,
    advice: [
      {
        summary: `Give it back its ServiceAccount and bindings (it needs at least to ${right}), and it will finish the cleanup.${hint}`,
        argv: check && [...check, ...namespaceArgs(home)],
      },
    ],
  });
}

function lackOfRights(
  { graph, object, attribution }: FinalizerContext,
  { account, grants }: FinalizerController,
): Evidence | undefined {
  if (graph.find(account).state === 'absent' && !graph.isDump)
    return evidenceAbout(account, 'no longer exists, so the server rejects its token', 'rbac');
  if (grants.length > 0) return undefined;
  // Rights can also come from a group or another authoriser, so the server has the last word.
  const { namespace = '', name } = account;
  const target = { kind: groupKindOf(object), namespace: object.metadata.namespace };
  const review = graph.ask({ op: 'access', account: { namespace, name }, ...target });
  if (review?.failure) graph.failures.add(review);
  if (review?.allowed ?? !attribution.trust) return undefined;
  const source = review?.allowed === false ? 'the server says that' : 'no binding shows otherwise, so';
  const text = `${source} ${describeRef(account)} may not edit ${kindArg(graph, refOf(object))}`;
  return { source: 'rbac', text, object: account };
}
