import { bundledCatalogue } from '../catalogue/bundled.ts';
import type { SourceDocument } from '../input/documents.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { InputError } from '../model/errors.ts';
import { isRecord, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import { redactor } from '../secrets/redact.ts';
import { Snapshot } from '../snapshot/snapshot.ts';
import { inferKinds } from './inferred-kinds.ts';
import { toStoredObject } from './stored-object.ts';

/** What one kubectl command printed. */
interface Batch {
  objects: KubeObject[];
  /** A List was probably all there was. Loose objects may have been picked by hand. */
  trust: Confidence;
}

/** Turns kubectl's output into a snapshot. It proves absence only of kinds that it holds, and never for certain. */
export function snapshotOfDump(
  documents: readonly SourceDocument[],
  now: number,
  catalogue = bundledCatalogue,
): Snapshot {
  const batches = batchesIn(documents);
  const objects = batches.flatMap((batch) => batch.objects);
  const [first] = documents;
  if (first && objects.length === 0 && !documents.some(isList))
    throw new InputError(first.position, 'this is not a Kubernetes object: it has no metadata');

  const snapshot = new Snapshot({ source: 'dump' }, lastHeartbeat(objects) ?? now, {
    resources: inferKinds(objects),
    unavailable: [],
  });
  const redact = redactor(catalogue);
  for (const object of objects) {
    const whole = Object.keys(object).length > 3 || object.kind === 'ServiceAccount';
    snapshot.put(redact(object), whole);
  }
  // The more trusted answer is recorded last, and so is the one that stays.
  for (const batch of batches.toSorted((a, b) => Number(a.trust === 'likely') - Number(b.trust === 'likely')))
    recordCoverage(snapshot, batch);
  return snapshot;
}

function isList({ value }: SourceDocument): boolean {
  return Array.isArray(value) || (isRecord(value) && 'items' in value && !stringAt(value, 'metadata.name'));
}

function batchesIn(documents: readonly SourceDocument[]): Batch[] {
  const lists = documents.filter(isList).map((document): Batch => ({ objects: itemsOf(document), trust: 'likely' }));
  // Anything with no metadata is what surrounded a paste, such as a line of a JSON log.
  const loose = documents.filter(
    (document) => !isList(document) && isRecord(document.value) && 'metadata' in document.value,
  );
  const files = [...groupBy(loose, ({ position }) => position.file).values()];
  return [...lists, ...files.map((file): Batch => ({ objects: file.flatMap(itemsOf), trust: 'possible' }))];
}

function itemsOf(document: SourceDocument): KubeObject[] {
  const { value, position } = document;
  if (isRecord(value) && !isList(document)) return [toStoredObject(value, position)];
  const items = isRecord(value) ? (value.items ?? []) : value;
  if (!Array.isArray(items) || !items.every(isRecord))
    throw new InputError(position, 'the items of this list are not all objects');
  // The API's own lists name the kind once, for all their items.
  const kind = stringAt(value, 'kind')?.replace(/List$/, '') || undefined;
  const fallback = { apiVersion: kind && stringAt(value, 'apiVersion'), kind };
  return items.flatMap((item) =>
    isList({ value: item, position }) ? itemsOf({ value: item, position }) : toStoredObject(item, position, fallback),
  );
}

/** A batch that spans namespaces was taken with `-A`. */
function recordCoverage(snapshot: Snapshot, { objects, trust }: Batch): void {
  const namespaces = new Set(objects.flatMap(({ metadata }) => metadata.namespace || []));
  for (const [kind, members] of groupBy(objects, groupKindOf)) {
    // Every cluster has `default`, so Namespaces without it are a selection.
    if (kind === 'Namespace' && !members.some(({ metadata }) => metadata.name === 'default')) continue;
    const namespace = namespaces.size > 1 ? undefined : members[0].metadata.namespace || undefined;
    snapshot.record({ read: { op: 'list', kind, namespace, whole: false }, round: 1, trust });
  }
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
