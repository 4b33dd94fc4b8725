// Wording that every format shares. Nothing here is escaped yet.

import { groupBy } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { describeRef, namespacedName, type Ref } from '../model/ref.ts';
import type { Confidence, Evidence, Finding, Gap, Report } from '../model/report.ts';
import { counted, listed } from '../model/wording.ts';

export const SURENESS: Record<Confidence, string> = {
  certain: 'certain',
  likely: 'likely, not proven',
  possible: 'possible; check before you act',
};

export interface Group {
  object: Ref;
  count: number;
  objects?: readonly Ref[];
}

/** `Secret apps/token`, or `5,000 Secrets, such as apps/token`. */
export function describeGroup(group: Group): string {
  return group.count > 1 ? groupParts(group).join(', ') : describeRef(group.object);
}

export function groupParts({ object, count, objects = [] }: Group): [string, string] {
  return objects.some(({ kind }) => kind !== object.kind)
    ? [counted(count, 'object'), `such as ${describeRef(object)}`]
    : [counted(count, object.kind), `such as ${namespacedName(object)}`];
}

/** `deleting for 3d`, measured to when the cluster was read, so that a replay says the same. */
export function describeAge({ since }: Finding, { observedAt }: Report): string | undefined {
  if (!since) return undefined;
  const age = Date.parse(observedAt ?? '') - Date.parse(since);
  return age >= 0 ? `deleting for ${formatDuration(age)}` : `deleting since ${since}`;
}

export function factsOf(finding: Finding, report: Report): [label: string, value: string][] {
  const age = describeAge(finding, report);
  const facts: [string, string | undefined][] = [
    ['Context', finding.context],
    ['Object', describeGroup(finding) + (age ? ` (${age})` : '')],
    ['Finalizer', finding.finalizers?.join(', ') ?? finding.finalizer],
    ['Look at', finding.culprit && describeRef(finding.culprit)],
  ];
  return facts.filter((fact): fact is [string, string] => fact[1] !== undefined);
}

export function describeEvidence({ text, object }: Evidence): string {
  return object && !text.includes(object.name) ? `${describeRef(object)}: ${text}` : text;
}

/** One entry for each reason, since a narrow role gives hundreds of gaps that say the same. */
export function foldGaps(gaps: Gap[]): { what: string; reason: string }[] {
  const groups = groupBy(gaps, ({ context, reason }) => JSON.stringify([context, gistOf(reason)]));
  return [...groups.values()].map((group) => {
    const [{ context, reason }] = group;
    const resources = listed([...new Set(group.map(({ resource }) => resource))], 4);
    const namespaces = [...new Set(group.flatMap(({ namespace }) => namespace ?? []))];
    const where = group.every(({ namespace }) => namespace) ? ` in ${listed(namespaces)}` : '';
    return {
      what: `${context ? `[${context}] ` : ''}${resources}${where}`,
      reason: group.length > 1 ? gistOf(reason) : reason,
    };
  });
}

/** The server's refusal names the resource, so no two of them would read alike. */
function gistOf(reason: string): string {
  const [, user, verb] = /is forbidden: (User ".+?") cannot (\w+) resource/.exec(reason) ?? [];
  return user ? `${user} may not ${verb} these` : reason;
}
