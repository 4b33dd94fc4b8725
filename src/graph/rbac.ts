import { builtin } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { type Fields, isRecord, recordsAt, stringAt, stringsAt, valuesAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { describeRef, hasSameName, type Ref, refTo } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import { jointTrust } from './confidence.ts';
import type { Graph } from './graph.ts';
import { accountOf, workloadsOf } from './workloads.ts';

/** A binding that lets its subjects edit a kind, and so remove its finalizers. */
export interface Right {
  binding: KubeObject;
  role: KubeObject;
  /** The role names the kind or its group. A wildcard says little about what the account is for. */
  explicit: boolean;
}

export interface Permission {
  verb: string;
  /** Left out: it is not known. */
  group?: string;
  resource: string;
  /** Left out: any. */
  name?: string;
}

export interface Grant extends Right {
  account: Ref;
}

export interface Writers {
  rights: Right[];
  /** The rights of each ServiceAccount that is named, or that runs a workload in a namespace whose group is. */
  grants: Grant[];
  /** Roles that name the kind and that nothing binds: what a deleted binding leaves behind. */
  unboundRoles: KubeObject[];
  trust?: Confidence;
}

/** Who may edit objects of a kind in a namespace. Kubernetes' own bindings are left out. */
export function writersOf(graph: Graph, resource: Resource, namespace: string | undefined): Writers {
  const { clusterRoles, roles: local, bindings, trust } = rbacOf(graph, namespace);
  return graph.memo(writersOf, `${kindKey(resource)} ${namespace}`, () => {
    const everywhere = graph.memo(editing, kindKey(resource), () => editing(clusterRoles, resource));
    const roles = [...everywhere, ...editing(local, resource)];
    const bound = roles.map((entry) => ({ ...entry, bindings: bindings.filter((it) => binds(it, entry.role)) }));
    const rights = bound.flatMap(({ bindings, ...right }) => bindings.map((binding) => ({ ...right, binding })));
    const grants = rights.flatMap((right) =>
      [...accountsOf(right.binding), ...membersOf(graph, right.binding)].map((account) => ({ ...right, account })),
    );
    // A binding that could not be read may well bind the role.
    const unboundRoles = bound
      .filter(({ explicit, bindings }) => trust && explicit && bindings.length === 0)
      .map(({ role }) => role);
    return { rights, grants, unboundRoles, trust };
  });
}

/** Whether a binding that could be read gives this account any rights, by its name or its namespace's group. */
export function hasBinding(graph: Graph, { namespace, name }: Ref): boolean {
  const { objects } = graph.listAll([builtin.roleBinding, builtin.clusterRoleBinding], { whole: true });
  return objects.some(
    (binding) =>
      accountsOf(binding).some((account) => hasSameName(account, { namespace, name })) ||
      bindsAccountsOf(binding, namespace),
  );
}

export function accountsOf(binding: KubeObject): Ref[] {
  return recordsAt(binding, 'subjects').flatMap((subject) => {
    const name = stringAt(subject, 'name') ?? '';
    const asUser = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(name);
    if (asUser) return [refTo(builtin.serviceAccount, asUser[2] ?? '', asUser[1])];
    const namespace = stringAt(subject, 'namespace') ?? binding.metadata.namespace;
    return subject.kind === 'ServiceAccount' ? [refTo(builtin.serviceAccount, name, namespace)] : [];
  });
}

/** The binding's Users and Groups, but for the Users that are ServiceAccounts. */
export function usersOf(binding: KubeObject): { kind: string; name: string }[] {
  return recordsAt(binding, 'subjects')
    .map((subject) => ({ kind: stringAt(subject, 'kind') ?? '', name: stringAt(subject, 'name') ?? '' }))
    .filter(({ kind, name }) => kind !== 'ServiceAccount' && !name.startsWith('system:serviceaccount:'));
}

export const ALL_ACCOUNTS = 'system:serviceaccounts';

/** Whether it names a group that has all the namespace's accounts. */
export function bindsAccountsOf(binding: KubeObject, namespace: string | undefined): boolean {
  return usersOf(binding).some(
    ({ name }) => namespaceOfGroup(name) === namespace || (name === ALL_ACCOUNTS && !hasStockRole(binding)),
  );
}

/** With such a role, a platform lets whole groups of accounts read something, and never take a finalizer off. */
export function hasStockRole(binding: KubeObject): boolean {
  return stringAt(binding, 'roleRef.name')?.startsWith('system:') === true;
}

/** The namespace whose ServiceAccounts make up this group. */
export function namespaceOfGroup(group: string): string | undefined {
  return /^system:serviceaccounts:(.+)$/.exec(group)?.[1];
}

function membersOf(graph: Graph, binding: KubeObject): Ref[] {
  const namespaces = usersOf(binding).flatMap(({ name }) => namespaceOfGroup(name) ?? []);
  const accounts = namespaces.flatMap((namespace) =>
    workloadsOf(graph)
      .objects.filter(({ metadata }) => metadata.namespace === namespace)
      .map(accountOf),
  );
  return uniqueBy(accounts, describeRef);
}

/** Whether the user or account is one that Kubernetes' own bindings name. */
export function isOfKubernetes(graph: Graph, subject: { kind: string; name: string; namespace?: string }): boolean {
  const keyOf = ({ kind, namespace = '', name }: Fields): string => `${kind} ${namespace} ${name}`;
  const own = graph.memo(isOfKubernetes, '', () => {
    const bindings = graph.list(builtin.clusterRoleBinding, { whole: true }).objects.filter(isBootstrapped);
    return new Set(bindings.flatMap((binding) => recordsAt(binding, 'subjects').map(keyOf)));
  });
  return subject.kind !== 'Group' && own.has(keyOf({ ...subject }));
}

/** People add subjects of their own to the binding `cluster-admin`, which comes with the cluster too. */
function isBootstrapped({ metadata: { name, labels } }: KubeObject): boolean {
  return Boolean(labels?.['kubernetes.io/bootstrapping']) && name.startsWith('system:');
}

/** `admin`, `edit` and their like gather the rules of every operator's kinds, and are for people and pipelines. */
export function isForUsers(role: KubeObject): boolean {
  const gathered = valuesAt(role, 'aggregationRule.clusterRoleSelectors.matchLabels').filter(isRecord);
  return [role.metadata.labels ?? {}, ...gathered]
    .flatMap((labels) => Object.keys(labels))
    .some((key) => /aggregate-to-(.*-)?(admin|edit|view)$/.test(key));
}

/** Whether the role lets its holder write the kind's status or finalizers, as those who only use a kind need not. */
export function letsReconcile(role: KubeObject, resource: Resource): boolean {
  return ['status', 'finalizers'].some((part) =>
    recordsAt(role, 'rules').some(
      (rule) => names(rule, resource) && allowsEditing(rule, { ...resource, plural: `${resource.plural}/${part}` }),
    ),
  );
}

/** Whether the account may write the status of some custom kind, and has no rule for a group above or below these domains. */
export function reconcilesOtherGroup(graph: Graph, account: Ref, domains: readonly string[]): boolean {
  const { clusterRoles, roles, bindings } = rbacOf(graph, account.namespace);
  const own = bindings.filter((binding) => accountsOf(binding).some((it) => describeRef(it) === describeRef(account)));
  const rules = [...clusterRoles, ...roles]
    .filter((role) => own.some((binding) => binds(binding, role)))
    .flatMap((role) => recordsAt(role, 'rules'));
  const reconciles = (rule: Fields): boolean =>
    stringsAt(rule, 'resources').some((it) => it.endsWith('/status')) &&
    stringsAt(rule, 'apiGroups').some((it) => it !== '*' && !isBuiltInGroup(it));
  const isNear = (group: string): boolean =>
    domains.some((domain) => `.${group}`.endsWith(`.${domain}`) || domain.endsWith(`.${group}`));
  return rules.some(reconciles) && !rules.some((rule) => stringsAt(rule, 'apiGroups').some(isNear));
}

/** Whether the role lists the kind itself, and not only its whole group. */
export function namesKind(role: KubeObject, { plural }: Resource): boolean {
  return recordsAt(role, 'rules').some((rule) => stringsAt(rule, 'resources').includes(plural));
}

interface Rbac {
  clusterRoles: KubeObject[];
  roles: KubeObject[];
  bindings: KubeObject[];
  trust?: Confidence;
}

function rbacOf(graph: Graph, namespace: string | undefined): Rbac {
  return graph.memo(rbacOf, namespace ?? '', () => {
    const none = { objects: [], trust: 'certain' as const };
    const clusterRoles = graph.list(builtin.clusterRole, { whole: true });
    const clusterBindings = graph.list(builtin.clusterRoleBinding, { whole: true });
    const roles = namespace ? graph.list(builtin.role, { namespace, whole: true }) : none;
    const bindings = namespace ? graph.list(builtin.roleBinding, { namespace, whole: true }) : none;
    return {
      clusterRoles: clusterRoles.objects,
      roles: roles.objects,
      bindings: [...clusterBindings.objects, ...bindings.objects].filter((binding) => !isBootstrapped(binding)),
      trust: jointTrust([clusterRoles, clusterBindings, roles, bindings]),
    };
  });
}

function editing(roles: KubeObject[], resource: Resource): Omit<Right, 'binding'>[] {
  return roles.flatMap((role) => {
    const rules = recordsAt(role, 'rules').filter((rule) => allowsEditing(rule, resource));
    const isGeneral = role.metadata.labels?.['kubernetes.io/bootstrapping'] !== undefined;
    const explicit = !isGeneral && rules.some((rule) => names(rule, resource));
    return rules.length > 0 ? [{ role, explicit }] : [];
  });
}

function names(rule: Fields, { group, plural }: Resource): boolean {
  return stringsAt(rule, 'apiGroups').includes(group) || stringsAt(rule, 'resources').includes(plural);
}

function allowsEditing(rule: Fields, { group, plural }: Resource): boolean {
  // A rule for some objects of the kind counts too.
  const forAll = { ...rule, resourceNames: [] };
  return ['update', 'patch'].some((verb) => allows(forAll, { verb, group, resource: plural }));
}

export function allows(rule: Fields, { verb, group, resource, name }: Permission): boolean {
  const has = (field: string, wanted?: string): boolean =>
    stringsAt(rule, field).some((it) => it === '*' || it === (wanted ?? it));
  const names = stringsAt(rule, 'resourceNames');
  const isNamed = names.length === 0 || (name !== undefined && names.includes(name));
  return isNamed && has('verbs', verb) && has('apiGroups', group) && has('resources', resource);
}

export function roleBoundBy(graph: Graph, binding: KubeObject): KubeObject | undefined {
  const kind = stringAt(binding, 'roleRef.kind') === 'Role' ? builtin.role : builtin.clusterRole;
  return graph.get(refTo(kind, stringAt(binding, 'roleRef.name') ?? '', binding.metadata.namespace), { whole: true });
}

function binds(binding: KubeObject, role: KubeObject): boolean {
  return stringAt(binding, 'roleRef.name') === role.metadata.name && stringAt(binding, 'roleRef.kind') === role.kind;
}
