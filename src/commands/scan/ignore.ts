// Findings that someone has accepted, so that a scheduled scan fails only for new ones.
import type { Readable } from 'node:stream';
import { matchesName } from '../../catalogue/lookup.ts';
import { nameOf, readText } from '../../input/files.ts';
import { type IgnoreEntry, parseIgnoreFile } from '../../input/ignore-file.ts';
import { DAY } from '../../model/duration.ts';
import { describePosition } from '../../model/errors.ts';
import { groupKindOf, type Ref } from '../../model/ref.ts';
import type { Finding, IgnoredFinding, Report } from '../../model/report.ts';
import { counted, listed } from '../../model/wording.ts';

export async function loadIgnored(paths: readonly string[], stdin?: Readable): Promise<IgnoreEntry[]> {
  const entries: IgnoreEntry[] = [];
  for (const path of paths) entries.push(...parseIgnoreFile(await readText(path, stdin), nameOf(path)));
  return entries;
}

/** What was scanned. An entry for another place is not unused. */
interface Scope {
  namespace?: string;
  contexts: readonly string[];
}

/** A finding is set aside only if entries cover all its objects, so that a new one cannot hide among the known. */
export function ignoring(report: Report, entries: readonly IgnoreEntry[], scope: Scope, now: number): Report {
  const hasEnded = ({ until }: IgnoreEntry): boolean => until !== undefined && now >= Date.parse(until) + DAY;
  const current = entries.filter((entry) => !hasEnded(entry));
  const used = new Set<IgnoreEntry>();
  const findings: Finding[] = [];
  const ignored: IgnoredFinding[] = [];
  const notes: string[] = [];
  for (const finding of report.findings) {
    const context = finding.context ?? report.cluster?.context;
    const fitting = current.filter((entry) => fitsFinding(entry, finding, context));
    const covers = finding.objects.map((object) => fitting.filter((entry) => fitsObject(entry, object)));
    const covering = [...new Set(covers.flat())];
    for (const entry of covering) used.add(entry);
    const left = covers.filter((cover) => !coversAll(cover, finding)).length;
    if (left === 0 && covering.length > 0) ignored.push({ ...finding, ignoredBy: covering.map(published) });
    else findings.push(finding);
    if (left > 0 && covering[0])
      notes.push(`${where(covering[0])} covers only a part of a finding (${finding.cause}), so all of it is reported.`);
  }
  const unused = current.filter((entry) => !used.has(entry) && isWithin(entry, scope));
  const causes = [...new Set(ignored.map(({ cause }) => cause))];
  const warnings = [
    ...(report.warnings ?? []),
    ...(ignored.length > 0 ? [`Ignored ${counted(ignored.length, 'finding')}: ${listed(causes, 2)}.`] : []),
    ...entries.filter(hasEnded).map((entry) => `${where(entry)} expired on ${entry.until}, and ignores nothing.`),
    ...unused.map((entry) => `${where(entry)} is unused: it matches no finding.`),
    ...new Set(notes),
  ];
  return { ...report, findings, ignored, ...(warnings.length > 0 && { warnings }) };
}

function fits(pattern: string | undefined, value: string | undefined): boolean {
  return pattern === undefined || (value !== undefined && matchesName(pattern, value));
}

function finalizersIn({ finalizer, finalizers }: Finding): (string | undefined)[] {
  return finalizers ?? [finalizer];
}

function fitsFinding(entry: IgnoreEntry, finding: Finding, context: string | undefined): boolean {
  const isHeldBy = finalizersIn(finding).some((finalizer) => fits(entry.finalizer, finalizer));
  return fits(entry.cause, finding.cause) && fits(entry.context, context) && isHeldBy;
}

function fitsObject({ kind, namespace, name }: IgnoreEntry, object: Ref): boolean {
  const isOfKind = [object.kind, groupKindOf(object)].some((it) => fits(kind?.toLowerCase(), it.toLowerCase()));
  return isOfKind && fits(namespace, object.namespace) && fits(name, object.name);
}

function coversAll(entries: readonly IgnoreEntry[], finding: Finding): boolean {
  return finalizersIn(finding).every((finalizer) => entries.some((entry) => fits(entry.finalizer, finalizer)));
}

function isWithin(entry: IgnoreEntry, { namespace, contexts }: Scope): boolean {
  const isHere = contexts.length === 0 || contexts.some((context) => fits(entry.context, context));
  return isHere && (namespace === undefined || fits(entry.namespace, namespace));
}

function where({ position }: IgnoreEntry): string {
  return `The entry at ${describePosition(position)}`;
}

function published({ reason, until, position }: IgnoreEntry): IgnoredFinding['ignoredBy'][number] {
  return { reason, ...(until && { until }), entry: describePosition(position) };
}
