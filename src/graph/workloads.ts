import { builtin, isKind } from '../model/builtins.ts';
import { compareText } from '../model/collections.ts';
import { type Fields, hasCondition, isRecord, recordsAt, stringAt, valueAt } from '../model/fields.ts';
import { controllerOf, type KubeObject } from '../model/object.ts';
import { type Ref, refTo } from '../model/ref.ts';
import { isWatchSetting, namespacesIn } from '../model/watched-namespaces.ts';
import type { Graph, Listing } from './graph.ts';
import { matchesSelector, selectorFor } from './selectors.ts';

/** Every Deployment, StatefulSet and DaemonSet, whole. */
export function workloadsOf(graph: Graph): Listing {
  const kinds = [builtin.deployment, builtin.statefulSet, builtin.daemonSet];
  return graph.memo(workloadsOf, '', () => graph.listAll(kinds, { whole: true }));
}

/** A bare Pod counts as a workload of its own. */
function templateOf(workload: KubeObject): unknown {
  if (isKind(workload, builtin.pod)) return workload;
  return valueAt(workload, isKind(workload, builtin.cronJob) ? 'spec.jobTemplate.spec.template' : 'spec.template');
}

export function podSpecOf(workload: KubeObject): unknown {
  return valueAt(templateOf(workload), 'spec');
}

export function podLabelsOf(workload: KubeObject): Record<string, string> {
  const labels = valueAt(templateOf(workload), 'metadata.labels');
  return isRecord(labels) ? (labels as Record<string, string>) : (workload.metadata.labels ?? {});
}

export function accountOf(workload: KubeObject): Ref {
  const name = stringAt(podSpecOf(workload), 'serviceAccountName') ?? 'default';
  return refTo(builtin.serviceAccount, name, workload.metadata.namespace);
}

/** Whether it is told to serve some namespaces only, and this is none of them. Some serve their own besides. */
export function watchesOtherThan(workload: KubeObject, namespace: string): boolean {
  if (namespace === workload.metadata.namespace) return false;
  const containers = recordsAt(podSpecOf(workload), 'containers');
  // A sidecar may have a setting of its own.
  const isMain = ({ name }: Fields): boolean =>
    containers.length === 1 || name === workload.metadata.name || /(manager|operator|controller)$/.test(String(name));
  const watched = containers.filter(isMain).map((container) => {
    const setting = recordsAt(container, 'env').find(isWatchSetting);
    return setting && namespacesIn(setting, workload.metadata.namespace ?? '');
  });
  return watched.length > 0 && watched.every((names) => names !== undefined && !names.includes(namespace));
}

export function podsOf(graph: Graph, workload: KubeObject): Listing {
  if (isKind(workload, builtin.pod)) return { objects: [workload], trust: 'certain' };
  const selector = valueAt(workload, 'spec.selector');
  const hint = { labelSelector: selectorFor(valueAt(selector, 'matchLabels')) };
  const { objects, trust } = graph.list(builtin.pod, { namespace: workload.metadata.namespace, whole: true, hint });
  const pods = objects.filter((pod) => matchesSelector(pod.metadata.labels, selector) && mayOwn(workload, pod));
  return { objects: pods.sort((a, b) => compareText(a.metadata.name, b.metadata.name)), trust };
}

/** Selectors overlap: a Deployment's may match the Pods of the DaemonSet beside it. */
function mayOwn({ kind, metadata: { name } }: KubeObject, pod: KubeObject): boolean {
  const owner = controllerOf(pod);
  if (!owner) return true;
  if (kind === 'Deployment') return owner.kind === 'ReplicaSet' && owner.name.replace(/-[^-]+$/, '') === name;
  return owner.kind === kind && owner.name === name;
}

export function isReady(podOrNode: KubeObject): boolean {
  return hasCondition(podOrNode, 'Ready');
}

export function isFinished(pod: KubeObject): boolean {
  return ['Succeeded', 'Failed'].includes(stringAt(pod, 'status.phase') ?? '');
}

export function containerStatusesOf(pod: KubeObject): Fields[] {
  return [...recordsAt(pod, 'status.initContainerStatuses'), ...recordsAt(pod, 'status.containerStatuses')];
}
