// The proof that nothing is left to remove a finalizer. It weighs nothing: any one sign of life defeats it.
import { builtin } from '../model/builtins.ts';
import { groupBy, indexBy, uniqueBy } from '../model/collections.ts';
import { MINUTE } from '../model/duration.ts';
import { stringAt, valueAt } from '../model/fields.ts';
import { type KubeObject, lastWriteTo } from '../model/object.ts';
import { nameKey, type Ref, refTo } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { isKnownLease } from './clues.ts';
import { jointTrust } from './confidence.ts';
import { namespaceState } from './contents.ts';
import type { Attribution } from './controllers.ts';
import type { Graph } from './graph.ts';
import { type Candidate, fitsEntry, helmReleaseOf, identityOf, programNames } from './identity.ts';
import { isHeldBy, type Leadership, leaderships } from './leases.ts';
import { isControllerName, isSameName, likeness, phrasesOf, spellsAny } from './names.ts';
import { onlyUsesKind, projectsOf } from './products.ts';
import {
  accountsOf,
  isForUsers,
  isOfKubernetes,
  namespaceOfGroup,
  type Right,
  reconcilesOtherGroup,
  usersOf,
  writersOf,
} from './rbac.ts';
import { runnablesIn } from './runnable.ts';
import { surplusWatchers } from './watchers.ts';
import { accountOf, podLabelsOf } from './workloads.ts';

export type SignOfLife =
  /** Without a right, its name alone marks it. A sibling is in the catalogue as another controller of the project. */
  | { type: 'workload' | 'sibling'; workload: KubeObject; right?: Right }
  /** Nothing in the cluster runs as it, but its token may be in use elsewhere. */
  | { type: 'account'; account: Ref; right: Right }
  | { type: 'user'; kind: string; name: string; right: Right }
  | { type: 'lease'; leadership: Leadership }
  /** Its field manager went on writing after the Lease that it is missed by had run out. */
  | { type: 'write'; object: KubeObject; manager: string; lease: KubeObject }
  | { type: 'watchers'; surplus: number };

export interface Search {
  signs: SignOfLife[];
  /** False when workloads, rights or Leases could not all be read, so that finding no sign proves nothing. */
  isComplete: boolean;
}

/** What the controller is known by. */
interface Sought extends Pick<Attribution, 'entry' | 'release'> {
  graph: Graph;
  resource: Resource;
  isCustom: boolean;
  finalizer: string;
  /** The finalizer's, and its kind's. */
  domains: string[];
  /** Its field manager, and the accounts and workloads that it left behind. */
  names: string[];
}

const OF_EVERY_ACCOUNT = ['system:serviceaccounts', 'system:authenticated'];
/** A Pod that has stopped renewing its Lease may still be finishing its work. */
const WIND_DOWN = 5 * MINUTE;

export function searchForController(
  graph: Graph,
  object: KubeObject,
  finalizer: string,
  attribution: Attribution,
): Search {
  const resource = graph.resourceOf(object);
  if (!resource) return { signs: [], isComplete: false };
  const { entry, release, manager, controllers } = attribution;
  const writers = writersOf(graph, resource, object.metadata.namespace);
  const runnables = runnablesIn(graph);

  // Most namespaces add no right of their own, and so share one answer.
  const key = writers.rights.map(({ binding: { metadata } }) => `${metadata.namespace}/${metadata.name}`);
  const signs = graph.memo(attribution, `signs ${key}`, () => {
    const traces = controllers.flatMap((controller) => [controller.account.name, ...identityOf(controller).own]);
    const names = [...(manager ? [manager] : []), ...traces];
    const domains = [finalizer.replace(/\/.*/, ''), resource.group];
    const isCustom = isCustomKind(graph, resource);
    const sought = { graph, resource, isCustom, finalizer, domains, entry, release, names };
    const surplus = isCustom ? surplusWatchers(graph, resource) : 0;
    return [
      ...amongWorkloads(sought, runnables.objects, [
        ...writers.rights,
        ...tenantRights(graph, resource, runnables.objects),
      ]),
      ...amongLeases(sought, runnables.objects, attribution),
      ...amongWrites(sought, attribution),
      ...(surplus > 0 ? [{ type: 'watchers' as const, surplus }] : []),
      ...amongUsers(sought, writers.rights),
      ...amongAccounts(sought, runnables.objects, writers.rights),
    ];
  });
  const trust = jointTrust([writers, runnables, graph.listAll([builtin.lease, builtin.roleBinding], { whole: true })]);
  return { signs, isComplete: trust === 'certain' };
}

