import type { HistoryEntry } from '../catalogue/catalogue.ts';
import type { Graph } from '../graph/graph.ts';
import { hasLabels } from '../graph/selectors.ts';
import { compareText, groupBy } from '../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf, ownerUidsOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { fingerprint } from '../secrets/fingerprint.ts';

/** Objects of one kind and namespace that share a name stem, their owners and their labels. */
export interface Family {
  stem: string;
  /** The oldest first. */
  members: [KubeObject, ...KubeObject[]];
  /** The names end in a sequence, as they do when someone counts out what they want. */
  numbered: boolean;
}

/** A UUID, or the last word. */
const SUFFIX = /[-.]([a-f0-9]{8}(?:-[a-f0-9]{4}){3}-[a-f0-9]{12}|[a-z0-9]+)$/;
/** Alike by their nature. */
const NEVER_COPIES = new Set(['Namespace', 'Node']);
/** The server labels each Job with its own UID. */
const OWN_UID = /(^|\/)controller-uid$/;

/** `isEnough` is asked of ever smaller groups, so it must hold of a group when it holds of a part. */
export function familiesAmong(
  graph: Graph,
  objects: readonly KubeObject[],
  isEnough: (group: readonly KubeObject[]) => boolean,
): Family[] {
  const split = (groups: (readonly KubeObject[])[], keyOf: (object: KubeObject) => unknown): Family['members'][] =>
    groups.flatMap((group) => [...groupBy(group, keyOf).values()].filter(isEnough));
  // The cheap keys come first, and most objects drop out there.
  const byKind = split(
    split([objects], ({ metadata }) => metadata.namespace),
    ({ kind }) => kind,
  );
  const byOwner = split(byKind, (object) => ownersOf(object)[0]?.uid);
  return split(
    byOwner.map((group) => group.filter((object) => mayBeCopy(graph, object))),
    likenessOf,
  ).flatMap((members) => {
    members.sort(oldestFirst);
    const numbered = isSequence(members.map(suffixOf));
    return numbered || members[0].metadata.generateName || hasRandomNames(members)
      ? [{ stem: stemOf(members[0]), members, numbered }]
      : [];
  });
}

export function oldestFirst({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return compareText(a.creationTimestamp ?? '', b.creationTimestamp ?? '') || compareText(a.name, b.name);
}

export function historyEntriesOf(graph: Graph, object: KubeObject): HistoryEntry[] {
  const kind = groupKindOf(object);
  const entries = graph.memo(historyEntriesOf, kind, () =>
    graph.catalogue.history.filter((entry) => entry.kind === kind),
  );
  return entries.filter(({ labels }) => hasLabels(object.metadata.labels, labels));
}

function mayBeCopy(graph: Graph, object: KubeObject): boolean {
  const isKept = historyEntriesOf(graph, object).length > 0;
  return !isKept && !NEVER_COPIES.has(groupKindOf(object)) && !isTerminating(object) && suffixOf(object) !== '';
}

function likenessOf(object: KubeObject): string {
  const labels = Object.entries(object.metadata.labels ?? {}).filter(([key]) => !OWN_UID.test(key));
  return `${object.apiVersion} ${stemOf(object)} ${ownerUidsOf(object)} ${withoutOwnName(labels.sort().join(), object)}`;
}

export function withoutOwnName(text: string, object: KubeObject): string {
  const suffix = suffixOf(object);
  const nameless = text.replaceAll(fingerprint(object.metadata.name), '').replaceAll(object.metadata.name, '');
  return suffix.length < 5 ? nameless : nameless.replaceAll(suffix, '');
}

function suffixOf({ metadata: { name, generateName } }: KubeObject): string {
  return generateName && name.startsWith(generateName)
    ? name.slice(generateName.length)
    : (SUFFIX.exec(name)?.[1] ?? '');
}

export function stemOf(object: KubeObject): string {
  return object.metadata.name.slice(0, -suffixOf(object).length);
}

/** Timestamps are digits too, but lie far apart. */
function isSequence(suffixes: readonly string[]): boolean {
  if (!suffixes.every((suffix) => /^\d+$/.test(suffix))) return false;
  const numbers = suffixes.map(Number).sort((a, b) => a - b);
  return (numbers.at(-1) ?? 0) < 1e9 && (numbers.at(-1) ?? 0) - (numbers[0] ?? 0) <= numbers.length * 10;
}

/** Words differ in length and have vowels. Random strings and hashes have one length, and digits or no vowels. */
export function hasRandomNames(objects: readonly KubeObject[]): boolean {
  const suffixes = objects.map(suffixOf);
  if (isSequence(suffixes)) return false;
  const share = (test: (suffix: string) => boolean): number => suffixes.filter(test).length / suffixes.length;
  const typical = suffixes.map(({ length }) => length).sort((a, b) => a - b)[suffixes.length >> 1] ?? 0;
  const isEven = share(({ length }) => length === typical) >= 0.95;
  const isUnpronounceable = share((suffix) => /\d|^[^aeiou]+$/.test(suffix)) >= 0.4;
  return (
    typical >= 4 && (isEven || (isUnpronounceable && share(({ length }) => Math.abs(length - typical) <= 1) >= 0.9))
  );
}
