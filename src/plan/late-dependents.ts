// A finalizer can hold an owner for hours. Whatever is given to it in that time goes with it, and was in no plan.

import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import type { Cascade, Removal } from '../impact/cascade.ts';
import { detachSteps } from '../impact/detach.ts';
import { type Effect, effectsOf, isGrave } from '../impact/effects.ts';
import { follow } from '../impact/follow.ts';
import { builtin, isKind } from '../model/builtins.ts';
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
  /** Whether it was in a plan that has been agreed to. */
  wasShown(effect: Effect): boolean;
  /** The UIDs of the objects that we have tried to edit, and could not. */
  unyielding: ReadonlySet<string>;
  /** What was not shown may happen all the same. */
  agreesInAdvance?: boolean;
  retainVolumes?: boolean;
}

export interface LateDependents {
  /** The most urgent waves. They keep what is protected, and hold back the losses that nobody has agreed to. */
  keeping: Step[][];
  /** They journal what is new or has changed, and still goes. */
  saving: Step[];
  /** All that still goes after those steps, and the part of its effects that has not been shown. */
  cascade: Cascade;
  effects: Effect[];
  protectedObjects: KubeObject[];
  /** The objects that would have been lost without consent. */
  heldBack: KubeObject[];
}

/** What is to be done about all that Kubernetes will take after these owners. */
export function lateDependents(graph: Graph, wait: Wait): LateDependents {
  const deletions = wait.owners.flatMap((owner) => deletionOf(graph, owner));
  const unguarded = follow(graph, deletions);
  const atStake = takenIn(unguarded).filter(({ object }) => !isTerminating(object));
  const uids = new Set(atStake.map(({ object }) => object.metadata.uid));
  const after = (holds: Step[]): Cascade => (holds.length > 0 ? follow(graph, [...holds, ...deletions]) : unguarded);
  const newsIn = (cascade: Cascade): Effect[] =>
    effectsOf(cascade).filter((effect) => uids.has(effect.cause) && !wait.wasShown(effect));

  const exposed = atStake.filter(({ object }) => isProtected(object));
  const protecting = holdsOn(unguarded, exposed, wait, 'to keep what is protected');
  const guarded = after(protecting);
  const news = newsIn(guarded);
  const lost = news.flatMap((it) => (lacksConsent(guarded, it, wait) && guarded.removals.get(it.cause)) || []);
  const holding = holdsOn(guarded, lost, wait, 'its loss was not in the plan');
  const cascade = holding.length > 0 ? after([...protecting, ...holding]) : guarded;

  const isUnsaved = ({ object: { metadata } }: Removal): boolean =>
    !wait.savedAs(metadata.uid) || wait.savedAs(metadata.uid)?.metadata.resourceVersion !== metadata.resourceVersion;
  const saves = (removals: readonly Removal[]): Step[] =>
    removals.flatMap(({ object }) => {
      const stays = !cascade.takes(object);
      const reason = stays ? 'in case it cannot be kept' : 'it goes with a deletion that has begun';
      return located(graph, object).map((subject): Step => ({ action: 'save', ...subject, stays, reason }));
    });
  return {
    keeping: [saves(exposed), [...protecting, ...holding]],
    saving: saves(atStake.filter((it) => !isProtected(it.object) && cascade.takes(it.object) && isUnsaved(it))),
    cascade,
    effects: holding.length > 0 ? newsIn(cascade) : news,
    protectedObjects: exposed.map(({ object }) => object),
    heldBack: lost.map(({ object }) => object).filter((object) => !cascade.takes(object)),
  };
}

function lacksConsent(cascade: Cascade, effect: Effect, { agreesInAdvance, retainVolumes }: Wait): boolean {
  const isOfVolume = [builtin.volume, builtin.claim].some((kind) => isKind(effect.objects[0], kind));
  return isGrave(cascade, effect) && (!agreesInAdvance || (retainVolumes === true && isOfVolume));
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

/** The steps that cut the nearest link above each object that we can: a reclaim policy, or owner references. */
function holdsOn(cascade: Cascade, removals: readonly Removal[], { unyielding }: Wait, reason: string): Step[] {
  const cut = (removal: Removal): Step[] => {
    const { object, via } = removal;
    if (unyielding.has(object.metadata.uid)) return [];
    // None of its owners stays, or it would not be collected.
    if (via === 'owner') return detachSteps(cascade.graph, object, ownerUidsOf(object), reason);
    return via === 'reclaim' ? retentionOf(cascade, removal).map((step) => ({ ...step, reason })) : [];
  };
  const nearest = (removal: Removal): Removal | undefined =>
    [...reachableFrom([removal], ({ from }) => (from ? [from] : []))].find((link) => cut(link).length > 0);
  return [...new Set(removals.map(nearest))].flatMap((link) => (link ? cut(link) : []));
}
