import type { Graph } from '../../graph/graph.ts';
import { atServedVersion } from '../../graph/owner-lookup.ts';
import { currentOwnerOf, ownerState } from '../../graph/owners.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { type KubeObject, type Manifest, type OwnerReference, ownersOf } from '../../model/object.ts';
import { namesKind, typeOf } from '../../model/owner-types.ts';
import { groupOf } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { type ApplyItem, isWrite, type OwnerRepair } from './decision.ts';

export interface OwnerCheck {
  repairs: OwnerRepair[];
  /** An owner that is being deleted, when no other will keep the object alive. */
  leaving?: KubeObject;
}

type OwnerStanding = { keeps: boolean; repair?: OwnerRepair; leaving?: KubeObject };

/** Judges each owner that the manifest or the live object names. `coming` is from `typesDefinedBy`. */
export function checkOwners(
  graph: Graph,
  manifest: Manifest,
  live: Manifest | undefined,
  coming: ReadonlySet<string> = new Set(),
): OwnerCheck {
  const named = uniqueBy([...declaredOwners(manifest), ...(live ? ownersOf(live) : [])], ({ uid }) => uid);
  const standings = named.map((owner): OwnerStanding => {
    if (!coming.has(typeOf(owner))) return standingOf(graph, manifest, owner);
    // The garbage collector leaves a reference alone only for as long as its type is not served.
    const served = atServedVersion(graph, owner);
    return served ? standingOf(graph, manifest, owner, served) : { keeps: false, repair: { dead: owner } };
  });
  return {
    repairs: standings.flatMap(({ repair }) => repair ?? []),
    leaving: standings.some(({ keeps }) => keeps) ? undefined : standings.find(({ leaving }) => leaving)?.leaving,
  };
}

/** Nobody has checked a manifest's references yet. The server will report those that are incomplete. */
function declaredOwners(manifest: Manifest): OwnerReference[] {
  const owners = manifest.metadata.ownerReferences;
  const isComplete = (owner: OwnerReference | null): boolean =>
    [owner?.apiVersion, owner?.kind, owner?.name, owner?.uid].every((field) => typeof field === 'string' && field);
  return Array.isArray(owners) && owners.every(isComplete) ? owners : [];
}

function standingOf(graph: Graph, object: Manifest, owner: OwnerReference, reference = owner): OwnerStanding {
  const found = ownerState(graph, object, reference);
  if (found.state === 'unknown' || found.state === 'unresolvable') return { keeps: true };
  const current = currentOwnerOf(graph, object, reference);
  const keeps = current !== undefined;
  if (found.state === 'alive') return keeps ? { keeps } : { keeps, leaving: found.owner };
  return { keeps, repair: { dead: owner, successorUid: current?.metadata.uid } };
}

export function withOwnersRepaired<T extends Manifest>(object: T, repairs: readonly OwnerRepair[]): T {
  const repairOf = ({ uid }: OwnerReference): OwnerRepair | undefined => repairs.find(({ dead }) => dead.uid === uid);
  const before = repairs.length > 0 ? declaredOwners(object) : [];
  if (!before.some(repairOf)) return object;
  const kept = before.filter((owner) => !repairOf(owner));
  const hasController = kept.some(({ controller }) => controller);
  const adopters = before.flatMap((owner) => {
    const uid = repairOf(owner)?.successorUid;
    return uid ? [{ ...owner, uid, ...(hasController ? { controller: false } : {}) }] : [];
  });
  const owners = uniqueBy([...kept, ...adopters], ({ uid }) => uid);
  const { ownerReferences: _before, ...metadata } = object.metadata;
  return { ...object, metadata: owners.length > 0 ? { ...metadata, ownerReferences: owners } : metadata };
}

/** An object that was detached from a dead owner goes to the owner of that name which the set has since created. */
export function adoptionsIn(set: readonly ApplyItem[]): Map<Step, ApplyItem> {
  const written = set.filter(({ status }) => status === 'done');
  const created = groupBy(
    written.map(({ manifest }) => manifest),
    ({ metadata }) => metadata.name,
  );
  const adoptions = new Map<Step, ApplyItem>();
  for (const item of written) {
    const { decision, stored: object } = item;
    if (!object || !isWrite(decision)) continue;
    const isBack = (owner: OwnerReference): boolean =>
      (created.get(owner.name) ?? []).some(
        ({ apiVersion, kind, metadata: { namespace } }) =>
          namesKind(owner, groupOf(apiVersion), kind) && (!namespace || namespace === object.metadata.namespace),
      );
    const owners = decision.repairs.flatMap(({ dead, successorUid }) => (!successorUid && isBack(dead) ? dead : []));
    if (owners.length > 0) adoptions.set({ action: 'adopt', resource: decision.resource, object, owners }, item);
  }
  return adoptions;
}
