// Paths and sets of fields, in the notation of `metadata.managedFields`.

import { compareText, getOrCreate } from '../../../model/collections.ts';
import { parseExactly, stringifyExactly } from '../../../model/exact-json.ts';
import { type Fields, isRecord } from '../../../model/fields.ts';

/** `f:name` is a key of a map, `k:{"name":"web"}` an item of a keyed list, and `v:"text"` a member of a set. */
export type Segment = string;
export type FieldPath = readonly Segment[];

/** A tree of segments. A node is itself a member when it is a leaf or has the child `.`. */
export type FieldSet = ReadonlyMap<Segment, FieldSet>;

const SELF = '.';

export function fieldPath(...names: string[]): FieldPath {
  return names.map((name) => `f:${name}`);
}

export function keySegment(key: Fields): Segment {
  const sorted = Object.entries(key).sort(([a], [b]) => compareText(a, b));
  return `k:${stringifyExactly(Object.fromEntries(sorted))}`;
}

export function valueSegment(value: unknown): Segment {
  return `v:${stringifyExactly(value)}`;
}

export function isMapKey(segment: Segment): boolean {
  return segment.startsWith('f:');
}

/** The fields that identify a list item; none for any other segment. */
export function keyOf(segment: Segment): Fields {
  return segment.startsWith('k:') ? (parseExactly(segment.slice(2)) as Fields) : {};
}

/** `spec.containers[name=web].image`, `metadata.labels["app.kubernetes.io/name"]`. */
export function describePath(path: FieldPath): string {
  return path.map(describeSegment).join('').replace(/^\./, '');
}

function describeSegment(segment: Segment): string {
  const text = segment.slice(2);
  if (isMapKey(segment)) return /^[\w-]+$/.test(text) ? `.${text}` : `[${JSON.stringify(text)}]`;
  if (segment.startsWith('v:')) return `[=${text}]`;
  const pairs = Object.entries(keyOf(segment)).map(([name, value]) => `${name}=${String(value)}`);
  return `[${pairs.join(',')}]`;
}

export function startsWith(path: FieldPath, prefix: FieldPath): boolean {
  return prefix.every((segment, index) => path[index] === segment);
}

export function parseFieldSet(fieldsV1: unknown): FieldSet {
  const entries = Object.entries(isRecord(fieldsV1) ? fieldsV1 : {});
  return new Map(entries.map(([segment, below]) => [canonical(segment), parseFieldSet(below)]));
}

/** Go escapes some characters in JSON that JavaScript does not. */
function canonical(segment: Segment): Segment {
  if (segment.startsWith('k:')) return keySegment(keyOf(segment));
  return segment.startsWith('v:') ? valueSegment(parseExactly(segment.slice(2))) : segment;
}

export function unionOf(sets: readonly FieldSet[]): FieldSet {
  const [first, second] = sets;
  if (first && !second) return first;
  const below = new Map<Segment, FieldSet[]>();
  for (const [segment, child] of sets.flatMap((set) => [...set])) getOrCreate(below, segment, () => []).push(child);
  return new Map([...below].map(([segment, children]) => [segment, unionOf(children)]));
}

function subsetAt(set: FieldSet | undefined, path: FieldPath): FieldSet | undefined {
  return path.reduce((node, segment) => node?.get(segment), set);
}

/** Whether the set holds the field or anything inside it. */
export function touches(set: FieldSet, path: FieldPath): boolean {
  return subsetAt(set, path) !== undefined;
}

/** Whether the set holds the field itself. */
export function holds(set: FieldSet, path: FieldPath): boolean {
  const node = subsetAt(set, path);
  return node !== undefined && (node.size === 0 || node.has(SELF));
}

/** The set, with each leaf that is picked marked as a map whose keys are merged one by one. */
export function withMapsOpened(set: FieldSet, isPicked: (name: string) => boolean): FieldSet {
  const open = (segment: Segment, below: FieldSet): FieldSet =>
    below.size === 0 && isMapKey(segment) && isPicked(segment.slice(2))
      ? new Map([[SELF, below]])
      : withMapsOpened(below, isPicked);
  return new Map([...set].map(([segment, below]) => [segment, open(segment, below)]));
}

/** The part of a set that lies within these paths, in the server's notation. */
export function fieldsWithin(set: FieldSet, paths: readonly FieldPath[]): Fields {
  const isWhole = paths.some((path) => path.length === 0);
  const parts = [...set].flatMap(([segment, below]) => {
    const inside = isWhole ? [[]] : paths.flatMap(([first, ...rest]) => (first === segment ? [rest] : []));
    return inside.some((path) => touches(below, path)) ? [[segment, fieldsWithin(below, inside)]] : [];
  });
  return Object.fromEntries(parts);
}
