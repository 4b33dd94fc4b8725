// Puts together what a paste shows of each object in its several places.
import type { Catalogue } from '../../catalogue/catalogue.ts';
import { finalizerEntry } from '../../catalogue/lookup.ts';
import { LEAVING, type Sighting, SOME_TIME } from '../../input/paste/sighting.ts';
import { builtin } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { InputError } from '../../model/errors.ts';
import { isClusterScoped, UNKNOWN_API_VERSION, UNKNOWN_KIND, UNNAMED } from '../../model/excerpt.ts';
import { conditionsOf, type Fields, isRecord, recordsAt, stringAt, stringsAt, valueAt } from '../../model/fields.ts';
import type { KubeObject, ObjectMeta } from '../../model/object.ts';
import { groupOf } from '../../model/ref.ts';
import { splitKind } from '../../snapshot/kinds.ts';
import { typeOf } from '../pasted-kind.ts';
import { toStoredObject } from '../stored-object.ts';

export interface Shown extends Omit<Sighting, 'fields'> {
  object: KubeObject;
}

interface Kind {
  apiVersion: string;
  kind: string;
}

const BY_FINALIZER: Record<string, string> = {
  'kubernetes.io/pvc-protection': 'persistentvolumeclaim',
  'kubernetes.io/pv-protection': 'persistentvolume',
  'customresourcecleanup.apiextensions.k8s.io': 'customresourcedefinition',
};
/** A namespace has conditions only once it is being deleted. */
const OF_NAMESPACE = /^Namespace(Deletion|Content|Finalizers)/;

/** One for each object. */
export function shownObjects(sightings: readonly Sighting[], catalogue: Catalogue): Shown[] {
  const typed = sightings.map((it) => ({ ...it, fields: { ...it.fields, ...kindShown(it, catalogue) } }));
  const kindIn = ({ fields }: Sighting): string => String(fields.kind).toLowerCase();
  const at = (field: string) => (it: Sighting) => stringAt(it.fields, `metadata.${field}`);
  // A namespace's conditions are often quoted apart from it.
  const going = typed.filter((it) => kindIn(it) === 'namespace' && at('deletionTimestamp')(it));
  const names = new Set(going.flatMap((it) => at('name')(it) ?? []));
  const nameOf = (it: Sighting): unknown =>
    valueAt(it.fields, 'metadata.name') ?? (kindIn(it) === 'namespace' && names.size < 2 ? [...names][0] : Symbol());
  return [...groupBy(typed, nameOf).values()]
    .flatMap((namesakes) => partition(namesakes, (it) => (it.fields.kind === UNKNOWN_KIND ? undefined : kindIn(it))))
    .flatMap((alike) => partition(alike, at('namespace')))
    .map((same) => same.reduce(merged))
    .filter(({ isAside }) => !isAside)
    .map(({ fields, ...rest }) => ({ ...rest, object: toObject(fields) }))
    .map((it) => (!it.showsDeletion && saysItIsLeaving(it.object) ? leaving(it) : it));
}

function saysItIsLeaving(object: KubeObject): boolean {
  const states = conditionsOf(object).flatMap(({ type, status, reason }) => [reason, status === 'True' ? type : '']);
  return [stringAt(object, 'status.phase'), stringAt(object, 'status.state'), ...states].some(
    (it) => LEAVING.test(it ?? '') || OF_NAMESPACE.test(it ?? ''),
  );
}

function leaving({ object, ...rest }: Shown): Shown {
  const metadata = { ...object.metadata, deletionTimestamp: SOME_TIME };
  return { ...rest, showsDeletion: true, object: { ...object, metadata } };
}

/** Those that lack the key join the others if those agree. */
function partition(sightings: Sighting[], keyOf: (it: Sighting) => string | undefined): Sighting[][] {
  const keys = new Set(sightings.flatMap((it) => keyOf(it) ?? []));
  return keys.size > 1 ? [...groupBy(sightings, keyOf).values()] : [sightings];
}

