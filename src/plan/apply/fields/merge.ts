import { isRecord } from '../../../model/fields.ts';
import type { Manifest } from '../../../model/object.ts';
import { assemble, entries, type Pair, partsOf, rootPair } from './align.ts';
import { type FieldPath, type FieldSet, startsWith } from './field-set.ts';

/** The live object with the manifest laid over it. A refused dry run does not return this, so we work it out. */
export function mergeLocally<T extends Manifest>(live: T, manifest: Manifest, shape: FieldSet): T {
  return merge(rootPair(live, manifest, shape)) as T;
}

function merge(pair: Pair): unknown {
  if (pair.wanted === undefined) return pair.live;
  const parts = partsOf(pair);
  return parts ? assemble(pair, parts, merge) : pair.wanted;
}

export function withoutFields<T extends Manifest>(object: T, paths: readonly FieldPath[], shape: FieldSet): T {
  return without(rootPair(object, undefined, shape), paths) as T;
}

function without(pair: Pair, paths: readonly FieldPath[]): unknown {
  const inside = paths.filter((path) => startsWith(path, pair.path));
  if (inside.length === 0) return pair.live;
  if (inside.some((path) => path.length === pair.path.length)) return undefined;
  const parts = isRecord(pair.live) ? entries(pair, pair.live, {}) : partsOf(pair);
  return parts ? assemble(pair, parts, (part) => without(part, inside)) : pair.live;
}
