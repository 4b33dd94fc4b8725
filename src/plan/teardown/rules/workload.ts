// What a workload runs with: its account, what its Pods mount, its settings, its rights, and the CRDs that it watches.

import { kindDefinedBy } from '../../../graph/contents.ts';
import type { Graph } from '../../../graph/graph.ts';
import { helmReleaseOf } from '../../../graph/identity.ts';
import { accountsOf, allows, isForUsers, type Permission, roleBoundBy } from '../../../graph/rbac.ts';
import { referencesOf } from '../../../graph/references.ts';
import { matchesSelector } from '../../../graph/selectors.ts';
import { isBinding } from '../../../graph/traits.ts';
import { accountOf } from '../../../graph/workloads.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { getOrCreate } from '../../../model/collections.ts';
import { type Fields, recordsAt, stringsAt } from '../../../model/fields.ts';
import type { KubeObject } from '../../../model/object.ts';
import { nameKey } from '../../../model/ref.ts';
import { mentions } from '../../../secrets/mentions.ts';
import { membersNamed, type Scope } from '../scope.ts';

interface Right {
  /** The binding, its role and, where that aggregates others, one of those. */
  through: KubeObject[];
  /** Left out: everywhere. */
  namespace?: string;
  rules: Fields[];
}

/** With these a controller guards its metrics, and tells what it did. It works without them. */
const DISPENSABLE = ['tokenreviews', 'subjectaccessreviews', 'events'];

/** The members without which the workload cannot work. `group` is that of a kind which it is known to serve. */
export function deletedPartsOf(graph: Graph, scope: Scope, workload: KubeObject, group?: string): KubeObject[] {
  const mounted = referencesOf(graph, workload).flatMap(({ to, optional }) => (optional ? [] : to));
  return [
    ...(scope.members.has(workload.metadata.uid) ? [workload] : []),
    ...membersNamed(graph, scope, [accountOf(workload), ...mounted]),
    // Another that it names may be one that it makes itself, or one that is being rotated.
    ...deletedSettingsOf(graph, scope, workload, (it) => isOfSameRelease(it, workload)),
    ...deletedRights(graph, scope, workload, group),
  ];
}

/** The ConfigMaps and Secrets among the members that its arguments, its environment or its roles name. */
export function deletedSettingsOf(
  graph: Graph,
  scope: Scope,
  workload: KubeObject,
  isCandidate: (setting: KubeObject) => boolean,
): KubeObject[] {
  const mayReadByName = (setting: KubeObject): boolean => {
    const { namespace: home, name } = setting.metadata;
    const { plural: resource } = isKind(setting, builtin.secret) ? builtin.secret : builtin.configMap;
    return rightsOf(graph, workload, [home])
      .flatMap(({ rules }) => rules.filter((rule) => stringsAt(rule, 'resourceNames').includes(name)))
      .some((rule) => ['get', 'watch'].some((verb) => allows(rule, { verb, group: '', resource, name })));
  };
  return notableIn(scope).settings.filter((it) => isCandidate(it) && (mentions(workload, it) || mayReadByName(it)));
}

/** The CRDs among the members whose kinds it may watch. An informer on a missing kind keeps a controller from starting. */
export function deletedDefinitionsOf(graph: Graph, scope: Scope, workload: KubeObject): KubeObject[] {
  return notableIn(scope).definitions.filter((crd) => {
    const kind = kindDefinedBy(graph, crd);
    const rights = rightsOf(graph, workload, [workload.metadata.namespace]);
    const watch = kind && { verb: 'watch', group: kind.group, resource: kind.plural };
    return watch && rights.some(({ rules }) => rules.some((rule) => allows(rule, watch)));
  });
}

/** `admin`, `edit` and `view` gather a role of every operator's, and nobody depends on any one of those. */
export function gathers(role: KubeObject, source: KubeObject): boolean {
  const selectors = recordsAt(role, 'aggregationRule.clusterRoleSelectors');
  return role !== source && selectors.some((it) => matchesSelector(source.metadata.labels, it)) && !isForUsers(role);
}

