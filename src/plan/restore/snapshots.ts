// Created as it was, a VolumeSnapshot or its Content would take a new snapshot, of today's data, under the old name.
// So each comes back as an import of the stored snapshot, which the snapshot controller calls pre-provisioned.

import { type Fields, stringAt, valueAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupOf, type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { Step } from '../../model/step.ts';
import type { Fate, Saved, SavedRun } from './run.ts';

const GROUP = 'snapshot.storage.k8s.io';
const CONTENT: Resource = {
  group: GROUP,
  version: 'v1',
  kind: 'VolumeSnapshotContent',
  plural: 'volumesnapshotcontents',
  namespaced: false,
};
/** With this annotation, the driver destroys the stored snapshot as soon as its Content is deleted, bound or not. */
const BEING_DELETED = 'snapshot.storage.kubernetes.io/volumesnapshot-being-deleted';
const BEING_CREATED = 'snapshot.storage.kubernetes.io/volumesnapshot-being-created';

/** How a VolumeSnapshot gets its stored snapshot back. */
type Source = { contentName: string; steps: Step[] } | { loss: string };

export function isSnapshot({ apiVersion, kind }: KubeObject): boolean {
  return groupOf(apiVersion) === GROUP && kind === 'VolumeSnapshot';
}

export function isContent({ apiVersion, kind }: KubeObject): boolean {
  return groupOf(apiVersion) === GROUP && kind === CONTENT.kind;
}

export function contentOf(snapshot: KubeObject): (Ref & { resource: Resource }) | undefined {
  const name =
    stringAt(snapshot, 'status.boundVolumeSnapshotContentName') ??
    stringAt(snapshot, 'spec.source.volumeSnapshotContentName');
  return name && isSnapshot(snapshot)
    ? { apiVersion: `${GROUP}/v1`, kind: CONTENT.kind, name, resource: CONTENT }
    : undefined;
}

/** Undefined for other kinds. */
export function snapshotFate(run: SavedRun, saved: Saved): Fate | undefined {
  const { object } = saved;
  if (groupOf(object.apiVersion) === `group${GROUP}` && !object.kind.endsWith('Class')) {
    return { type: 'lost', reason: 'it would take new snapshots; import the stored ones by hand' };
  }
  if (isContent(object)) {
    const loss = whyNotImportable(object, saved.intent);
    return loss ? { type: 'lost', reason: loss } : { type: 'recreate', object: importOf(object) };
  }
  if (!isSnapshot(object)) return undefined;
  const source = sourceOf(run, object);
  if ('loss' in source) return { type: 'lost', reason: source.loss };
  const spec = { ...(object.spec as Fields), source: { volumeSnapshotContentName: source.contentName } };
  return { type: 'recreate', object: { ...object, spec, status: undefined } };
}

/** For a VolumeSnapshot that was removed and comes back: what gives it a Content, and the wait until it can be used. */
export function planSnapshot(run: SavedRun, { resource, object }: Saved): Step[] {
  const source = sourceOf(run, object);
  const { apiVersion, kind, metadata } = object;
  if ('loss' in source || isReady(run.live(refOf(object)))) return [];
  const byName = { apiVersion, kind, metadata: { namespace: metadata.namespace, name: metadata.name } };
  const wait: Step = {
    action: 'wait',
    resource,
    object: byName,
    until: { type: 'holds', goal: 'be ready', test: isReady },
  };
  return isReady(object) ? [...source.steps, wait] : source.steps;
}

function sourceOf(run: SavedRun, snapshot: KubeObject): Source {
  const ref = contentOf(snapshot);
  if (!ref) return { loss: 'it had not been taken yet, and would now be taken of other data' };
  const { metadata } = snapshot;
  const importName = `restored-${metadata.uid}`;
  const successor = run.live(refOf(snapshot));
  const [content, saved] = [run.live(ref), run.named(ref)];
  if (isReady(successor) && stringAt(successor, 'spec.source.volumeSnapshotContentName') === importName) {
    return { contentName: importName, steps: [] };
  }
  if (!content) {
    const isKnown = run.isAbsent(ref);
    if (isKnown && saved && run.wasRemoved(saved) && !whyNotImportable(saved.object, saved.intent)) {
      return { contentName: ref.name, steps: [] };
    }
    return { loss: `its content ${ref.name} ${isKnown ? 'no longer exists' : 'cannot be read'}` };
  }

  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((key) =>
    stringAt(content, `spec.volumeSnapshotRef.${key}`),
  );
  const isOurs = !uid || uid === metadata.uid || uid === successor?.metadata.uid;
  if (namespace !== metadata.namespace || name !== metadata.name || !isOurs) {
    return { loss: `its content ${ref.name} now belongs to another VolumeSnapshot, ${namespace}/${name}` };
  }
  if (uid !== metadata.uid) return { contentName: ref.name, steps: [] };
  const loss = whyNotImportable(content, 'delete');
  if (loss) return { loss };
  if (stringAt(content, 'spec.source.snapshotHandle')) {
    const patch = {
      metadata: { annotations: { [BEING_DELETED]: null } },
      spec: { volumeSnapshotRef: { uid: null, resourceVersion: null } },
    };
    const purpose = 'bind its VolumeSnapshot again';
    return { contentName: ref.name, steps: [{ action: 'patch', resource: CONTENT, object: content, patch, purpose }] };
  }
  // The source of a Content cannot be changed. The old one is retained, so it is harmless where it is.
  const copy = importOf(content);
  const object = { ...copy, metadata: { name: importName, annotations: copy.metadata.annotations } };
  const reason = 'it imports the stored snapshot, and no new one is taken';
  return { contentName: importName, steps: [{ action: 'create', resource: CONTENT, object, reason }] };
}

function whyNotImportable(content: KubeObject, intent: Saved['intent']): string | undefined {
  if (!handleOf(content)) return 'no snapshot had been stored yet';
  const isDestroyed = stringAt(content, 'spec.deletionPolicy') !== 'Retain' && intent !== 'release';
  return isDestroyed ? 'the stored snapshot is destroyed, under the deletion policy Delete' : undefined;
}

function isReady(snapshot: KubeObject | undefined): boolean {
  return valueAt(snapshot, 'status.readyToUse') === true;
}

function handleOf(content: KubeObject): string | undefined {
  return stringAt(content, 'spec.source.snapshotHandle') ?? stringAt(content, 'status.snapshotHandle');
}

/** Always retained: until it is bound, nothing else would keep a delete of this object from destroying the snapshot. */
function importOf(content: KubeObject): KubeObject {
  const { [BEING_DELETED]: _deleted, [BEING_CREATED]: _created, ...annotations } = content.metadata.annotations ?? {};
  const { namespace, name } = valueAt(content, 'spec.volumeSnapshotRef') as Fields;
  const source = { snapshotHandle: handleOf(content) };
  const spec = {
    ...(content.spec as Fields),
    deletionPolicy: 'Retain',
    source,
    volumeSnapshotRef: { namespace, name },
  };
  return { ...content, metadata: { ...content.metadata, annotations }, spec, status: undefined };
}
