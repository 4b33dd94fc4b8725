import { builtin, isKind } from '../model/builtins.ts';
import { isHold } from '../model/conventions.ts';
import { hasCondition, stringAt, valueAt } from '../model/fields.ts';
import { finalizersOf, type KubeObject, type Manifest, ownersOf } from '../model/object.ts';
import { groupOf } from '../model/ref.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';

const { deployment, statefulSet, daemonSet, replicaSet, job, cronJob, pod } = builtin;
const WORKLOADS = [deployment, statefulSet, daemonSet, replicaSet, job, cronJob, pod];
const RIGHTS = [builtin.serviceAccount, builtin.role, builtin.clusterRole];
const EXTENSIONS = [builtin.validatingWebhook, builtin.mutatingWebhook, builtin.apiService];

/** The finalizers that wait for a controller other than Kubernetes' own. */
export function cleanupsOf(graph: Graph, object: KubeObject): string[] {
  return finalizersOf(object).filter(
    (it, index, all) => all.indexOf(it) === index && !isHold(it) && !graph.entryFor(object, it)?.controller.builtIn,
  );
}

export function hasCleanup(graph: Graph, object: KubeObject): boolean {
  return cleanupsOf(graph, object).length > 0;
}

export function isContainer(object: Manifest): boolean {
  return isKind(object, builtin.namespace, builtin.crd);
}

export function isCustom({ apiVersion = '' }: { apiVersion?: string }): boolean {
  return !isBuiltInGroup(groupOf(apiVersion));
}

/** Kubernetes keeps one in every namespace. */
export function isInEveryNamespace(object: KubeObject): boolean {
  const { name } = object.metadata;
  if (isKind(object, builtin.serviceAccount)) return name === 'default';
  return isKind(object, builtin.configMap) && name === 'kube-root-ca.crt';
}

export function isWorkload(object: KubeObject): boolean {
  return isKind(object, ...WORKLOADS);
}

/** It could be a controller, or what one runs with. A Pod or ReplicaSet with an owner is only that owner's copy. */
export function mayServeOthers(object: KubeObject): boolean {
  const isCopy = isKind(object, pod, replicaSet) && ownersOf(object).length > 0;
  return (isWorkload(object) && !isCopy) || isKind(object, ...RIGHTS) || isBinding(object);
}

/** It makes the API server call out to a backend. */
export function isExtension(object: KubeObject): boolean {
  return isKind(object, ...EXTENSIONS);
}

export function isBinding(object: Manifest): boolean {
  return isKind(object, builtin.roleBinding, builtin.clusterRoleBinding);
}

/** Whether its own status says that it runs or is ready. */
export function isWorking(object: KubeObject): boolean {
  return (
    hasCondition(object, 'Ready', 'Available') ||
    ['phase', 'state'].some((key) => /^(running|ready|available|healthy)$/i.test(stringAt(object.status, key) ?? '')) ||
    ['ready', 'readyToUse'].some((key) => valueAt(object.status, key) === true)
  );
}