export function merged(a: Sighting, b: Sighting): Sighting {
  const fields = mergeValues(a.fields, b.fields) as Fields;
  // A kind that is spelled out is better than one from a command line.
  if (/.[A-Z]/.test(String(b.fields.kind))) fields.kind = b.fields.kind;
  return {
    type: (b.type?.includes('.') && b.type) || (a.type ?? b.type),
    showsDeletion: a.showsDeletion || b.showsDeletion,
    usedBy: b.usedBy ?? a.usedBy,
    events: [...(a.events ?? []), ...(b.events ?? [])],
    isAside: a.isAside && b.isAside,
    fields,
  };
}

function mergeValues(a: unknown, b: unknown, key = ''): unknown {
  if (isRecord(a) && isRecord(b)) {
    const keys = [...new Set([...Object.keys(a), ...Object.keys(b)])];
    return Object.fromEntries(keys.map((inner) => [inner, mergeValues(a[inner], b[inner], inner)]));
  }
  if (key === 'conditions' && Array.isArray(a) && Array.isArray(b)) {
    const byType = groupBy([...a, ...b], (condition) => stringAt(condition, 'type'));
    return [...byType.values()].map((same) => same.findLast((it) => stringAt(it, 'message')) ?? same[0]);
  }
  return [SOME_TIME, UNKNOWN_API_VERSION, UNKNOWN_KIND, undefined, null].includes(a as string) ? (b ?? a) : a;
}

/** The kind that a word on a command line means. */
export function kindOf(type: string, fields?: Fields): Kind {
  const { apiVersion, kind } = typeOf(type, fields);
  const isKnown = groupOf(apiVersion) !== '' || Object.values(builtin).some((it) => it.kind === kind);
  return { apiVersion: isKnown ? apiVersion : UNKNOWN_API_VERSION, kind };
}

function kindShown({ type, fields }: Sighting, catalogue: Catalogue): Kind {
  const [stated, apiVersion] = [stringAt(fields, 'kind'), stringAt(fields, 'apiVersion')];
  if (stated && apiVersion) return { kind: stated, apiVersion };
  const finalizers = stringsAt(fields, 'metadata.finalizers');
  const isNamespace =
    stringsAt(fields, 'spec.finalizers').includes('kubernetes') ||
    recordsAt(fields, 'status.conditions').some((it) => OF_NAMESPACE.test(String(it.type)));
  const word = type ?? stated ?? (isNamespace ? 'namespace' : finalizers.map((it) => BY_FINALIZER[it]).find(Boolean));
  const guess = word ? kindOf(word, fields) : { kind: UNKNOWN_KIND, apiVersion: UNKNOWN_API_VERSION };
  const kind = stated ?? guess.kind;
  const catalogued = finalizers
    .flatMap((finalizer) => finalizerEntry(catalogue, finalizer, kind)?.kinds ?? [])
    .map(splitKind)
    .find((it) => it.group && it.kind.toLowerCase() === kind.toLowerCase());
  if (catalogued && guess.apiVersion === UNKNOWN_API_VERSION)
    return { kind: catalogued.kind, apiVersion: apiVersion ?? `${catalogued.group}/v1` };
  return { kind, apiVersion: apiVersion ?? guess.apiVersion };
}

/** People blank out or mangle some fields. Each that does not fit is left out, but a deletion stays one. */
function toObject(fields: Fields): KubeObject {
  const { metadata: given, ...body } = withoutBlanks(fields) as Fields;
  const head = { apiVersion: String(body.apiVersion), kind: String(body.kind) };
  const metadata: ObjectMeta = { name: UNNAMED, uid: '' };
  for (const [key, value] of Object.entries(isRecord(given) ? given : {})) {
    try {
      const read = toStoredObject({ ...head, metadata: { name: UNNAMED, [key]: value } }, { file: '' }).metadata;
      if (key in read) Object.assign(metadata, { [key]: valueAt(read, key) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (key === 'deletionTimestamp') metadata.deletionTimestamp = SOME_TIME;
    }
  }
  if (isClusterScoped(head)) delete metadata.namespace;
  return { ...body, ...head, metadata };
}

function withoutBlanks(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutBlanks) : undefined;
  if (!isRecord(value)) return value ?? undefined;
  const entries = Object.entries(value).map(([key, item]) => [key, withoutBlanks(item)]);
  const kept = entries.filter(([, item]) => item !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
