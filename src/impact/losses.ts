// What a write would destroy though nobody agreed to lose it.

import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { everything, isCondemned, isInCondemnedContainer, namespaceState } from '../graph/contents.ts';
import { type Deployed, destructiveEntry } from '../graph/deployed.ts';
import { isGarbage } from '../graph/garbage.ts';
import type { Graph } from '../graph/graph.ts';
import { liveOwnersOf, ownerState } from '../graph/owners.ts';
import { cleanupsOf, isContainer } from '../graph/traits.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { indexBy } from '../model/collections.ts';
import { isProtected } from '../model/conventions.ts';
import { valueAt } from '../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, ownersOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Cascade, Removal } from './cascade.ts';
import { fateOfReowned } from './rules/children.ts';
import { prunedBy } from './rules/prunes.ts';
import { claimOf, isReclaimedOnArrival, mayShedUnreadClaims, STORAGE_KINDS, storeOf } from './rules/storage.ts';

export interface Loss {
  type:
    | 'protected'
    | 'exposed'
    | 'pruned'
    | 'started'
    | 'applied'
    | 'replaced'
    | 'unchecked'
    | 'unread'
    | 'unretained'
    | 'hidden-prune';
  object: KubeObject;
  /** What it follows from: the object whose cleanup is skipped, the GitOps object, the controller that starts, or the object that is replaced. */
  culprit?: Manifest;
  /** For a prune: more goes than we can see, and `object` may be the GitOps object itself. */
  unseen?: Deployed['unseen'];
}

/** `named` holds the UIDs of the objects that the user asked to have deleted. */
export function lossesIn(cascade: Cascade, named: ReadonlySet<string>): Loss[] {
  const removals = [...cascade.removals.values()];
  const isWanted = wantedAmong(cascade, named);
  return [
    ...removals
      .filter(({ object }) => isProtected(object) && !cascade.edits.isRecreated(object))
      .map(({ object }): Loss => ({ type: 'protected', object })),
    ...protectedClaimsOf(cascade).map((object): Loss => ({ type: 'protected', object })),
    ...exposedData(cascade)
      .filter(({ data }) => !goesWithContainer(data))
      .map(({ data, culprit }): Loss => ({ type: 'exposed', object: data.object, culprit })),
    ...removals
      .filter((removal) => prunedBy(cascade.graph, removal) && (removal.starter || !isWanted(removal)))
      .flatMap((removal) => prunedOutside(cascade, removal)),
    ...lossesToEdits(cascade),
    ...removals
      .filter((removal) => mayHideData(cascade, removal))
      .map(({ object }): Loss => ({ type: 'unread', object })),
  ];
}

/** Its namespace or CRD is deleted by this very write, so no cleanup could have kept it. */
function goesWithContainer({ links }: Removal): boolean {
  return links.some(({ via, from }) => via === 'container' && from?.links.some((link) => link.via === 'delete'));
}

/** A claim that stays is destroyed all the same when its volume is let go under it. */
function protectedClaimsOf(cascade: Cascade): KubeObject[] {
  return [...cascade.removals.values()]
    .filter(({ object }) => !cascade.edits.isRecreated(object))
    .flatMap(
      ({ object, links }) => (links.some(({ via }) => via === 'release') && claimOf(cascade.graph, object)) || [],
    )
    .filter((claim) => isProtected(claim) && !cascade.takes(claim));
}

/** The claims whose volumes are out of our sight, and so cannot be retained. */
export function unretainable({ graph, edits, removals }: Cascade): Loss[] {
  return [...removals.values()]
    .filter(({ object }) => isKind(object, builtin.claim) && !edits.isRecreated(object))
    .filter(({ object }) => storeOf(graph, object) === 'unknown')
    .map(({ object }) => ({ type: 'unretained', object }));
}

function lossesToEdits({ graph, edits, removals }: Cascade): Loss[] {
  const losses: Loss[] = [];
  const disowned = new Set<Removal>();
  for (const removal of removals.values()) {
    const { object, via, from } = removal;
    // Only an edit reaches an object in these ways with no removal before it.
    if (from ? disowned.has(from) : via === 'owner' || via === 'expiry') disowned.add(removal);
    if ((!from && (via === 'retention' || via === 'reclaim')) || (disowned.has(removal) && isData(graph, object)))
      losses.push({ type: 'applied', object });
    // A ServiceAccount's tokens and a Service's Endpoints go with it. Only those of a selector are made again.
    const isRenewed = via === 'parent' && from && edits.isRecreated(from.object);
    const successor = isRenewed && (edits.resultOf(from.object) ?? from.object);
    if (from && successor && ![from.object, successor].some((parent) => valueAt(parent, 'spec.selector')))
      losses.push({ type: 'replaced', object, culprit: from.object });
  }
  for (const trigger of edits.triggers) {
    const object = trigger.object as KubeObject;
    if (isReclaimedOnArrival(graph, trigger)) losses.push({ type: 'applied', object });
    const mayBeCollected = trigger.action === 'configure' && fateOfReowned(graph, trigger) === 'unknown';
    if (mayShedUnreadClaims(graph, trigger) || (mayBeCollected && (isData(graph, object) || isProtected(object))))
      losses.push({ type: 'unchecked', object });
  }
  return losses;
}

