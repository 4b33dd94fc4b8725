// Makes objects and Events of what pastes show, for the same rules as judge a cluster. They answer no list, so they
// never prove that something is absent.
import type { Catalogue } from '../../catalogue/catalogue.ts';
import { type ShownEvent, type Sighting, SOME_TIME } from '../../input/paste/sighting.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { SECOND } from '../../model/duration.ts';
import { EXCERPT_UID, type Excerpt, UNKNOWN_TIME } from '../../model/excerpt.ts';
import { type Fields, isRecord, stringsAt, valueAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { redactor } from '../../secrets/redact.ts';
import type { Snapshot } from '../../snapshot/snapshot.ts';
import { type Contents, snapshotOf } from '../dump.ts';
import { type Shown, shownObjects } from './objects.ts';
import type { Paste } from './paste.ts';

export function snapshotWithPastes(
  dumps: readonly Contents[],
  pastes: readonly Paste[],
  catalogue: Catalogue,
): Snapshot {
  const now = Date.now();
  const parts = [...dumps, ...pastes.map(({ contents }) => contents)];
  const whole = parts.flatMap(({ objects }) => objects);
  const shown = shownObjects([...pastes.flatMap(({ sightings }) => sightings), ...subjectsOf(whole)], catalogue);
  const byName = groupBy(shown.length > 0 ? whole : [], ({ metadata }) => metadata.name);
  const owners = groupBy([...whole, ...shown.map(({ object }) => object)].flatMap(ownersOf), ({ name }) => name);
  const claims = shown.filter(({ object }) => isKind(object, builtin.claim));
  const excerpts = new Map<string, Excerpt>();
  const objects = shown.flatMap((it, index) => {
    const { name, namespace, uid } = it.object.metadata;
    const isSameKind = ({ kind }: { kind: string }): boolean => kind.toLowerCase() === it.object.kind.toLowerCase();
    const twin = byName
      .get(name)
      ?.find((other) => isSameKind(other) && other.metadata.namespace === (namespace ?? other.metadata.namespace));
    // A manifest, or an earlier state, does not speak against a deletion.
    if (twin && (isTerminating(twin) || !isTerminating(it.object))) return eventsOf(it, twin, now);
    // With another UID than its dependents know, it would seem to have been replaced.
    const known = twin?.metadata.uid || uid || owners.get(name)?.find(isSameKind)?.uid;
    const object = completed(it, claims, known || `${EXCERPT_UID}${index}`);
    excerpts.set(object.metadata.uid, { type: it.type, showsDeletion: it.showsDeletion, usedBy: it.usedBy });
    return [object, ...eventsOf(it, object, now)];
  });
  const damage = pastes.flatMap((paste) => paste.damage);
  const gaps = damage.map(({ message }) => ({ resource: '*', type: 'failed' as const, reason: message }));
  const snapshot = snapshotOf([...parts, { objects, gaps }], now, catalogue);

  // The words in a status are kept only of an object that is terminating, as this one may be.
  const redact = redactor(catalogue);
  for (const object of objects.filter(({ metadata }) => excerpts.get(metadata.uid)?.showsDeletion === false)) {
    const kept = redact({ ...object, metadata: { ...object.metadata, deletionTimestamp: SOME_TIME } });
    if (object.status) snapshot.put({ ...kept, metadata: { ...kept.metadata, deletionTimestamp: undefined } }, true);
  }
  snapshot.suppliedLogs = pastes.flatMap(({ records }) => records);
  snapshot.pasted = {
    excerpts,
    statements: pastes.flatMap(({ statements }) => statements),
    releases: pastes.flatMap(({ releases }) => releases),
    damage,
  };
  return snapshot;
}

/** What Events are about, if they are all there is. Beside other objects, they may be of those that have gone since. */
function subjectsOf(objects: readonly KubeObject[]): Sighting[] {
  if (!objects.every((object) => isKind(object, builtin.event))) return [];
  return objects.flatMap(({ involvedObject }) => {
    if (!isRecord(involvedObject)) return [];
    const { apiVersion, kind, name, namespace, uid } = involvedObject;
    return { showsDeletion: false, fields: { apiVersion, kind, metadata: { name, namespace, uid } } };
  });
}

/** With what Kubernetes guarantees, and what other parts of the paste say of it. */
function completed({ object }: Shown, claims: readonly Shown[], uid: string): KubeObject {
  const metadata = { ...object.metadata, uid };
  const spec: Fields = isRecord(object.spec) ? { ...object.spec } : {};
  if (isKind(object, builtin.namespace)) {
    if (stringsAt(spec, 'finalizers').length === 0) spec.finalizers = ['kubernetes'];
    if (valueAt(object, 'status.phase') === 'Terminating') metadata.deletionTimestamp ??= SOME_TIME;
  }
  // Kubernetes keeps this finalizer on a volume for as long as its claim exists.
  const isClaim = ({ object: it }: Shown): boolean =>
    it.metadata.name === valueAt(spec, 'claimRef.name') && valueAt(it, 'spec.volumeName') === metadata.name;
  if (isKind(object, builtin.volume) && isTerminating(object) && claims.some(isClaim))
    metadata.finalizers ??= ['kubernetes.io/pv-protection'];
  if (isKind(object, builtin.pod) && metadata.deletionTimestamp === SOME_TIME && finalizersOf(object).length === 0) {
    // A table does not show the grace period. With one, the rules go on to look at the Node.
    metadata.deletionGracePeriodSeconds ??= 1;
    metadata.deletionTimestamp = new Date(UNKNOWN_TIME + metadata.deletionGracePeriodSeconds * SECOND).toISOString();
  }
  if (isKind(object, builtin.pod)) {
    const used = claims.filter(
      (it) => it.usedBy?.includes(metadata.name) && it.object.metadata.namespace === metadata.namespace,
    );
    if (used.length > 0)
      spec.volumes ??= used.map((it) => ({ persistentVolumeClaim: { claimName: it.object.metadata.name } }));
  }
  return { ...object, metadata, ...(Object.keys(spec).length > 0 && { spec }) };
}

function eventsOf({ events = [] }: Shown, { kind, metadata }: KubeObject, now: number): KubeObject[] {
  const { name, namespace = 'default', uid } = metadata;
  return events.map(({ type, reason, message, from, age, count }: ShownEvent, index) => ({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${kind}.${name}.${uid}.${index}`, namespace, uid: `${EXCERPT_UID}${uid}.${index}` },
    involvedObject: { kind, name, ...(uid && { uid }) },
    source: { component: from },
    lastTimestamp: age === undefined ? undefined : new Date(now - age).toISOString(),
    ...{ type, reason, message, count },
  }));
}