/** A controller that is given its rights one namespace at a time loses each with the namespace, and runs on. */
function tenantRights(graph: Graph, resource: Resource, workloads: readonly KubeObject[]): Right[] {
  if (!resource.namespaced || !isCustomKind(graph, resource)) return [];
  const accounts = new Set(workloads.map((workload) => nameKey(accountOf(workload))));
  const isForOutsider = (binding: KubeObject): boolean =>
    accountsOf(binding).some((it) => it.namespace !== binding.metadata.namespace && accounts.has(nameKey(it)));
  const bindings = graph.list(builtin.roleBinding, { whole: true }).objects.filter(isForOutsider);
  if (bindings.length > 0) graph.list(builtin.role, { whole: true });
  return [...new Set(bindings.map(({ metadata }) => metadata.namespace))]
    .flatMap((namespace) => writersOf(graph, resource, namespace).rights)
    .filter(({ binding, explicit }) => explicit && binding.metadata.namespace && isForOutsider(binding));
}

/** Some groups under k8s.io are served from CRDs. */
function isCustomKind(graph: Graph, { group, plural }: Resource): boolean {
  if (!isBuiltInGroup(group)) return true;
  return group.includes('.') && graph.find(refTo(builtin.crd, `${plural}.${group}`)).state !== 'absent';
}

function amongWorkloads(sought: Sought, workloads: readonly KubeObject[], rights: readonly Right[]): SignOfLife[] {
  const bySubject = indexBy(rights, ({ binding }) => [
    ...accountsOf(binding).map(nameKey),
    ...usersOf(binding).map(({ name }) => name),
  ]);
  return workloads.flatMap((workload): SignOfLife[] => {
    const account = accountOf(workload);
    const subjects = [nameKey(account), `system:serviceaccounts:${account.namespace}`, ...OF_EVERY_ACCOUNT];
    const own = subjects.flatMap((subject) => bySubject.get(subject) ?? []);
    const candidate = { account, workload, grants: own.map((right) => ({ ...right, account })) };
    if (isMarked(sought, candidate)) return [{ type: 'workload', workload, right: own[0] }];

    const right = tellingRight(sought, candidate);
    if ((!right && !isNamedAsController(sought, candidate)) || isAnotherProduct(sought, candidate)) return [];
    const isSibling = projectsOf(sought.graph, candidate).includes(sought.entry?.project);
    return [{ type: isSibling ? 'sibling' : 'workload', workload, right }];
  });
}

function amongAccounts(sought: Sought, workloads: readonly KubeObject[], rights: readonly Right[]): SignOfLife[] {
  const { graph } = sought;
  const inUse = new Set(workloads.map((workload) => nameKey(accountOf(workload))));
  const grants = rights.flatMap((right) => accountsOf(right.binding).map((account) => ({ ...right, account })));
  return [...groupBy(grants, ({ account }) => nameKey(account))].flatMap(([key, own]): SignOfLife[] => {
    const [{ account }] = own;
    const candidate = { account, grants: own };
    const right = !inUse.has(key) && (isMarked(sought, candidate) ? own[0] : tellingRight(sought, candidate));
    if (!right || isOfKubernetes(graph, account) || isAnotherProduct(sought, candidate)) return [];
    const isGone = graph.find(account).state === 'absent' || isGoneOrGoing(graph, account.namespace);
    return isGone ? [] : [{ type: 'account', account, right }];
  });
}

/** Nothing shows whether a User, or a member of a Group, is at work. So each may be. */
function amongUsers(sought: Sought, rights: readonly Right[]): SignOfLife[] {
  const { graph } = sought;
  const signs = rights.flatMap((right) =>
    usersOf(right.binding)
      .filter(({ kind }) => kind === 'User' || !isForUsers(right.role))
      .filter((user) => isForTheKind(sought, right) || sharesWord(sought, [user.name, nameOf(right)]))
      .filter((user) => !isOfKubernetes(graph, user) && !isGoneOrGoing(graph, namespaceOfGroup(user.name)))
      .map((user) => ({ type: 'user' as const, ...user, right })),
  );
  return uniqueBy(signs, ({ kind, name }) => `${kind} ${name}`);
}

function amongLeases(sought: Sought, workloads: readonly KubeObject[], attribution: Attribution): SignOfLife[] {
  const { domains } = sought;
  const isTied = (leadership: Leadership): boolean => {
    const [name = '', ...rest] = leadership.lease.metadata.name.split('.');
    if (attribution.leases.includes(leadership) || isKnownLease(attribution, leadership.lease)) return true;
    if (sought.names.some((known) => isSameName(known, name))) return true;
    // Kubebuilder names a Lease `<hash>.<domain>`, which fits all of a vendor's controllers. Those in view are judged as workloads.
    const isOfVendor = rest.length > 1 && domains.some((domain) => `.${domain}`.endsWith(`.${rest.join('.')}`));
    return isOfVendor && !workloads.some(({ metadata }) => isHeldBy(leadership, metadata));
  };
  return leaderships(sought.graph)
    .filter((leadership) => leadership.live && isTied(leadership))
    .map((leadership) => ({ type: 'lease', leadership }));
}

