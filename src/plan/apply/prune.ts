// What `apply --prune` selects, by kubectl's rules, and what it may not take.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { Graph } from '../../graph/graph.ts';
import { follow } from '../../impact/follow.ts';
import { isData, type Loss } from '../../impact/losses.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { isTerminating, type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { nameKeyOf } from '../../model/ref.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import type { Step } from '../../model/step.ts';
import { type KindIndex, kindKey } from '../../snapshot/kinds.ts';
import type { Kept } from '../teardown/teardown.ts';
import { refusalsFor } from '../would-destroy.ts';
import type { ApplyItem } from './decision.ts';
import { managedFieldsOf } from './fields/ownership.ts';

export interface PrunedList {
  resource: Resource;
  namespace?: string;
}

/** kubectl's. It holds the two cluster-scoped kinds even when a namespace is given. */
const DEFAULT_ALLOWLIST = [
  'core/v1/ConfigMap',
  'core/v1/Endpoints',
  'core/v1/PersistentVolumeClaim',
  'core/v1/Pod',
  'core/v1/ReplicationController',
  'core/v1/Secret',
  'core/v1/Service',
  'batch/v1/Job',
  'batch/v1/CronJob',
  'networking.k8s.io/v1/Ingress',
  'apps/v1/DaemonSet',
  'apps/v1/Deployment',
  'apps/v1/ReplicaSet',
  'apps/v1/StatefulSet',
  'core/v1/Namespace',
  'core/v1/PersistentVolume',
];

/** Each allowed kind, in the namespace that was asked for and in those of the set's objects. */
export function listsToPrune(
  kinds: KindIndex,
  set: readonly ApplyItem[],
  { pruneAllowlist = [], namespace }: { pruneAllowlist?: readonly string[]; namespace?: string },
): PrunedList[] {
  const visited = new Set([namespace, ...set.map(({ manifest }) => manifest.metadata.namespace)].filter(Boolean));
  const allowed = (pruneAllowlist.length > 0 ? pruneAllowlist : DEFAULT_ALLOWLIST).map((it) => allowedKind(kinds, it));
  return uniqueBy(allowed, kindKey).flatMap((resource) =>
    resource.namespaced ? [...visited].map((name) => ({ resource, namespace: name })) : [{ resource }],
  );
}

function allowedKind(kinds: KindIndex, entry: string): Resource {
  const [group = '', version = '', kind, ...rest] = entry.split('/');
  if (!kind || rest.length > 0)
    throw new UsageError(`--prune-allowlist takes GROUP/VERSION/KIND, such as core/v1/ConfigMap, and not "${entry}"`);
  const resource = kinds.get(kindKey({ kind, group: group === 'core' ? '' : group }));
  if (!resource || (version && !resource.versions.includes(version)))
    throw new UsageError(`cannot prune ${entry}: the cluster does not serve it`);
  return resource;
}

/**
 * kubectl prunes only what an apply made, and knows that by its annotation. A server-side apply leaves no annotation,
 * so our own objects are known by their field manager.
 */
export function wasApplied(object: KubeObject, fieldManager: string): boolean {
  return (
    object.metadata.annotations?.[LAST_APPLIED] !== undefined ||
    managedFieldsOf(object).some((it) => it.manager === fieldManager && it.operation === 'Apply' && !it.subresource)
  );
}

export function outsideSet(objects: readonly KubeObject[], set: readonly ApplyItem[]): KubeObject[] {
  // Two kinds can serve one object, so the name alone is not enough.
  const inSet = new Set(set.flatMap(({ manifest, live }) => [nameKeyOf(manifest), live?.metadata.uid]));
  return objects.filter((object) => !inSet.has(nameKeyOf(object)) && !inSet.has(object.metadata.uid));
}

/** kubectl would apply these and then delete them, with their namespace, definition or owner. */
export function neededBySet(set: readonly ApplyItem[], pruned: readonly KubeObject[]): Kept[] {
  const namespaces = new Set(set.map(({ manifest }) => manifest.metadata.namespace));
  const definitions = new Set(set.map(({ resource }) => resource && resourceName(resource)));
  const holdsSet = (object: KubeObject): boolean =>
    (isKind(object, builtin.namespace) && namespaces.has(object.metadata.name)) ||
    (isKind(object, builtin.crd) && definitions.has(object.metadata.name));
  return [
    ...pruned.filter(holdsSet).map((object) => ({ object, reason: 'it holds objects that are being applied' })),
    ...set.flatMap(({ stored, live }) => stored ?? live ?? []).map((object) => ({ object, reason: 'it is applied' })),
  ];
}

/** Nobody named what is pruned, so its data is among what an apply would lose. */
export function dataLostTo(graph: Graph, steps: readonly Step[]): Diagnosis[] {
  const cascade = follow(graph, steps);
  const losses = [...cascade.removals.values()]
    .filter(({ object }) => isData(graph, object) && !isTerminating(object))
    .map(({ object }): Loss => ({ type: 'applied', object }));
  return refusalsFor(cascade, losses, false);
}
