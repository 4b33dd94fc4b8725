import { builtin } from '../model/builtins.ts';
import { compareText } from '../model/collections.ts';
import { PARENT_LABEL } from '../model/conventions.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { mayBeNamedInAnnotations } from '../model/reference-fields.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import { everything } from './contents.ts';
import type { Graph } from './graph.ts';
import { accountsOf, bindsAccountsOf, namesKind, writersOf } from './rbac.ts';
import { mayRefer } from './referrers.ts';
import { hasCleanup, isCustom } from './traits.ts';

export interface Surroundings {
  objects: readonly KubeObject[];
  /** The kinds that were asked for across the cluster. */
  everywhere: readonly Resource[];
}

/** With more namespaces than this, one list of the whole cluster is cheaper than one for each. */
const FEW = 8;
const NOTHING: Surroundings = { objects: [], everywhere: [] };
const BINDINGS = [builtin.roleBinding, builtin.clusterRoleBinding];
/** Kubernetes' own kinds that can name an object in another namespace, or whose controllers are told of one in annotations. */
const REFER_ABROAD = [
  ...[builtin.claim, builtin.roleBinding, builtin.service].map(kindKey),
  'Ingress.networking.k8s.io',
];

/**
 * All that the deletion of these objects can take along or strand. An owner is in its dependent's namespace, so of
 * other namespaces only three things matter: labelled children, referrers, and what a controller here may serve.
 */
export function surroundingsOf(graph: Graph, objects: readonly KubeObject[]): Surroundings {
  if (objects.length === 0) return NOTHING;
  const homes = [...new Set(objects.map(({ metadata }) => metadata.namespace ?? ''))].sort(compareText);
  if (homes.includes('') || homes.length > FEW || reachesAbroad(graph, homes))
    return graph.memo(surroundingsOf, '*', () => ({ ...everything(graph), everywhere: graph.kinds.stored }));
  // To select by a label, the server goes through every object of the kind.
  const hasParents = objects.some((object) => mayBeNamedInLabels(graph, object));
  const isNameable = objects.some((object) => mayBeNamedInAnnotations(groupKindOf(object)));
  return graph.memo(surroundingsOf, `${hasParents} ${isNameable} ${homes}`, () => {
    const everywhere = graph.kinds.stored.filter(
      (resource) => mayMatterAbroad(graph, resource) || (isNameable && mayHaveCleanups(graph, resource)),
    );
    const found = [
      ...everywhere.flatMap((resource) => graph.list(resource).objects),
      ...homes.flatMap((namespace) => everything(graph, namespace).objects),
      ...labelledChildren(
        graph,
        graph.kinds.stored.filter((resource) => hasParents && !everywhere.includes(resource)),
      ),
    ];
    return { objects: [...new Set(found)], everywhere };
  });
}

/** The objects that name a parent in a label, which may be in any namespace. */
export function labelledChildren(graph: Graph, kinds: readonly Resource[] = graph.kinds.stored): KubeObject[] {
  const { children } = graph.catalogue;
  return kinds.flatMap((resource) => {
    const declared = children.filter(({ parent, child }) => child === kindKey(resource) && graph.kinds.get(parent));
    const labels = new Set([PARENT_LABEL, ...declared.map(({ nameLabel }) => nameLabel)]);
    return [...labels].flatMap((labelSelector) => graph.list(resource, { hint: { labelSelector } }).objects);
  });
}

/**
 * The runtime gives a parent its finalizer before any child, but someone may have stripped it from a custom object, or
 * from one that still bears the runtime's marks.
 */
function mayBeNamedInLabels(graph: Graph, object: KubeObject): boolean {
  const kind = groupKindOf(object);
  const isDeclared = graph.catalogue.children.some(({ parent }) => parent === kind);
  const isMarked = Object.keys(object.metadata.annotations ?? {}).some((key) => key.startsWith('unmoor.dev/'));
  return isDeclared || isMarked || isCustom(object) || hasCleanup(graph, object);
}

function mayMatterAbroad(graph: Graph, resource: Resource): boolean {
  const kind = kindKey(resource);
  const refers = REFER_ABROAD.includes(kind) || graph.catalogue.references.some(({ from }) => from === kind);
  return refers || !resource.namespaced || !isBuiltInGroup(resource.group);
}

/** An annotation on any kind can name what a cleanup needs, but only a controller that may edit the kind has a cleanup. */
function mayHaveCleanups(graph: Graph, resource: Resource): boolean {
  if (!mayRefer(resource)) return false;
  return writersOf(graph, resource, undefined).rights.some(
    ({ role, explicit }) => explicit && namesKind(role, resource),
  );
}

/** An account of these namespaces has rights outside them, or the bindings that would show that cannot be read. */
function reachesAbroad(graph: Graph, homes: readonly string[]): boolean {
  const bindings = BINDINGS.flatMap((resource) => graph.list(resource, { whole: true }).objects);
  const isUnknown = [...graph.failures].some(({ read }) =>
    BINDINGS.some((it) => read.op === 'list' && read.kind === kindKey(it)),
  );
  const servesHome = (binding: KubeObject): boolean =>
    accountsOf(binding).some(({ namespace = '' }) => homes.includes(namespace)) ||
    homes.some((home) => bindsAccountsOf(binding, home));
  const isAbroad = (binding: KubeObject): boolean => !homes.includes(binding.metadata.namespace ?? '');
  return isUnknown || bindings.filter(isAbroad).some(servesHome);
}
