// Controllers also tie a child to its parent by the parent's UID in a label or an annotation, as our own runtime does.
import type { Fields } from '../../model/fields.ts';
import type { KubeObject, OwnerReference } from '../../model/object.ts';
import { adoptionPatch } from '../edit.ts';

/** From each parent's old UID to its new one. Undefined stands for a parent that is not back yet. */
export type Successors = ReadonlyMap<string, string | undefined>;

type Entries = Record<string, string>;

/** An entry about a parent that is not back yet is left off, since a controller may delete a child of a dead UID. */
export function withParents(saved: KubeObject, successors: Successors): KubeObject {
  const renamed = (entries: Entries | undefined): Entries | undefined =>
    entries && Object.fromEntries(Object.entries(entries).flatMap((entry) => relinked(entry, successors)));
  const { labels, annotations } = saved.metadata;
  return { ...saved, metadata: { ...saved.metadata, labels: renamed(labels), annotations: renamed(annotations) } };
}

/** The merge patch that gives the live object the links that the saved one had to these parents. */
export function linkPatch(
  saved: KubeObject,
  live: KubeObject,
  owners: readonly OwnerReference[],
  successors: Successors,
): Fields | undefined {
  const linked = withParents(saved, successors).metadata;
  const metadata: Fields = { ...(adoptionPatch(owners, live)?.metadata as Fields | undefined) };
  for (const field of ['labels', 'annotations'] as const) {
    const isNeeded = ([key, value]: [string, string]): boolean =>
      value !== saved.metadata[field]?.[key] && value !== live.metadata[field]?.[key];
    const entries = Object.entries(linked[field] ?? {}).filter(isNeeded);
    if (entries.length > 0) metadata[field] = Object.fromEntries(entries);
  }
  return Object.keys(metadata).length > 0 ? { metadata } : undefined;
}

function relinked([key, text]: [string, string], successors: Successors): [string, string][] {
  let value = text;
  for (const [old, now] of successors) {
    // A key that holds the UID, as a hold's does, is a record of the old parent, and its controller clears it.
    if (!text.includes(old) || key.includes(old)) continue;
    if (!now) return [];
    value = value.replaceAll(old, now);
  }
  return [[key, value]];
}
