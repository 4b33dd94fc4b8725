import { isDeepStrictEqual } from 'node:util';
import { type Fields, isRecord } from '../../../model/fields.ts';
import { type FieldPath, type FieldSet, keyOf, keySegment, type Segment, valueSegment } from './field-set.ts';

/** One place in two versions of an object. A side that lacks it is undefined. */
export interface Pair {
  path: FieldPath;
  live: unknown;
  wanted: unknown;
  /**
   * What all managers together own here. It stands in for the schema: the server records the items of a list, or
   * the keys of a map, only where it merges them one by one.
   */
  shape: FieldSet | undefined;
}

export function rootPair(live: unknown, wanted: unknown, shape: FieldSet): Pair {
  return { path: [], live, wanted, shape };
}

/** The parts of a pair, matched as server-side apply matches them. Undefined for a value that is set as a whole. */
export function partsOf(pair: Pair): Pair[] | undefined {
  const { live, wanted, shape } = pair;
  if (Array.isArray(live) && (wanted === undefined || Array.isArray(wanted))) return items(pair, live, wanted ?? []);
  if (!isRecord(live) || !(wanted === undefined || isRecord(wanted))) return undefined;
  const isAtomic = pair.path.length > 0 && shape?.size === 0 && !isDeepStrictEqual(wanted, {});
  return isAtomic ? undefined : entries(pair, live, wanted ?? {});
}

export function entries(parent: Pair, live: Fields, wanted: Fields): Pair[] {
  const own = (fields: Fields, name: string): unknown => (Object.hasOwn(fields, name) ? fields[name] : undefined);
  const names = new Set([...Object.keys(live), ...Object.keys(wanted)]);
  // Templates leave nulls behind for empty blocks; they say nothing about the field.
  return [...names].map((name) => part(parent, `f:${name}`, own(live, name), own(wanted, name) ?? undefined));
}

/** The map or list that these parts of a pair make up. */
export function assemble(pair: Pair, parts: readonly Pair[], valueFor: (part: Pair) => unknown): unknown {
  const values = parts.map((each) => [each.path.at(-1)?.slice(2), valueFor(each)] as const);
  const present = values.filter(([, value]) => value !== undefined);
  return Array.isArray(pair.live) ? present.map(([, value]) => value) : Object.fromEntries(present);
}

function part(parent: Pair, segment: Segment, live: unknown, wanted: unknown): Pair {
  return { path: [...parent.path, segment], live, wanted, shape: parent.shape?.get(segment) };
}

/** In the wanted order, with each item that only the live list has after the one that it followed there. */
function items(parent: Pair, live: unknown[], wanted: unknown[]): Pair[] | undefined {
  const keys = listKeys(parent, [...live, ...wanted]);
  if (!keys) return undefined;
  const segmentOf = (item: unknown): Segment => (keys.length ? keySegment(pick(item, keys)) : valueSegment(item));
  const matches = matchItems(live, wanted, keys);
  const parts = wanted.map((item, index) => {
    const match = live[matches[index] ?? -1];
    return part(parent, segmentOf(match ?? item), match, item);
  });
  const placed = [...parts];
  let next = 0;
  for (const [index, item] of live.entries()) {
    const matched = parts[matches.indexOf(index)];
    if (matched) next = placed.indexOf(matched) + 1;
    else placed.splice(next++, 0, part(parent, segmentOf(item), item, undefined));
  }
  return placed;
}

/** The fields that identify an item: none in a set, and undefined in a list that is set as a whole. */
function listKeys({ path, shape }: Pair, all: unknown[]): string[] | undefined {
  if (path.at(-1) === 'f:finalizers') return [];
  if (path.at(-1) === 'f:ownerReferences') return ['uid'];
  // With no record to go by, matching by name keeps more than replacing the list would.
  if (!shape) return all.every((item) => isRecord(item) && typeof item.name === 'string') ? ['name'] : undefined;
  const segments = [...shape.keys()];
  if (segments.some((segment) => segment.startsWith('v:'))) return [];
  const keys = new Set(segments.flatMap((segment) => Object.keys(keyOf(segment))));
  return keys.size ? [...keys] : undefined;
}

/** For each wanted item, the index of its live item, or -1. */
function matchItems(live: unknown[], wanted: unknown[], keys: string[]): number[] {
  const matches = wanted.map(() => -1);
  const identity = (item: unknown, names: string[]): unknown => (keys.length ? pick(item, names) : item);
  // A manifest may leave out a key that has a default, such as a port's protocol. Items with every key choose first.
  const byKeysGiven = wanted
    .map((item, index) => ({ item, index, given: Object.keys(pick(item, keys)) }))
    .sort((a, b) => b.given.length - a.given.length);
  for (const { item, index, given } of byKeysGiven) {
    const sought = identity(item, given);
    matches[index] = live.findIndex(
      (other, at) => isDeepStrictEqual(identity(other, given), sought) && !matches.includes(at),
    );
  }
  return matches;
}

function pick(item: unknown, names: string[]): Fields {
  const fields = isRecord(item) ? item : {};
  return Object.fromEntries(names.filter((name) => fields[name] != null).map((name) => [name, fields[name]]));
}
