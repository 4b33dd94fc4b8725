export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: Record<string, unknown>;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion?: string;
  generation?: number;
  generateName?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

/** An object as someone wrote it: it may never have been stored, so it may lack a UID. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Partial<ObjectMeta>;
  [field: string]: unknown;
}

/** An object as the server stores it. A metadata-only read gives one with no other fields. */
export interface KubeObject extends Manifest {
  metadata: ObjectMeta;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

/** Where client-side apply keeps a copy of the manifest, Secret values included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** All that tells one state of an object from every other. */
export function identityOnly({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion } };
}

export function uidOf({ metadata }: KubeObject): string {
  return metadata.uid;
}

export function isTerminating(object: Manifest): boolean {
  return Boolean(object.metadata.deletionTimestamp);
}

export function finalizersOf(object: Manifest): readonly string[] {
  return object.metadata.finalizers ?? [];
}

export function ownersOf(object: Manifest): readonly OwnerReference[] {
  return object.metadata.ownerReferences ?? [];
}

export function ownerUidsOf(object: Manifest): string[] {
  return ownersOf(object).map(({ uid }) => uid);
}

/** The reference to the one owner that manages it. */
export function controllerOf(object: Manifest): OwnerReference | undefined {
  return ownersOf(object).find(({ controller }) => controller);
}

/** Whether a foreground deletion of the owner waits for this dependent. */
export function blocksOwner(dependent: KubeObject, owner: KubeObject): boolean {
  return ownersOf(dependent).some(({ uid, blockOwnerDeletion }) => uid === owner.metadata.uid && blockOwnerDeletion);
}

/** When it was created, or last written by one of these managers. 0: it does not say. */
export function lastWriteTo({ metadata }: KubeObject, managers = metadata.managedFields ?? []): number {
  const times = [metadata.creationTimestamp, ...managers.map(({ time }) => time)];
  return Math.max(...times.map((time) => Date.parse(time ?? '') || 0));
}

/** Whether `live` is the very object that was planned for, and not another of its name. */
export function isStill(planned: Manifest, live: KubeObject | undefined): live is KubeObject {
  return live !== undefined && live.metadata.uid === planned.metadata.uid;
}
