// What unmoor stores on users' objects. Released values never change meaning; each JSON value carries its version.

import { parseJson, stringifyExactly } from './exact-json.ts';
import { type Fields, isRecord, stringAt } from './fields.ts';
import type { Manifest } from './object.ts';
import { namespacedName, type Ref } from './ref.ts';

/** An object with this label set to `true` must not be deleted. */
export const PROTECT_LABEL = 'unmoor.dev/protect';

export function isProtected(object: Manifest): boolean {
  return object.metadata.labels?.[PROTECT_LABEL] === 'true';
}

/** The source of the guard's Events. They repeat a diagnosis, and so are no evidence for one. */
export const GUARD_COMPONENT = 'unmoor-guard';

/**
 * Marks a dry run of a delete as a probe of admission, which the guard then leaves to the others to refuse. A webhook is
 * told no more of a request than its options, and nobody else would ask for this grace period.
 */
export const PROBE_GRACE_SECONDS = 866_667;

/** On a child, its parent's UID. Unlike an owner reference, it can cross namespaces. */
export const PARENT_LABEL = 'unmoor.dev/parent-uid';

/** Beside that label: who the parent is, and which object the mark was written for. */
export const PARENT_ANNOTATION = 'unmoor.dev/parent';

export interface ParentMark {
  parent: Ref & { uid: string };
  /** The operator that manages the child. */
  by?: string;
  /** A digest of which fields were last asked for, never of their values. */
  fields?: string;
}

export function parentMarkOf(child: Manifest): ParentMark | undefined {
  const mark = ownMarkOf(child, PARENT_ANNOTATION);
  const parent = toRef(mark?.parent);
  if (!parent?.uid) return undefined;
  return { parent: { ...parent, uid: parent.uid }, by: stringAt(mark, 'by'), fields: stringAt(mark, 'fields') };
}

/** The name of a ResourceQuota with which `fix` has stopped a runaway starts like this. */
export const CAP_PREFIX = 'unmoor-cap-';

const HOLD_PREFIX = 'unmoor.dev/hold-';

/** A hold is a finalizer on the held object, and an annotation under the same key that records the holder. */
export function holdKey(holderUid: string): string {
  return HOLD_PREFIX + holderUid;
}

export function isHold(finalizer: string): boolean {
  return finalizer.startsWith(HOLD_PREFIX);
}

export function encodeHolder(holder: Ref, by?: string[]): string {
  return JSON.stringify({ v: 1, holder, by });
}

export function holderOf(object: Manifest, hold: string): Ref | undefined {
  return toRef(markOf(object, hold)?.holder);
}

/** Says, for each finalizer, why its cleanup has not finished. */
export const CLEANUP_ANNOTATION = 'unmoor.dev/cleanup';

export interface CleanupStatus {
  state: 'waiting' | 'failing' | 'refused';
  message: string;
  /** The object that the cleanup waits for. */
  on?: Ref;
}

export function encodeCleanupStatuses(finalizers: Record<string, CleanupStatus>): string {
  return JSON.stringify({ v: 1, finalizers });
}

export function cleanupStatusesOf(object: Manifest): Record<string, CleanupStatus> {
  const finalizers = markOf(object, CLEANUP_ANNOTATION)?.finalizers;
  const statuses: Record<string, CleanupStatus> = {};
  for (const [finalizer, status] of Object.entries(isRecord(finalizers) ? finalizers : {})) {
    if (!isRecord(status)) continue;
    const { state } = status;
    if (state !== 'waiting' && state !== 'failing' && state !== 'refused') continue;
    statuses[finalizer] = { state, message: stringAt(status, 'message') ?? '', on: toRef(status.on) };
  }
  return statuses;
}

/** Anyone can edit an annotation, so one that does not parse, or has another version, says nothing. */
export function markOf(object: Manifest, annotation: string): Fields | undefined {
  const text = object.metadata.annotations?.[annotation];
  const mark = text && parseJson(text);
  return isRecord(mark) && mark.v === 1 ? mark : undefined;
}

/** People and tools copy objects with their annotations. Such a mark counts only on the object that it was written for. */
export function ownMarkOf(object: Manifest, annotation: string): Fields | undefined {
  const mark = markOf(object, annotation);
  return mark?.for === namespacedName(object.metadata) ? mark : undefined;
}

export function encodeOwnMark(object: Manifest, mark: object): string {
  return stringifyExactly({ v: 1, ...mark, for: namespacedName(object.metadata) });
}

function toRef(value: unknown): Ref | undefined {
  const [apiVersion, kind, namespace, name, uid] = ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map((key) =>
    stringAt(value, key),
  );
  return kind && name ? { apiVersion, kind, namespace, name, uid } : undefined;
}
