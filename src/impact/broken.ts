import { isCondemned } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { liveOwnersOf } from '../graph/owners.ts';
import { referencesOf } from '../graph/references.ts';
import { type Referrer, referrerIndex } from '../graph/referrers.ts';
import { hasLabels } from '../graph/selectors.ts';
import { isContainer, isWorkload } from '../graph/traits.ts';
import { isFinished, podLabelsOf } from '../graph/workloads.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy, reachableFrom, uniqueBy } from '../model/collections.ts';
import { isRecord, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { nameKey, nameKeyOf, refOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Cascade } from './cascade.ts';

/** An object that stays, and loses something that it uses. */
export interface Breakage {
  object: KubeObject;
  loses: KubeObject;
  how: 'refers' | 'selected' | 'scheduled';
}

/** With more namespaces than this, one list of the whole cluster is cheaper than one for each. */
const FEW = 8;

export function breakagesOf(cascade: Cascade): Breakage[] {
  const { graph, edits } = cascade;
  const removals = [...cascade.removals.values()];
  const lost = removals
    .filter(({ object, via }) => via !== 'container' && !isCondemned(graph, object) && !edits.isRecreated(object))
    .map(({ object }) => object);
  const emptied = new Set(lost.filter((it) => isKind(it, builtin.namespace)).map(({ metadata }) => metadata.name));
  const byNamespace = groupBy(
    lost.filter(({ metadata }) => !emptied.has(metadata.namespace ?? '')),
    ({ metadata }) => metadata.namespace,
  );
  const found = [...byNamespace].flatMap(([namespace, objects]) => {
    const scope = byNamespace.size > FEW ? undefined : namespace;
    return objects.flatMap((object) => [...referrersOf(cascade, object, scope), ...selectedBy(graph, object)]);
  });
  const evicted = removals.flatMap(({ object, via, from }): Breakage[] =>
    via === 'node' && from && !isSpent(graph.whole(object) ?? object)
      ? [{ object: topOwnerOf(graph, object), loses: from.object, how: 'scheduled' }]
      : [],
  );
  const staying = [...found, ...evicted].filter(({ object }) => !cascade.takes(object) && !isCondemned(graph, object));
  return uniqueBy(staying, ({ object, loses }) => `${nameKeyOf(object)} ${loses.metadata.uid}`);
}

function referrersOf(cascade: Cascade, loses: KubeObject, scope: string | undefined): Breakage[] {
  const { graph } = cascade;
  // Nothing runs on these, and their users would have to be sought in the whole cluster.
  if (isContainer(loses) || isKind(loses, builtin.volume, builtin.pod)) return [];
  const mayRefer = (it: Resource): boolean => (it.namespaced || !scope) && kindKey(it) !== kindKey(builtin.crd);
  const index = graph.memo(referrersOf, scope ?? '', () =>
    referrerIndex(graph, scope, graph.kinds.stored.filter(mayRefer)),
  );
  const applied = graph.memo(cascade, 'applied', () => appliedReferrers(cascade));
  return [
    ...index.of(refOf(loses)).filter(({ object }) => !cascade.edits.resultOf(object)),
    ...(applied.get(nameKeyOf(loses)) ?? []),
  ]
    .filter(({ object, reference }) => !reference.optional && !reference.path.startsWith('status.') && !isSpent(object))
    .filter(({ object }) => !cascade.takes(object))
    .map(({ object }) => ({ object: topOwnerOf(graph, object), loses, how: 'refers' }));
}

/** By the name that they refer to: the objects of an apply, as they will be. */
function appliedReferrers({ graph, edits }: Cascade): Map<string, Referrer[]> {
  const referrers = edits.triggers.flatMap((trigger) => {
    if (trigger.action !== 'apply' && !('result' in trigger)) return [];
    const object = trigger.object as KubeObject;
    const result = 'result' in trigger ? (trigger.result as KubeObject) : object;
    return referencesOf(graph, result).map((reference) => ({ object, reference }));
  });
  return groupBy(referrers, ({ reference }) => nameKey(reference.to));
}

function selectedBy(graph: Graph, loses: KubeObject): Breakage[] {
  const selector = isKind(loses, builtin.service) ? valueAt(graph.whole(loses), 'spec.selector') : undefined;
  if (!isRecord(selector) || Object.keys(selector).length === 0) return [];
  const kinds = [builtin.deployment, builtin.statefulSet, builtin.daemonSet, builtin.pod];
  const { objects } = graph.listAll(kinds, { namespace: loses.metadata.namespace, whole: true });
  return objects
    .filter((workload) => hasLabels(podLabelsOf(workload), selector) && !isSpent(workload))
    .map((workload) => ({ object: topOwnerOf(graph, workload), loses, how: 'selected' }));
}

/** It has run its course, or is an earlier rollout. */
function isSpent(object: KubeObject): boolean {
  if (isKind(object, builtin.pod)) return isFinished(object);
  if (isKind(object, builtin.replicaSet)) return valueAt(object, 'spec.replicas') === 0;
  return isKind(object, builtin.job) && valueAt(object, 'status.completionTime') !== undefined;
}

/** A Deployment speaks for its ReplicaSets and Pods. */
function topOwnerOf(graph: Graph, object: KubeObject): KubeObject {
  const ownersAbove = (member: KubeObject): KubeObject[] =>
    isWorkload(member) ? liveOwnersOf(graph, member).slice(0, 1).filter(isWorkload) : [];
  const line = reachableFrom([object], ownersAbove);
  return [...line].at(-1) ?? object;
}
