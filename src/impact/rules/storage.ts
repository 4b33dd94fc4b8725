// Reclaim policies, the deletion policies of snapshots, and a StatefulSet's retention policy.

import { refTo } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { stringAt, valueAt, valuesAt } from '../../model/fields.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { isTerminating, ownersOf } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';
import { splitKind } from '../../snapshot/kinds.ts';
import type { Cascade, Consequence, Removal } from '../cascade.ts';
import type { Trigger } from '../triggers.ts';

export const RECLAIM_POLICY = 'spec.persistentVolumeReclaimPolicy';

/** A cluster-scoped object that stands for stored data, and the kind in a namespace that is bound to one. */
interface Storage {
  kind: string;
  claimKind: string;
  /** The store's reference to its claim. */
  claimRef: string;
  /** The claim's field for the name of its store. */
  boundTo: string;
  policy: string;
}

const STORAGES: Storage[] = [
  {
    kind: 'PersistentVolume',
    claimKind: 'PersistentVolumeClaim',
    claimRef: 'spec.claimRef',
    boundTo: 'spec.volumeName',
    policy: RECLAIM_POLICY,
  },
  {
    kind: 'VolumeSnapshotContent.snapshot.storage.k8s.io',
    claimKind: 'VolumeSnapshot.snapshot.storage.k8s.io',
    claimRef: 'spec.volumeSnapshotRef',
    boundTo: 'status.boundVolumeSnapshotContentName',
    policy: 'spec.deletionPolicy',
  },
];

export const STORAGE_KINDS: string[] = STORAGES.flatMap(({ kind, claimKind }) => [kind, claimKind]);

/** The volume of a claim, or the content of a snapshot. */
export function storeOf(graph: Graph, claim: KubeObject): KubeObject | 'unknown' | undefined {
  const storage = STORAGES.find(({ claimKind }) => claimKind === groupKindOf(claim));
  if (!storage) return undefined;
  const { namespace, name, uid } = claim.metadata;
  const { objects, trust } = graph.list(splitKind(storage.kind), { whole: true });
  const field = (store: KubeObject, key: string): string | undefined => stringAt(store, `${storage.claimRef}.${key}`);
  const byClaim = graph.memo(storeOf, storage.kind, () =>
    groupBy(objects, (store) => `${field(store, 'namespace')}/${field(store, 'name')}`),
  );
  const store = byClaim.get(`${namespace}/${name}`)?.find((each) => (field(each, 'uid') ?? uid) === uid);
  if (store || trust) return store;
  const whole = graph.whole(claim);
  return !whole || stringAt(whole, storage.boundTo) ? 'unknown' : undefined;
}

/** What becomes of a store's data once it is let go: `Retain`, `Delete` or `Recycle`. Undefined for other kinds. */
export function policyOf({ edits }: Cascade, store: KubeObject): string | undefined {
  const storage = STORAGES.find(({ kind }) => kind === groupKindOf(store));
  return storage && String(edits.valueAt(store, storage.policy) ?? 'not known');
}

export function reclaimed(cascade: Cascade, from: Removal): Consequence[] {
  const object = storeOf(cascade.graph, from.object);
  return typeof object === 'object' && policyOf(cascade, object) !== 'Retain' ? [{ object, via: 'reclaim', from }] : [];
}

/** A volume that has lost its claim is kept by its policy alone. */
export function reclaimedByEdit(cascade: Cascade, trigger: Trigger): Consequence[] {
  if (trigger.action !== 'patch' || !isKind(trigger.object, builtin.volume)) return [];
  const { object } = trigger;
  const before = cascade.graph.whole(object);
  const wasKept = stringAt(before, 'status.phase') === 'Released' && stringAt(before, RECLAIM_POLICY) === 'Retain';
  return wasKept && policyOf(cascade, object) !== 'Retain' ? [{ object, via: 'reclaim' }] : [];
}

/** The controller gives effect to `whenDeleted` through owner references, which it may not have written yet. */
export function claimsOfDeletedSet({ graph, edits }: Cascade, from: Removal): Consequence[] {
  if (!isKind(from.object, builtin.statefulSet) || from.propagation === 'Orphan') return [];
  const set = isTerminating(from.object) ? undefined : graph.whole(from.object);
  if (!set || edits.valueAt(set, 'spec.persistentVolumeClaimRetentionPolicy.whenDeleted') !== 'Delete') return [];
  return claimsOfSet(graph, set, (ordinal) => hasPod(graph, set, ordinal))
    .filter((claim) => ownersOf(claim).length === 0)
    .map((object) => ({ object, via: 'retention', from }));
}

/** The Pods that a StatefulSet, as it will be, has no place for; and their claims, under `whenScaled: Delete`. */
export function scaledDown({ graph, edits }: Cascade, trigger: Trigger): Consequence[] {
  const { action, object: set } = trigger;
  if (!isKind(set, builtin.statefulSet) || !['create', 'recreate', 'patch', 'scale'].includes(action)) return [];
  const isNew = action === 'create' || action === 'recreate';
  const setting = (path: string): unknown => (isNew ? valueAt(set, path) : edits.valueAt(set as KubeObject, path));
  const deletesClaims = setting('spec.persistentVolumeClaimRetentionPolicy.whenScaled') === 'Delete';
  if (isNew && !deletesClaims) return [];
  const first = Number(setting('spec.ordinals.start') ?? 0);
  const replicas = trigger.action === 'scale' ? trigger.replicas : Number(setting('spec.replicas') ?? 1);
  const { namespace, name } = set.metadata;
  const isSurplus = (ordinal = Number.NaN): boolean => ordinal < first || ordinal >= first + replicas;
  const pods = graph.list(builtin.pod, { namespace }).objects.filter((pod) => isSurplus(ordinalOf(pod, [name])));
  const ordinals = pods.map((pod) => ordinalOf(pod, [name]));
  const spec = { volumeClaimTemplates: setting('spec.volumeClaimTemplates') };
  const claims = deletesClaims ? claimsOfSet(graph, { ...set, spec }, (ordinal) => ordinals.includes(ordinal)) : [];
  return [
    ...pods.filter((pod) => !isTerminating(pod)).map((object): Consequence => ({ object, via: 'scale' })),
    ...claims.map((object): Consequence => ({ object, via: 'retention' })),
  ];
}

function ordinalOf({ metadata }: KubeObject, stems: readonly (string | undefined)[]): number | undefined {
  const [, stem, ordinal] = /^(.+)-(\d+)$/.exec(metadata.name) ?? [];
  return stem && stems.includes(stem) ? Number(ordinal) : undefined;
}

function claimsOfSet(graph: Graph, set: Manifest, fits: (ordinal: number) => boolean): KubeObject[] {
  const { namespace, name } = set.metadata;
  const stems = valuesAt(set, 'spec.volumeClaimTemplates.metadata.name').map((template) => `${template}-${name}`);
  return graph.list(builtin.claim, { namespace }).objects.filter((claim) => {
    const ordinal = ordinalOf(claim, stems);
    return !isTerminating(claim) && ordinal !== undefined && fits(ordinal);
  });
}

/** The controller looks at a claim only on behalf of its Pod. */
function hasPod(graph: Graph, { metadata }: Manifest, ordinal: number): boolean {
  return graph.find(refTo(builtin.pod, `${metadata.name}-${ordinal}`, metadata.namespace)).state !== 'absent';
}
