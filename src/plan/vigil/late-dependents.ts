// A finalizer can hold an owner for hours. Whatever is given to it in that time goes with it, and was in no plan.

import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import type { Cascade, Removal } from '../../impact/cascade.ts';
import { type Effect, effectsOf, isGrave } from '../../impact/effects.ts';
import { policyOf } from '../../impact/rules/storage.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected } from '../../model/conventions.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Step } from '../../model/step.ts';
import { holdsOn } from './holds.ts';
import { underWay } from './under-way.ts';

export interface Wait {
  /** Objects that were to go, as they were last seen. */
  owners: readonly KubeObject[];
  /** Whether the journal has the object as it is now. */
  isSaved(object: KubeObject): boolean;
  /** Whether it was in a plan that has been agreed to. */
  wasShown(effect: Effect): boolean;
  /** Whether its deletion is none of our doing. */
  wasTerminating(object: KubeObject): boolean;
  /** The UIDs of the objects whose edit was refused, or has been undone. */
  spent: ReadonlySet<string>;
  /** What was not shown may happen all the same. */
  agreesInAdvance?: boolean;
  retainVolumes?: boolean;
}

export interface LateDependents {
  /** The most urgent waves. They keep what is protected, and hold back the losses that nobody has agreed to. */
  keeping: Step[][];
  /** They journal what is new or has changed. */
  saving: Step[];
  atStake: Removal[];
  /** All that still goes after those steps. */
  cascade: Cascade;
  /** The effects that have not been shown: after those steps, and without them. */
  effects: Effect[];
  worstEffects: Effect[];
  protectedObjects: KubeObject[];
  /** The objects whose loss lacks consent, whether or not it can be held back. */
  unwanted: KubeObject[];
}

/** What is to be done about all that Kubernetes will take after these owners. */
export function lateDependents(graph: Graph, wait: Wait): LateDependents {
  const { cascade: unguarded, atStake, after } = underWay(graph, wait.owners, wait.wasTerminating);
  const uids = new Set(atStake.map(({ object }) => object.metadata.uid));
  const effectsIn = (cascade: Cascade): Effect[] => effectsOf(cascade).filter(({ cause }) => uids.has(cause));
  const isNews = (effect: Effect): boolean => !wait.wasShown(effect);

  const exposed = atStake.filter(({ object }) => isProtected(object));
  const protecting = holdsOn(unguarded, exposed, wait.spent, 'to keep what is protected');
  const guarded = after(protecting);
  const worst = effectsIn(unguarded);
  const unwanted = (guarded === unguarded ? worst : effectsIn(guarded))
    .filter((effect) => lacksConsent(guarded, effect, wait))
    .flatMap(({ cause }) => guarded.removals.get(cause) ?? []);
  const holding = holdsOn(guarded, unwanted, wait.spent, 'nobody has agreed to that loss');
  const cascade = holding.length > 0 ? after([...protecting, ...holding]) : guarded;

  const saves = (removals: readonly Removal[]): Step[] =>
    removals.flatMap(({ object }) => {
      const stays = !cascade.takes(object);
      const reason = stays ? 'in case it cannot be kept' : 'it goes with a deletion that has begun';
      return located(graph, object).map((subject): Step => ({ action: 'save', ...subject, stays, reason }));
    });
  // A hold can be undone. The copy of a volume would not help then, since its data is what matters.
  const mayGo = (object: KubeObject): boolean =>
    cascade.takes(object) || (guarded.takes(object) && policyOf(guarded, object) === undefined);
  return {
    keeping: [saves(exposed), [...protecting, ...holding]],
    saving: saves(atStake.filter(({ object }) => !isProtected(object) && mayGo(object) && !wait.isSaved(object))),
    atStake,
    cascade,
    effects: (cascade === unguarded ? worst : effectsIn(cascade)).filter(isNews),
    worstEffects: worst.filter(isNews),
    protectedObjects: exposed.map(({ object }) => object),
    unwanted: unwanted.map(({ object }) => object),
  };
}

function lacksConsent(cascade: Cascade, effect: Effect, { agreesInAdvance, retainVolumes, wasShown }: Wait): boolean {
  if (!isGrave(cascade, effect)) return false;
  // A protected claim that cannot be kept need not lose its data too.
  if (effect.objects.slice(1).some(isProtected)) return true;
  const isToBeRetained =
    retainVolumes === true &&
    effect.effect === 'data-destroyed' &&
    isKind(effect.objects[0], builtin.volume, builtin.claim);
  return !wasShown(effect) && (!agreesInAdvance || isToBeRetained);
}
