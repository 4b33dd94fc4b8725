import { finalizerEntry } from '../catalogue/lookup.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isHold } from '../model/conventions.ts';
import { finalizersOf, type KubeObject, ownersOf } from '../model/object.ts';
import { groupKindOf, groupOf } from '../model/ref.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';

const { deployment, statefulSet, daemonSet, replicaSet, job, cronJob, pod } = builtin;
const WORKLOADS = [deployment, statefulSet, daemonSet, replicaSet, job, cronJob, pod];
const RIGHTS = [
  builtin.serviceAccount,
  builtin.role,
  builtin.roleBinding,
  builtin.clusterRole,
  builtin.clusterRoleBinding,
];
const EXTENSIONS = [builtin.validatingWebhook, builtin.mutatingWebhook, builtin.apiService];

/** The finalizers that wait for a controller other than Kubernetes' own. */
export function cleanupsOf(graph: Graph, object: KubeObject): string[] {
  const kind = groupKindOf(object);
  return [...new Set(finalizersOf(object))].filter((finalizer) =>
    graph.memo(
      cleanupsOf,
      `${kind} ${finalizer}`,
      () => !isHold(finalizer) && !finalizerEntry(graph.catalogue, finalizer, kind)?.controller.builtIn,
    ),
  );
}

export function hasCleanup(graph: Graph, object: KubeObject): boolean {
  return cleanupsOf(graph, object).length > 0;
}

export function isContainer(object: KubeObject): boolean {
  return isKind(object, builtin.namespace) || isKind(object, builtin.crd);
}

export function isCustom(object: KubeObject): boolean {
  return !isBuiltInGroup(groupOf(object.apiVersion));
}

export function isWorkload(object: KubeObject): boolean {
  return WORKLOADS.some((resource) => isKind(object, resource));
}

/** It could be a controller, or what one runs with. A Pod or ReplicaSet with an owner is only that owner's copy. */
export function mayServeOthers(object: KubeObject): boolean {
  const isCopy = (isKind(object, pod) || isKind(object, replicaSet)) && ownersOf(object).length > 0;
  return (isWorkload(object) && !isCopy) || RIGHTS.some((resource) => isKind(object, resource));
}

/** It makes the API server call out to a backend. */
export function isExtension(object: KubeObject): boolean {
  return EXTENSIONS.some((resource) => isKind(object, resource));
}
