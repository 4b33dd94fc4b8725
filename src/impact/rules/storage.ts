// Reclaim policies, the deletion policies of snapshots, and a StatefulSet's retention policy.

import type { Graph } from '../../graph/graph.ts';
import { RECLAIM_POLICY, STORAGES } from '../../graph/storages.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { stringAt, valueAt, valuesAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import { groupKindOf, refTo } from '../../model/ref.ts';
import { splitKind } from '../../snapshot/kinds.ts';
import type { Cascade, Consequence, Removal } from '../cascade.ts';
import type { Trigger } from '../triggers.ts';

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

/** The claim of a volume, or the snapshot of a content. */
export function claimOf(graph: Graph, store: KubeObject): KubeObject | undefined {
  const storage = STORAGES.find(({ kind }) => kind === groupKindOf(store));
  const namespace = storage && stringAt(graph.whole(store), `${storage.claimRef}.namespace`);
  const claims = storage && namespace ? graph.list(splitKind(storage.claimKind), { namespace }).objects : [];
  return claims.find((claim) => {
    const found = storeOf(graph, claim);
    return typeof found === 'object' && found.metadata.uid === store.metadata.uid;
  });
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

/** A volume that has lost its claim is kept by its policy alone, and one with a claim by its reference to that. */
export function reclaimedByEdit({ graph, edits }: Cascade, trigger: Trigger): Consequence[] {
  if ((trigger.action !== 'patch' && trigger.action !== 'configure') || !isKind(trigger.object, builtin.volume))
    return [];
  const { object } = trigger;
  const before = trigger.action === 'patch' ? graph.whole(object) : object;
  const claimRef = edits.valueAt(object, 'spec.claimRef');
  const isRebound = stringAt(claimRef, 'uid') !== stringAt(before, 'spec.claimRef.uid');
  const wasKept = stringAt(before, RECLAIM_POLICY) === 'Retain';
  if (edits.valueAt(object, RECLAIM_POLICY) === 'Retain' || !(wasKept || isRebound)) return [];
  const isReleased = !isRebound && stringAt(before, 'status.phase') === 'Released';
  return isReleased || hasLostClaim(graph, claimRef, isRebound) ? [{ object, via: 'reclaim' }] : [];
}

/** A volume that was copied from another cluster, or another time, names a claim's old UID. */
export function isReclaimedOnArrival(graph: Graph, { action, object }: Trigger): boolean {
  if (action !== 'apply' || !isKind(object, builtin.volume)) return false;
  const isRetained = (stringAt(object, RECLAIM_POLICY) ?? 'Retain') === 'Retain';
  return !isRetained && hasLostClaim(graph, valueAt(object, 'spec.claimRef'), true);
}

/** Without a UID, a reference only reserves the volume. */
export function hasLostClaim(graph: Graph, claimRef: unknown, ifUnread: boolean): boolean {
  const [uid, name = '', namespace] = ['uid', 'name', 'namespace'].map((key) => stringAt(claimRef, key));
  if (!uid) return false;
  const found = graph.find(refTo(builtin.claim, name, namespace));
  if (found.state === 'unknown') return ifUnread;
  return found.state === 'absent' || found.object.metadata.uid !== uid || isTerminating(found.object);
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
  const isNew = action === 'create' || action === 'recreate' || action === 'apply';
  const isEdit = action === 'patch' || action === 'scale' || 'result' in trigger;
  if (!isKind(set, builtin.statefulSet) || !(isNew || isEdit)) return [];
  const setting = (path: string): unknown => {
    if (trigger.action === 'scale' && path === 'spec.replicas') return trigger.replicas;
    return isNew ? valueAt(set, path) : edits.valueAt(set as KubeObject, path);
  };
  const scale = scaleOf(setting);
  const before = 'result' in trigger ? scaleOf((path) => valueAt(set, path)) : undefined;
  const beginsToDelete = scale.deletesClaims && !before?.deletesClaims;
  if ((isNew || before) && !beginsToDelete && !(before && shrinks(before, scale))) return [];

  const { namespace, name } = set.metadata;
  const isSurplus = (ordinal?: number): boolean => ordinal !== undefined && !holds(scale, ordinal);
  const pods = graph.list(builtin.pod, { namespace }).objects.filter((pod) => isSurplus(ordinalOf(pod, [name])));
  const ordinals = pods.map((pod) => ordinalOf(pod, [name]));
  // A Pod that is missing at this moment may be back by the time of the write.
  const mayHavePod = (ordinal: number): boolean =>
    ordinals.includes(ordinal) || (before !== undefined && holds(before, ordinal) && isSurplus(ordinal));
  const spec = { volumeClaimTemplates: setting('spec.volumeClaimTemplates') };
  const claims = scale.deletesClaims ? claimsOfSet(graph, { ...set, spec }, mayHavePod) : [];
  return [
    ...pods.filter((pod) => !isTerminating(pod)).map((object): Consequence => ({ object, via: 'scale' })),
    ...claims.map((object): Consequence => ({ object, via: 'retention' })),
  ];
}

/** An apply shrinks a StatefulSet that deletes its claims, and those could not be listed. */
export function mayShedUnreadClaims(graph: Graph, trigger: Trigger): boolean {
  if (!('result' in trigger) || !isKind(trigger.object, builtin.statefulSet)) return false;
  const { object, result } = trigger;
  const scale = scaleOf((path) => valueAt(result, path));
  if (!scale.deletesClaims || !valueAt(result, 'spec.volumeClaimTemplates')) return false;
  const before = scaleOf((path) => valueAt(object, path));
  return shrinks(before, scale) && !graph.list(builtin.claim, { namespace: object.metadata.namespace }).trust;
}

interface Scale {
  first: number;
  replicas: number;
  deletesClaims: boolean;
}

function scaleOf(setting: (path: string) => unknown): Scale {
  return {
    first: Number(setting('spec.ordinals.start') ?? 0),
    replicas: Number(setting('spec.replicas') ?? 1),
    deletesClaims: setting('spec.persistentVolumeClaimRetentionPolicy.whenScaled') === 'Delete',
  };
}

function holds({ first, replicas }: Scale, ordinal: number): boolean {
  return ordinal >= first && ordinal < first + replicas;
}

function shrinks({ first, replicas }: Scale, after: Scale): boolean {
  return replicas > 0 && !(holds(after, first) && holds(after, first + replicas - 1));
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
