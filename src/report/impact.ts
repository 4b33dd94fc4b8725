// An impact in words, for every format. Nothing here is escaped yet.

import { isOfVolume } from '../impact/effects.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import { describeRef, groupKindOf, namespacedName, type Ref } from '../model/ref.ts';
import type { Finding, Impact, Remedy } from '../model/report.ts';
import { counted, listed } from '../model/wording.ts';
import type { Tone } from './headline.ts';

export interface ImpactLine {
  label: string;
  text: string;
  tone: Tone;
}

const LABELS: Record<Impact['effect'], [label: string, tone: Tone]> = {
  'data-destroyed': ['data destroyed', 'bad'],
  'cleanup-skipped': ['cleanup skipped', 'unsure'],
  'cleanup-runs': ['cleanup runs', 'unsure'],
  'left-broken': ['left broken', 'unsure'],
  deleted: ['deleted', 'neutral'],
};

const MOST_NAMED = 3;
const MOST_KINDS = 6;

/** Entries that differ only in their kind share a line. No volume does: whoever agrees has to see which ones go. */
export function impactLines(impact: readonly Impact[]): ImpactLine[] {
  const lines = groupBy(impact, (entry) =>
    isOfVolume(entry.effect, entry.object) ? entry : `${entry.effect} ${entry.reason}`,
  );
  return [...lines.values()].map((entries) => {
    const [{ effect, reason }] = entries;
    const [label, tone] = LABELS[effect];
    return { label, tone, text: `${describeRefs(entries.flatMap(({ objects }) => objects))}: ${reason}` };
  });
}

/** For one screen: plain deletions of one kind that each have a reason of their own, as one entry with an example. */
export function foldDeletions(impact: readonly Impact[]): Impact[] {
  const groups = groupBy(impact, (entry) =>
    entry.effect === 'deleted' && entry.restorable && entry.count === 1 ? groupKindOf(entry.object) : entry,
  );
  return [...groups.values()].flatMap((group) => {
    if (group.length <= MOST_NAMED) return group;
    const [first] = group;
    const reason = `-v has each; for ${namespacedName(first.object)}, ${first.reason}`;
    return { ...first, reason, objects: group.map(({ object }) => object), count: group.length };
  });
}

/** What `restore` can do about it. Undefined when nothing is deleted. */
export function wayBack(impact: readonly Impact[]): string | undefined {
  const deleted = impact.filter(({ effect }) => effect === 'deleted');
  if (deleted.length === 0) return undefined;
  const count = deleted.reduce((sum, { count, restorable }) => sum + (restorable ? count : 0), 0);
  const has = (effect: Impact['effect']): boolean =>
    impact.some((entry) => entry.effect === effect && !entry.restorable);
  const beyond = [has('data-destroyed') && 'destroyed data', has('cleanup-runs') && 'what a cleanup removes'].filter(
    (it) => it !== false,
  );
  if (count === 0) return 'restore can bring none of this back.';
  return `restore can bring back ${counted(count, 'object')}${beyond.length > 0 ? `, but not ${beyond.join(' or ')}` : ''}.`;
}

/** The part that reaches beyond the objects of a finding, which is all that its advice needs to show. */
export function furtherImpact({ impact = [] }: Remedy, { object }: Finding): Impact[] {
  const isOwn = (entry: Impact): boolean => entry.object.kind === object.kind && entry.effect !== 'data-destroyed';
  return impact.filter((entry) => !isOwn(entry));
}

export function describeRefs(given: readonly Ref[]): string {
  const refs = uniqueBy(given, (ref) => `${ref.apiVersion} ${describeRef(ref)}`);
  if (refs.length <= MOST_NAMED) return listed(refs.map(describeRef));
  const kinds = [...groupBy(refs, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const named = kinds.map(([kind, group]) => (group.length > 1 ? counted(group.length, kind) : describeRef(group[0])));
  if (kinds.length <= MOST_KINDS + 1) return listed(named, MOST_KINDS);
  const others = kinds.slice(MOST_KINDS).flatMap(([, group]) => group);
  return listed([...named.slice(0, MOST_KINDS), counted(others.length, 'other object')], MOST_KINDS);
}
