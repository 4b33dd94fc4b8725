// Turns an object as the server stored it into one that the server will accept as new, and its controllers will keep.

import { hasEnded } from '../graph/runnable.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { CLEANUP_ANNOTATION } from '../model/conventions.ts';
import { toJson } from '../model/exact-json.ts';
import { type Fields, isRecord, recordsAt, valueAt } from '../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject, type Manifest, type OwnerReference } from '../model/object.ts';
import { groupOf } from '../model/ref.ts';

/** A DELETE adds these, and they would decide how the next deletion goes. Before a deletion they are the object's own. */
const DELETION_FINALIZERS = ['foregroundDeletion', 'orphan', 'customresourcecleanup.apiextensions.k8s.io'];
const JOB_UID_LABELS = ['controller-uid', 'batch.kubernetes.io/controller-uid'];

/** The field manager of an object from its re-creation until its status and its old managers are back. */
export const REVIVING_MANAGER = 'unmoor-restore';

export function isHalfRevived(live: KubeObject): boolean {
  return live.metadata.managedFields?.some(({ manager }) => manager === REVIVING_MANAGER) ?? false;
}

/** The manifest that brings an object back, with these owners in place of the ones that it had. */
export function revive(saved: KubeObject, ownerReferences: OwnerReference[]): Manifest {
  const { name, namespace, generateName, labels, annotations } = saved.metadata;
  const finalizers = finalizersOf(saved).filter((it) => !(isTerminating(saved) && DELETION_FINALIZERS.includes(it)));
  const manifest: Manifest = toJson({
    ...saved,
    metadata: { name, namespace, generateName, labels, annotations, finalizers, ownerReferences },
    // For a custom kind with no status subresource. The others ignore it.
    status: statusToRestore(saved),
  });

  // It tells of the cleanup of the old object.
  drop(manifest.metadata.annotations, CLEANUP_ANNOTATION);
  if (isKind(saved, builtin.job)) reviveJob(manifest, saved);
  if (isKind(saved, builtin.pod)) revivePod(manifest, saved);
  if (isKind(saved, builtin.volume)) {
    // A volume that names a claim's old UID counts as released, and may be wiped.
    drop(valueAt(manifest, 'spec.claimRef'), 'uid', 'resourceVersion');
  }
  if (isKind(saved, builtin.claim)) {
    // With these, a claim whose volume does not point back is marked Lost instead of waiting to be bound.
    drop(manifest.metadata.annotations, 'pv.kubernetes.io/bind-completed', 'pv.kubernetes.io/bound-by-controller');
  }
  if (isTokenSecret(saved)) {
    // The token controller deletes a Secret that names an old UID, and the old token died with the old Secret's account.
    drop(manifest.metadata.annotations, 'kubernetes.io/service-account.uid');
    drop(manifest.data, 'token');
  }
  return manifest;
}

/** A Service's manifest without the addresses and ports that the server allots, for when another has taken them. */
export function withoutAllocations(service: Manifest): Manifest {
  const manifest = toJson(service);
  if (valueAt(manifest, 'spec.clusterIP') !== 'None') drop(manifest.spec, 'clusterIP', 'clusterIPs');
  drop(manifest.spec, 'healthCheckNodePort');
  for (const port of recordsAt(manifest, 'spec.ports')) drop(port, 'nodePort');
  return manifest;
}

/**
 * An operator may keep in a status what it cannot work out again, such as the ID of a cloud resource.
 * The status of a built-in kind describes the old object, and its controller writes a new one.
 */
export function statusToRestore(saved: KubeObject): Fields | undefined {
  const isBuiltIn = !groupOf(saved.apiVersion).includes('.') || isKind(saved, ...Object.values(builtin));
  if (isBuiltIn || !isRecord(saved.status)) return undefined;

  // Generations start again at 1. A higher observedGeneration would make later edits look as if they had been seen.
  const status = toJson(saved.status);
  for (const holder of [status, ...recordsAt(status, 'conditions')]) {
    if (typeof holder.observedGeneration !== 'number' || holder.observedGeneration <= 1) continue;
    holder.observedGeneration = holder.observedGeneration === saved.metadata.generation ? 1 : 0;
  }
  return status;
}

export function isFinishedJob(object: KubeObject): boolean {
  return isKind(object, builtin.job) && hasEnded(object);
}

export function isTokenSecret(object: KubeObject): boolean {
  return isKind(object, builtin.secret) && object.type === 'kubernetes.io/service-account-token';
}

function reviveJob(manifest: Manifest, saved: KubeObject): void {
  if (!isRecord(manifest.spec)) return;
  if (isFinishedJob(saved)) manifest.spec.suspend = true;
  if (manifest.spec.manualSelector === true) return;
  drop(manifest.spec, 'selector');
  drop(manifest.metadata.labels, ...JOB_UID_LABELS);
  drop(valueAt(manifest, 'spec.template.metadata.labels'), ...JOB_UID_LABELS);
}

function revivePod(manifest: Manifest, saved: KubeObject): void {
  drop(manifest.spec, 'ephemeralContainers', 'priority');
  // No manager owns a node that the scheduler chose.
  const pinned = saved.metadata.managedFields?.some(({ fieldsV1 }) => valueAt(fieldsV1, 'f:spec.f:nodeName'));
  if (!pinned) drop(manifest.spec, 'nodeName');
}

function drop(holder: unknown, ...keys: string[]): void {
  if (isRecord(holder)) for (const key of keys) delete holder[key];
}
