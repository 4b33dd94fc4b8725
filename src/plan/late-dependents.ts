// A finalizer can hold an owner for hours. Whatever is given to it in that time goes with it, and was in no plan.

import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import type { Cascade, Removal } from '../impact/cascade.ts';
import { detachSteps } from '../impact/detach.ts';
import { type Effect, effectsOf } from '../impact/effects.ts';
import { follow } from '../impact/follow.ts';
import { reachableFrom } from '../model/collections.ts';
import { isProtected } from '../model/conventions.ts';
import { isStill, isTerminating, type KubeObject, ownerUidsOf } from '../model/object.ts';
import { refOf } from '../model/ref.ts';
import type { DeleteStep, Step } from '../model/step.ts';
import { retentionOf } from './gate.ts';

export interface Wait {
  /** Objects that were to go, as they were planned. Those whose deletion has not begun are passed over. */
  owners: readonly KubeObject[];
  /** The state in which the object with this UID was shown and journalled, if it was. */
  savedAs(uid: string): KubeObject | undefined;
  retainVolumes?: boolean;
}

export interface LateDependents {
  /** They keep what is protected, which is the most urgent, and then journal what is new or has changed. */
  waves: Step[][];
  /** All that still goes after those steps. */
  cascade: Cascade;
  /** Of the objects that are new. */
  effects: Effect[];
  protectedObjects: KubeObject[];
}

/** What is to be done about all that Kubernetes will take after these owners. */
export function lateDependents(graph: Graph, { owners, savedAs, retainVolumes }: Wait): LateDependents {
  const deletions = owners.flatMap((owner) => deletionOf(graph, owner));
  const unguarded = follow(graph, deletions);
  const atStake = takenIn(unguarded).filter(({ object }) => !isTerminating(object));
  const exposed = atStake.filter(({ object }) => isProtected(object));
  const keeping = [...new Set(exposed.map((removal) => holdOn(removal) ?? removal))].flatMap((removal) =>
    // None of its owners stays, or it would not be collected.
    removal.via === 'owner'
      ? detachSteps(graph, removal.object, ownerUidsOf(removal.object), 'to keep what is protected')
      : retentionOf(unguarded, removal),
  );
  const kept = keeping.length > 0 ? follow(graph, [...keeping, ...deletions]) : unguarded;
  const retaining = retainVolumes ? takenIn(kept).flatMap((removal) => retentionOf(kept, removal)) : [];
  const cascade = retaining.length > 0 ? follow(graph, [...keeping, ...retaining, ...deletions]) : kept;

  const isUnsaved = ({ object: { metadata } }: Removal): boolean =>
    !savedAs(metadata.uid) || savedAs(metadata.uid)?.metadata.resourceVersion !== metadata.resourceVersion;
  const saving = (removals: readonly Removal[]): Step[] =>
    removals.flatMap(({ object }) => {
      const stays = !cascade.takes(object);
      const reason = stays ? 'in case it cannot be kept' : 'it goes with a deletion that has begun';
      return located(graph, object).map((subject): Step => ({ action: 'save', ...subject, stays, reason }));
    });
  const others = atStake.filter((it) => !isProtected(it.object) && cascade.takes(it.object) && isUnsaved(it));
  const news = new Set([...exposed, ...others].map(({ object }) => object.metadata.uid).filter((uid) => !savedAs(uid)));
  return {
    waves: [saving(exposed), [...keeping, ...retaining], saving(others)],
    cascade,
    effects: news.size > 0 ? effectsOf(cascade).filter(({ cause }) => news.has(cause)) : [],
    protectedObjects: exposed.map(({ object }) => object),
  };
}

/** Its finalizers say what goes with it now. Once `orphan` has done its work, a new dependent is collected after all. */
function deletionOf(graph: Graph, owner: KubeObject): DeleteStep[] {
  const found = graph.find(refOf(owner));
  const live = found.state === 'present' && isStill(owner, found.object) ? found.object : undefined;
  if (found.state === 'unknown' || (live && !isTerminating(live))) return [];
  const object = live ?? { ...owner, metadata: { ...owner.metadata, finalizers: [] } };
  return located(graph, object).map((subject) => ({ action: 'delete', ...subject }));
}

/** What the owners take along. An owner that has gone takes only its dependents and its volume: its name may be another's. */
function takenIn({ graph, removals }: Cascade): Removal[] {
  const taken = new Set<Removal | undefined>();
  for (const removal of removals.values()) {
    const { via, from } = removal;
    const isThere = from !== undefined && graph.snapshot.entryWithUid(from.object.metadata.uid) !== undefined;
    const isDirect = via === 'owner' || via === 'reclaim' || (isThere && (via === 'parent' || via === 'container'));
    if (from?.via === 'delete' ? isDirect : taken.has(from)) taken.add(removal);
  }
  return [...removals.values()].filter((removal) => taken.has(removal));
}

/** The nearest link above an object that we can cut: an owner reference, or a reclaim policy. */
function holdOn(removal: Removal): Removal | undefined {
  const line = reachableFrom([removal], ({ from }) => (from ? [from] : []));
  return [...line].find(({ via }) => via === 'owner' || via === 'reclaim');
}
