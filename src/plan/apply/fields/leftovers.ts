import type { Manifest } from '../../../model/object.ts';
import { type Pair, partsOf, rootPair } from './align.ts';
import { contentOf } from './content.ts';
import { type FieldPath, type FieldSet, fieldPath, isMapKey, keyOf, startsWith } from './field-set.ts';

/** A field, map or list item that the live object has and the manifest does not mention. */
export interface Leftover {
  path: FieldPath;
  /** What it could be split into. */
  parts: Leftover[];
}

export function pathOf({ path }: Leftover): FieldPath {
  return path;
}

/** The largest leftovers; labels, annotations and top-level maps such as `data` are always taken key by key. */
export function leftoversOf(live: Manifest, manifest: Manifest, shape: FieldSet): Leftover[] {
  return unmentioned(rootPair(contentOf(live, { status: false }), manifest, shape));
}

function unmentioned(pair: Pair): Leftover[] {
  const { path, live, wanted } = pair;
  if (live === undefined) return [];
  const isContainer = path.length === 1 || (path.length === 2 && path[0] === 'f:metadata');
  const parts = partsOf(pair);
  const key = keyOf(path.at(-1) ?? '');
  const inside = (parts ?? []).filter((part) => !Object.hasOwn(key, nameOf(part.path))).flatMap(unmentioned);
  return wanted !== undefined || (isContainer && parts) ? inside : [{ path, parts: inside }];
}

/** The name of the innermost field on a path. */
export function nameOf(path: FieldPath): string {
  return path.findLast(isMapKey)?.slice(2) ?? '';
}

const USER_METADATA = [fieldPath('metadata', 'labels'), fieldPath('metadata', 'annotations')];

/** Finalizers, owners and our own marks guard against loss, so no rejection is a reason to drop them. */
export function isDroppable({ path }: Leftover): boolean {
  if (path[0] !== 'f:metadata') return true;
  return USER_METADATA.some((map) => startsWith(path, map)) && !nameOf(path).startsWith('unmoor.dev/');
}
