// A finalizer can hold an owner for hours. Whatever is given to it in that time goes with it, and was in no plan.

import { isInCondemnedContainer } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import type { Cascade, Removal } from '../impact/cascade.ts';
import { detachSteps } from '../impact/detach.ts';
import { type Effect, effectsOf } from '../impact/effects.ts';
import { follow } from '../impact/follow.ts';
import { isProtected } from '../model/conventions.ts';
import { isStill, isTerminating, type KubeObject, ownerUidsOf } from '../model/object.ts';
import { refOf } from '../model/ref.ts';
import type { DeleteStep, Step } from '../model/step.ts';
import { retentionOf } from './gate.ts';

export interface LateDependents {
  /** They journal the late dependents, detach the protected ones and retain volumes. */
  waves: Step[][];
  effects: Effect[];
  protectedObjects: KubeObject[];
}

export interface Wait {
  /** The objects whose deletion has begun, as they were planned. */
  owners: readonly KubeObject[];
  /** Whether it has been shown and journalled. */
  isKnown(object: KubeObject): boolean;
  retainVolumes?: boolean;
}

/** What Kubernetes will take after these owners and was not known, or has been protected since. */
export function lateDependents(graph: Graph, { owners, isKnown, retainVolumes }: Wait): LateDependents {
  const deletions = owners.flatMap((owner) => deletionOf(graph, owner));
  const unguarded = follow(graph, deletions);
  const exposed = collectedIn(unguarded, () => true).filter(({ object }) => isProtected(object));
  // None of its owners stays, or it would not be collected.
  const detaching = exposed
    .filter(({ via }) => via === 'owner')
    .flatMap(({ object }) => detachSteps(graph, object, ownerUidsOf(object), 'it is protected'));
  const late = collectedIn(unguarded, (object) => !isKnown(object));
  const atStake = [...new Set([...late, ...exposed])];
  const retaining = (retainVolumes ? atStake : exposed).flatMap((removal) => retentionOf(unguarded, removal));

  const guarded = follow(graph, [...detaching, ...retaining, ...deletions]);
  const reason = 'it goes with an object whose deletion had begun';
  const saving = atStake.flatMap(({ object }) =>
    located(graph, object).map(
      (subject): Step => ({ action: 'save', ...subject, stays: !guarded.takes(object), reason }),
    ),
  );
  const causes = new Set(late.map(({ object }) => object.metadata.uid));
  return {
    waves: [saving, [...detaching, ...retaining]],
    effects: late.length > 0 ? effectsOf(guarded).filter(({ cause }) => causes.has(cause)) : [],
    protectedObjects: exposed.map(({ object }) => object),
  };
}

/** Saves what a terminating namespace or CRD takes whatever we do, for when the plan that would save it does not run. */
export function savingCondemned(cascade: Cascade, isKnown: Wait['isKnown']): Step[] {
  const { graph, removals } = cascade;
  const reason = 'its namespace or CRD is being deleted already, so it cannot be kept';
  return [...removals.values()]
    .filter(({ object }) => !isKnown(object) && isInCondemnedContainer(graph, object))
    .flatMap(({ object }) => located(graph, object))
    .map((subject) => ({ action: 'save', ...subject, reason }));
}

/** Its finalizers say what goes with it now. Once `orphan` has done its work, a new dependent is collected after all. */
function deletionOf(graph: Graph, owner: KubeObject): DeleteStep[] {
  const live = graph.get(refOf(owner));
  return isStill(owner, live) && isTerminating(live)
    ? located(graph, live).map((it) => ({ action: 'delete', ...it }))
    : [];
}

/** The chosen dependents and volumes, and all that follows from them. What an owner's own cleanup does was weighed in the plan. */
function collectedIn({ removals }: Cascade, isChosen: (dependent: KubeObject) => boolean): Removal[] {
  const found = new Set<Removal | undefined>();
  for (const removal of removals.values()) {
    const { via, object, from } = removal;
    if (via === 'owner' || via === 'reclaim' ? isChosen(object) : found.has(from)) found.add(removal);
  }
  return [...removals.values()].filter((removal) => found.has(removal));
}