/** A controller that has moved out of the cluster, or no longer elects a leader, leaves a dead Lease too. */
function amongWrites({ graph, resource }: Sought, { manager, controllers }: Attribution): SignOfLife[] {
  const lease = controllers[0]?.vacancy?.trace;
  if (!manager || lease?.kind !== 'Lease') return [];
  const end = Math.max(lastWriteTo(lease), Date.parse(stringAt(lease, 'spec.renewTime') ?? '') || 0) + WIND_DOWN;
  const object = graph
    .list(resource)
    .objects.find(({ metadata }) =>
      metadata.managedFields?.some((it) => it.manager === manager && Date.parse(it.time ?? '') > end),
    );
  return object ? [{ type: 'write', object, manager, lease }] : [];
}

/** It is the controller by name. It may have lost its rights, or have credentials that we cannot see. */
function isMarked({ entry, names }: Sought, candidate: Candidate): boolean {
  if (entry && fitsEntry(candidate, entry)) return true;
  return programNames(candidate).some((name) => names.some((known) => isSameName(known, name)));
}

/**
 * What an operator deploys is named after it too, but is not called a controller. Nor does a word such as `cluster` make
 * one of an operator whose rights are all for other kinds.
 */
function isNamedAsController({ graph, finalizer, domains }: Sought, candidate: Candidate): boolean {
  if (!spellsAny(phrasesOf(finalizer), controllerNames(candidate))) return false;
  return candidate.grants.length > 0 || !reconcilesOtherGroup(graph, candidate.account, domains);
}

function controllerNames(candidate: Candidate): string[] {
  return programNames(candidate).filter(isControllerName);
}

/** A right that was made for the kind or, of a candidate that resembles the controller, any right to edit it. */
function tellingRight(sought: Sought, candidate: Candidate): Right | undefined {
  const [first] = candidate.grants;
  // An operator may offer its own role to users too. Only a role that gathers others says nothing of a controller.
  const isItsOwn = ({ explicit, role }: Right): boolean =>
    sought.isCustom && explicit && !valueAt(role, 'aggregationRule') && controllerNames(candidate).length > 0;
  const made = candidate.grants.find((right) => isForTheKind(sought, right) || isItsOwn(right));
  return made ?? (first && resembles(sought, candidate) ? first : undefined);
}

/** Many programs edit Secrets or Pods. Few edit one custom kind. */
function isForTheKind({ isCustom }: Sought, { explicit, role }: Right): boolean {
  return isCustom && explicit && !isForUsers(role);
}

function resembles(sought: Sought, candidate: Candidate): boolean {
  const { workload, grants } = candidate;
  if (workload && sought.release && helmReleaseOf(workload) === sought.release) return true;
  const labels = Object.entries(workload ? podLabelsOf(workload) : {}).flat();
  const names = [...programNames(candidate), ...identityOf(candidate).shared, ...labels, ...grants.map(nameOf)];
  return sharesWord(sought, names);
}

function sharesWord({ finalizer, resource, isCustom, names }: Sought, others: readonly string[]): boolean {
  const phrases = [finalizer, isCustom ? resource.group : ''].flatMap(phrasesOf);
  return phrases.some((phrase) => likeness(phrase, others) > 0) || spellsAny(names.flatMap(phrasesOf), others);
}

/** One product may serve another's kind, so it is not enough to know what the candidate is. */
function isAnotherProduct(sought: Sought, candidate: Candidate): boolean {
  const { graph, entry, resource } = sought;
  const projects = projectsOf(graph, candidate);
  if (projects.includes(entry?.project) || isMarked(sought, candidate)) return false;
  if (projects.length > 0 && (entry?.controller.workloads || entry?.controller.labels)) return true;
  return !resembles(sought, candidate) && onlyUsesKind(graph, candidate, resource);
}

/** A binding is often named for its subject. `cluster` in it is only its scope. */
function nameOf({ binding }: Right): string {
  return binding.metadata.name.replaceAll('cluster', '');
}

function isGoneOrGoing(graph: Graph, namespace: string | undefined): boolean {
  return namespace !== undefined && ['absent', 'terminating'].includes(namespaceState(graph, namespace));
}