export function isData(graph: Graph, object: KubeObject): boolean {
  if (isContainer(object) || STORAGE_KINDS.includes(groupKindOf(object))) return true;
  return cleanupsOf(graph, object).some((finalizer) => destroysData(destructiveEntry(graph, object, finalizer)));
}

/** A cleanup that it sets going is known to destroy data, or to prune. */
export function runsDestructiveCleanup(graph: Graph, { object, cleanups }: Removal): boolean {
  return cleanups.some((finalizer) => destroysData(destructiveEntry(graph, object, finalizer)));
}

function destroysData(entry: FinalizerEntry | undefined): boolean {
  return entry?.destroys === 'data' || entry?.prunes !== undefined;
}

export interface Exposure {
  data: Removal;
  /** The dependents between the culprit and the data, the nearest to the data first. */
  through: Removal[];
  culprit: KubeObject;
}

/** The data that the garbage collector would take after a culprit: by default, an object whose cleanup is skipped. */
export function exposedData(
  { graph, removals }: Cascade,
  isCulprit = ({ skipped }: Removal): boolean => skipped.length > 0,
): Exposure[] {
  const dependents = indexBy(removals.values(), ({ links }) =>
    links.filter(({ via }) => via === 'owner' || via === 'retention').map(({ from }) => from),
  );
  const ownerOf = new Map<Removal, Removal | undefined>();
  for (const removal of removals.values()) if (isCulprit(removal)) ownerOf.set(removal, undefined);
  const exposures: Exposure[] = [];
  // A Map's iterator also visits what is added on the way.
  for (const [removal, owner] of ownerOf) {
    if (owner && isData(graph, removal.object)) {
      const line: Removal[] = [];
      for (let above: Removal | undefined = owner; above; above = ownerOf.get(above)) line.push(above);
      exposures.push({ data: removal, through: line.slice(0, -1), culprit: (line.at(-1) ?? owner).object });
      continue;
    }
    for (const dependent of dependents.get(removal) ?? []) {
      if (!ownerOf.has(dependent) && !isCondemned(graph, dependent.object)) ownerOf.set(dependent, removal);
    }
  }
  return exposures;
}

/** Whether somebody asked for this very object to go, or for one that it descends from. A container does not count. */
function wantedAmong({ graph, removals }: Cascade, named: ReadonlySet<string>): (removal: Removal) => boolean {
  const wasAskedFor = (object: KubeObject): boolean =>
    named.has(object.metadata.uid) ||
    isGarbage(graph, object) ||
    (isTerminating(object) && !isInCondemnedContainer(graph, object));
  const parentsOf = (object: KubeObject): KubeObject[] => {
    const links = removals.get(object.metadata.uid)?.links ?? [];
    const takers = links.flatMap(({ via, from }) => (from && (via === 'parent' || via === 'prune') ? from.object : []));
    return [...takers, ...liveOwnersOf(graph, object)].filter((parent) => !isContainer(parent));
  };
  return ({ object, via }) => {
    // Its own deletion has begun, so its prune is no doing of ours unless we clear the way.
    if (isTerminating(object) && via === 'delete') return true;
    const line = new Set([object]);
    for (const member of line) {
      if (wasAskedFor(member)) return true;
      for (const parent of parentsOf(member)) line.add(parent);
    }
    return false;
  };
}

function prunedOutside({ graph, removals }: Cascade, pruner: Removal): Loss[] {
  const { objects = [], unseen } = prunedBy(graph, pruner) ?? {};
  const outside = objects.filter((object) => removals.get(object.metadata.uid)?.pruner && !isCondemned(graph, object));
  const type = pruner.starter ? 'started' : 'pruned';
  const lost = outside.length === 0 && unseen ? [pruner.object] : outside;
  return lost.map((object) => ({ type, object, culprit: pruner.object, unseen }));
}

/** Its cleanup is skipped, and data that depends on it could be among what was not read, or below that. */
function mayHideData({ graph }: Cascade, { object, skipped }: Removal): boolean {
  const { namespace } = object.metadata;
  if (skipped.length === 0 || everything(graph, namespace).trust) return false;
  if (namespace && namespaceState(graph, namespace) === 'terminating') return false;
  return graph.memo(mayHideData, namespace ?? '', () => {
    const known = graph.catalogue.finalizers.filter(destroysData).flatMap(({ kinds = [] }) => kinds);
    const isDataKind = (resource: Resource): boolean =>
      [...STORAGE_KINDS, ...known].some((kind) => kind === kindKey(resource) || kind === resource.kind);
    const hasUnreadOwner = (item: KubeObject): boolean =>
      ownersOf(item).some((owner) => ownerState(graph, item, owner).state === 'unknown');
    return graph.kinds.stored
      .filter((resource) => isDataKind(resource) && (resource.namespaced || !namespace))
      .map((resource) => graph.list(resource, { namespace }))
      .some(({ objects, trust }) => !trust || objects.some(hasUnreadOwner));
  });
}
