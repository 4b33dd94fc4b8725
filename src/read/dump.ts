import { bundledCatalogue } from '../catalogue/bundled.ts';
import type { DumpedLog, SourceDocument } from '../input/documents.ts';
import { parseLog } from '../input/logs.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { InputError } from '../model/errors.ts';
import { isRecord, stringAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Confidence, Gap } from '../model/report.ts';
import { scrubRecord } from '../secrets/recording.ts';
import { redactor } from '../secrets/redact.ts';
import type { Answer } from '../snapshot/reads.ts';
import { Snapshot } from '../snapshot/snapshot.ts';
import { recordOutlines } from './helm-records.ts';
import { inferKinds } from './inferred-kinds.ts';
import { toStoredObject } from './stored-object.ts';

/** What one kubectl command printed. */
interface Batch {
  objects: KubeObject[];
  /** A List was probably all there was. Loose objects may have been picked by hand. */
  trust: Confidence;
}

/** What some files hold, whatever their form. */
export interface Contents {
  objects: KubeObject[];
  /** The lists that they answer. */
  answers?: Answer[];
  logs?: DumpedLog[];
  takenAt?: number;
  gaps?: Gap[];
  warnings?: string[];
}

/** kubectl's output proves absence only of kinds that it holds, and never for certain. */
export function contentsOfDump(documents: readonly SourceDocument[]): Contents {
  const batches = batchesIn(documents);
  const objects = batches.flatMap((batch) => batch.objects);
  const [first] = documents;
  if (first && objects.length === 0 && !documents.some(({ value }) => isList(value)))
    throw new InputError(first.position, 'this is not a Kubernetes object: it has no metadata');
  return { objects, answers: batches.flatMap(coverageOf) };
}

export function snapshotOf(parts: readonly Contents[], now: number, catalogue = bundledCatalogue): Snapshot {
  const objects = parts.flatMap((part) => part.objects);
  const answers = parts.flatMap((part) => part.answers ?? []);
  const unread = answers.flatMap(({ read, failure }) => (failure && read.op === 'list' ? read.kind : []));
  const takenAt = lastHeartbeat(objects) ?? parts.find((part) => part.takenAt)?.takenAt ?? now;
  const snapshot = new Snapshot({ source: 'dump' }, takenAt, {
    resources: inferKinds(objects, unread),
    unavailable: [],
  });
  const redact = redactor(catalogue);
  for (const object of objects) {
    const whole = Object.keys(object).length > 3 || object.kind === 'ServiceAccount';
    snapshot.put(redact(object), whole);
  }
  recordOutlines(snapshot, objects);
  // The more trusted answer is recorded last, and so is the one that stays.
  for (const answer of answers.toSorted((a, b) => Number(a.trust === 'likely') - Number(b.trust === 'likely')))
    snapshot.record(answer);
  for (const log of parts.flatMap((part) => part.logs ?? [])) recordLog(snapshot, log);
  snapshot.lacks = { gaps: parts.flatMap((it) => it.gaps ?? []), warnings: parts.flatMap((it) => it.warnings ?? []) };
  return snapshot;
}

/** A dump holds every container's log, so one is parsed only when a rule asks for it. */
function recordLog(snapshot: Snapshot, { text, previous = false, ...source }: DumpedLog): void {
  let parsed: LogRecord[] | undefined;
  snapshot.record({
    read: { op: 'logs', ...source, previous },
    round: 1,
    get records(): LogRecord[] {
      parsed ??= parseLog(text).map(scrubRecord);
      return parsed;
    },
  });
}

export function isList(value: unknown): boolean {
  return Array.isArray(value) || (isRecord(value) && 'items' in value && !stringAt(value, 'metadata.name'));
}

function batchesIn(documents: readonly SourceDocument[]): Batch[] {
  const lists = documents
    .filter(({ value }) => isList(value))
    .map((document): Batch => ({ objects: itemsOf(document), trust: 'likely' }));
  // Anything with no metadata is what surrounded a paste, such as a line of a JSON log.
  const loose = documents.filter(
    (document) => !isList(document.value) && isRecord(document.value) && 'metadata' in document.value,
  );
  const files = [...groupBy(loose, ({ position }) => position.file).values()];
  return [...lists, ...files.map((file): Batch => ({ objects: file.flatMap((it) => itemsOf(it)), trust: 'possible' }))];
}

/** `expected` is what the objects are if nothing in the document says. */
export function itemsOf(
  { value, position }: SourceDocument,
  expected?: { apiVersion: string; kind: string },
): KubeObject[] {
  if (isRecord(value) && !isList(value)) return [toStoredObject(value, position, expected)];
  const items = isRecord(value) ? (value.items ?? []) : value;
  if (!Array.isArray(items) || !items.every(isRecord))
    throw new InputError(position, 'the items of this list are not all objects');
  // The API's own lists name the kind once, for all their items.
  const kind = stringAt(value, 'kind')?.replace(/List$/, '') || undefined;
  const fallback = kind ? { apiVersion: stringAt(value, 'apiVersion'), kind } : expected;
  return items.flatMap((item) =>
    isList(item) ? itemsOf({ value: item, position }) : toStoredObject(item, position, fallback),
  );
}

/** A batch that spans namespaces was taken with `-A`. */
function coverageOf({ objects, trust }: Batch): Answer[] {
  const namespaces = new Set(objects.flatMap(({ metadata }) => metadata.namespace || []));
  return [...groupBy(objects, groupKindOf)].flatMap(([kind, members]): Answer[] => {
    // Every cluster has `default`, so Namespaces without it are a selection.
    if (kind === 'Namespace' && !members.some(({ metadata }) => metadata.name === 'default')) return [];
    const namespace = namespaces.size > 1 ? undefined : members[0].metadata.namespace || undefined;
    return [{ read: { op: 'list', kind, namespace, whole: false }, round: 1, trust }];
  });
}

/** Nodes and API servers renew their Leases every few seconds, which dates the dump. */
function lastHeartbeat(objects: readonly KubeObject[]): number | undefined {
  const isHeartbeat = ({ metadata }: KubeObject): boolean =>
    metadata.namespace === 'kube-node-lease' || metadata.name.startsWith('apiserver-');
  const times = objects
    .filter((object) => isKind(object, builtin.lease) && isHeartbeat(object))
    .map((lease) => Date.parse(stringAt(lease, 'spec.renewTime') ?? '') || 0);
  return times.reduce((latest, time) => Math.max(latest, time), 0) || undefined;
}
