// Diagnoses are made and repaired for each finalizer. For a reader, those with one cause are one problem.

import { weakest } from '../graph/confidence.ts';
import { projectOf } from '../graph/projects.ts';
import { traitsOf } from '../model/causes.ts';
import { groupBy, uniqueBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { describeKinds, nameKey } from '../model/ref.ts';
import { listed } from '../model/wording.ts';
import type { Advice, Diagnosis } from './diagnosis.ts';
import { detailOf, membersOf } from './merge.ts';

type Parts = [lead: Diagnosis, ...others: Diagnosis[]];

/** Each joined diagnosis takes the place of its lead, which is the innermost of its parts. */
export function joinSameCause(diagnoses: readonly Diagnosis[]): Diagnosis[] {
  const byLead = new Map<Diagnosis, Parts>();
  for (const group of groupBy(diagnoses, keyOf).values()) {
    const joined: Parts[] = [];
    for (const diagnosis of group.sort(innermostFirst)) {
      const parts = joined.find((each) => belongsWith(each, diagnosis));
      if (parts) parts.push(diagnosis);
      else joined.push([diagnosis]);
    }
    for (const parts of joined) byLead.set(parts[0], parts);
  }
  return diagnoses.flatMap((diagnosis) => {
    const parts = byLead.get(diagnosis);
    return parts && parts.length > 1 ? join(parts) : (parts ?? []);
  });
}

function keyOf(diagnosis: Diagnosis): unknown {
  const { cause, confidence, culprit, finalizer } = diagnosis;
  if (!finalizer || traitsOf(cause).class === 'refusal') return diagnosis;
  const detail = cause === 'in-use' && culprit ? '' : detailOf(diagnosis).replaceAll(finalizer, '');
  // The same words about one object are one wait, whosever the finalizers are.
  const blamed = culprit ? nameKey(culprit) : cause === 'in-use' || projectOf(finalizer);
  return JSON.stringify([cause, confidence === 'possible', blamed, detail]);
}

function innermostFirst(a: Diagnosis, b: Diagnosis): number {
  return Number(Boolean(a.withheld)) - Number(Boolean(b.withheld)) || b.chain.length - a.chain.length;
}

/** With no culprit to blame, or with another cause further in, only objects that have to do with each other are joined. */
function belongsWith(parts: Parts, { cause, culprit, finalizer, objects, withheld }: Diagnosis): boolean {
  const isAmong = (others: readonly KubeObject[]): boolean => {
    const uids = new Set(others.map(({ metadata }) => metadata.uid));
    return objects.some(({ metadata }) => uids.has(metadata.uid));
  };
  if (isAmong(parts.flatMap(({ chain }) => chain))) return true;
  if (parts.some((part) => part.finalizer === finalizer)) return false;
  const isBlamed = culprit !== undefined && cause !== 'unknown' && !withheld;
  return isBlamed || isAmong(parts.flatMap((part) => part.objects));
}

function join(parts: Parts): Diagnosis {
  const [lead, ...others] = parts;
  const all = parts.flatMap(({ objects }) => objects);
  const [, ...objects] = uniqueBy(all, ({ metadata }) => metadata.uid);
  const finalizers = [...new Set(parts.flatMap(({ finalizer }) => finalizer ?? []))];
  const summary = lead.summarise(describeKinds(lead.objects));
  const rest = others.map(({ finalizer, objects }) => `${finalizer} on ${describeKinds(objects)}`);
  return {
    ...lead,
    confidence: weakest(...parts.map(({ confidence }) => confidence)),
    summarise: () => `${summary}; the same goes for ${listed(rest)}`,
    objects: [lead.objects[0], ...objects],
    members: parts.flatMap(membersOf),
    ...(finalizers.length > 1 && { finalizers }),
    advice: [...lead.advice.filter(({ repair }) => repair?.type !== 'release'), ...parts.flatMap(releasesOf)],
  };
}

function releasesOf(part: Diagnosis): Advice[] {
  return part.advice
    .filter(({ repair }) => repair?.type === 'release')
    .map((advice) => ({ ...advice, summary: `${advice.summary} This is for ${part.finalizer}.`, part }));
}