export function isOfSameRelease(one: KubeObject, other: KubeObject): boolean {
  return helmReleaseOf(one) !== undefined && helmReleaseOf(one) === helmReleaseOf(other);
}

/**
 * Rights in other namespaces come and go with the tenants, so only those count that hold everywhere, at home, or in
 * kube-system, where some keep their Lease. A right that another binding gives too is not lost.
 */
function deletedRights(graph: Graph, scope: Scope, workload: KubeObject, group?: string): KubeObject[] {
  const { rbacIn } = notableIn(scope);
  const homes = [workload.metadata.namespace, 'kube-system'].filter((it) => rbacIn.has(it) || rbacIn.has(undefined));
  if (homes.length === 0) return [];
  const isDeleted = ({ metadata }: KubeObject): boolean => scope.members.has(metadata.uid);
  const rights = rightsOf(graph, workload, homes);
  const kept = rights.filter(({ through }) => !through.some(isDeleted));
  const isLost = (permission: Permission, where?: string): boolean =>
    !kept.some(({ namespace = where, rules }) => namespace === where && rules.some((it) => allows(it, permission)));
  // Plug-ins add roles to the one that their host aggregates, and take them away again.
  const isPlugIn = ({ through: [, , source], rules }: Right): boolean =>
    source !== undefined &&
    !isOfSameRelease(source, workload) &&
    !rules.flatMap(permissionsIn).some((it) => it.group === group || it.resource === 'leases');
  return rights.flatMap((right) => {
    const deleted = right.through.slice(0, isPlugIn(right) ? 2 : 3).filter(isDeleted);
    const matters = (it: Permission): boolean => !DISPENSABLE.includes(it.resource) && isLost(it, right.namespace);
    return deleted.length > 0 && right.rules.flatMap(permissionsIn).some(matters) ? deleted : [];
  });
}

function rightsOf(graph: Graph, workload: KubeObject, namespaces: readonly (string | undefined)[]): Right[] {
  const account = nameKey(accountOf(workload));
  return graph.memo(rightsOf, `${account} ${namespaces}`, () => {
    const clusterRoles = graph.list(builtin.clusterRole, { whole: true }).objects;
    const bindings = [
      graph.list(builtin.clusterRoleBinding, { whole: true }),
      ...[...new Set(namespaces)].map((namespace) => graph.list(builtin.roleBinding, { namespace, whole: true })),
    ].flatMap(({ objects }) => objects.filter((binding) => accountsOf(binding).map(nameKey).includes(account)));
    return bindings.flatMap((binding): Right[] => {
      const { namespace } = binding.metadata;
      const role = roleBoundBy(graph, binding);
      if (!role) return [];
      const sources = clusterRoles.filter((source) => gathers(role, source));
      const routes = sources.length > 0 ? sources.map((source) => [binding, role, source]) : [[binding, role]];
      return routes.map((through) => ({ through, namespace, rules: recordsAt(through.at(-1), 'rules') }));
    });
  });
}

function permissionsIn(rule: Fields): Permission[] {
  const names = stringsAt(rule, 'resourceNames');
  return stringsAt(rule, 'verbs').flatMap((verb) =>
    stringsAt(rule, 'apiGroups').flatMap((group) =>
      stringsAt(rule, 'resources').flatMap((resource) =>
        (names.length > 0 ? names : [undefined]).map((name) => ({ verb, group, resource, name })),
      ),
    ),
  );
}

interface Notable {
  definitions: KubeObject[];
  settings: KubeObject[];
  /** The namespaces of the roles and bindings, with `undefined` for the cluster's. */
  rbacIn: Set<string | undefined>;
}

const notable = new WeakMap<Scope, Notable>();

/** Most scopes hold none of these, and then cost no read. */
function notableIn(scope: Scope): Notable {
  return getOrCreate(notable, scope, () => {
    const rbac = scope.objects.filter((it) => isBinding(it) || isKind(it, builtin.role, builtin.clusterRole));
    return {
      definitions: scope.objects.filter((it) => isKind(it, builtin.crd)),
      settings: scope.objects.filter((it) => isKind(it, builtin.configMap, builtin.secret)),
      rbacIn: new Set(rbac.map(({ metadata }) => metadata.namespace)),
    };
  });
}
