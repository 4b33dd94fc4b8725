import type { Graph } from '../../graph/graph.ts';
import { lineOf, type Removal } from '../../impact/cascade.ts';
import type { Effect } from '../../impact/effects.ts';
import { getOrCreate, groupBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import type { Assessment } from '../gate.ts';
import type { Fates } from './fates.ts';
import type { LateDependents } from './late-dependents.ts';

/** What is known of one object that was to go. */
interface Stake {
  planned?: Removal;
  /** What a plan has said of its going. */
  foreseen?: Effect[];
  /** A plan destroys its stored data. */
  isForfeit?: boolean;
  /** A plan sets its deletion, or its cleanup, going. */
  isSetGoing?: boolean;
  sighting?: Sighting;
  /** The object, if nobody has agreed to its loss. */
  unwanted?: KubeObject;
  /** It went before the step that was to remove it. */
  isOvertaken?: boolean;
  /** It is not taken after all. */
  stays?: boolean;
}

/** An object that a look has found to be going, with the effects of that which no plan has shown. */
interface Sighting {
  removal: Removal;
  /** Undefined if our edits were to keep it. */
  effects: Effect[] | undefined;
  worstEffects: Effect[];
}

/** All that a command's deletions were to take, and the best knowledge of what they did take. */
export class Stakes {
  readonly #byUid = new Map<string, Stake>();
  /** That of the latest plan. */
  #graph: Graph | undefined;

  get planned(): KubeObject[] {
    return this.#gather(({ planned }) => planned?.object);
  }

  get removals(): Removal[] {
    return this.#gather(({ planned, sighting }) => sighting?.removal ?? planned);
  }

  get foreseen(): Effect[] {
    return this.#gather(({ foreseen }) => foreseen).flat();
  }

  /** The UIDs of the objects that are not taken after all. */
  get staying(): ReadonlySet<string> {
    return new Set([...this.#byUid.keys()].filter((uid) => this.#byUid.get(uid)?.stays));
  }

  /** Of the objects whose loss nobody has agreed to. */
  get unwanted(): { kept: KubeObject[]; lost: KubeObject[] } {
    return {
      kept: this.#gather(({ unwanted, stays }) => (stays ? unwanted : undefined)),
      lost: this.#gather(({ unwanted, stays }) => (stays ? undefined : unwanted)),
    };
  }

  /** Beyond those of the steps that were made. */
  get effects(): Effect[] {
    const going = this.#gather(({ sighting, stays }) => (stays ? undefined : sighting));
    // Where a hold has failed, what was said of the objects above it is void too: their volume is not retained.
    const letDown = going.flatMap(({ removal, effects }) => (effects ? [] : lineOf(removal)));
    const uids = new Set(letDown.map(({ object }) => uidOf(object)));
    const late = going.flatMap(({ removal, effects = [], worstEffects }) =>
      uids.has(uidOf(removal.object)) ? worstEffects : effects,
    );
    const early = this.#gather(({ foreseen, isOvertaken }) => (isOvertaken ? foreseen : undefined))
      .flat()
      .map((it) =>
        it.effect === 'deleted' ? { ...it, reason: 'before its turn, by Kubernetes or a controller' } : it,
      );
    return [...late, ...early];
  }

  plannedAs(uid: string): KubeObject | undefined {
    return this.#byUid.get(uid)?.planned?.object;
  }

  wasShown({ effect, cause, objects }: Effect): boolean {
    return effect === 'data-destroyed'
      ? objects.some((object) => this.#byUid.get(uidOf(object))?.isForfeit)
      : this.plannedAs(cause) !== undefined;
  }

  wasTerminating(object: KubeObject): boolean {
    const before = this.#graph?.snapshot.entryWithUid(uidOf(object))?.object;
    return before !== undefined && isTerminating(before) && !this.#byUid.get(uidOf(object))?.isSetGoing;
  }

  /** Told of a plan that has consent, and is about to run. */
  expect({ cascade, effects }: Assessment): void {
    this.#graph = cascade.graph;
    for (const [uid, removal] of cascade.removals) {
      const stake = Object.assign(this.#stakeOf(uid), { planned: removal, stays: false, unwanted: undefined });
      stake.isSetGoing ||= !isTerminating(removal.object) || removal.cleanups.length > 0;
    }
    // A release may turn out not to be needed, and then its object's end is not our doing.
    const isSure = ({ effect, cause }: Effect): boolean =>
      (effect === 'deleted' || effect === 'data-destroyed') && cascade.removals.get(cause)?.via !== 'release';
    for (const [uid, own] of groupBy(effects.filter(isSure), ({ cause }) => cause)) this.#stakeOf(uid).foreseen = own;
    for (const { objects } of effects.filter(({ effect }) => effect === 'data-destroyed'))
      for (const object of objects) this.#stakeOf(uidOf(object)).isForfeit = true;
  }

  /** Told of a look whose edits have been made. Gives the effects that no earlier look has found. */
  record(late: LateDependents): Effect[] {
    const isKnown = ({ cause, effect }: Effect): boolean =>
      this.#byUid.get(cause)?.sighting?.effects?.some((known) => known.effect === effect) === true;
    const news = late.effects.filter((effect) => !isKnown(effect));
    const [effects, worst] = [late.effects, late.worstEffects].map((all) => groupBy(all, ({ cause }) => cause));
    for (const removal of late.atStake) {
      const uid = uidOf(removal.object);
      const stake = this.#stakeOf(uid);
      stake.stays = !late.cascade.takes(removal.object);
      const own = stake.stays ? undefined : (effects?.get(uid) ?? []);
      stake.sighting = { removal, effects: own, worstEffects: worst?.get(uid) ?? [] };
    }
    for (const object of late.unwanted) this.#stakeOf(uidOf(object)).unwanted = object;
    return news;
  }

  /** Told what a last reading shows. Gives the late dependents that someone else has set free. */
  settle({ staying, going }: Fates, accounted: ReadonlySet<string>): KubeObject[] {
    const stayers = new Set(staying.map(uidOf));
    for (const uid of stayers) this.#stakeOf(uid).stays = true;
    for (const uid of going.map(uidOf)) {
      const stake = this.#stakeOf(uid);
      const removal = stake.planned ? undefined : stake.sighting?.removal;
      // What it would have gone with has stayed, so someone else has deleted it.
      if (removal && lineOf(removal).some(({ object }) => stayers.has(uidOf(object)))) this.#byUid.delete(uid);
      stake.stays = false;
      stake.isOvertaken = !accounted.has(uid);
    }
    return staying.filter((object) => {
      const { planned, sighting } = this.#stakeOf(uidOf(object));
      return !planned && sighting?.effects && sighting.removal.via === 'owner' && ownersOf(object).length === 0;
    });
  }

  #stakeOf(uid: string): Stake {
    return getOrCreate(this.#byUid, uid, () => ({}));
  }

  #gather<T>(pick: (stake: Stake) => T | undefined): T[] {
    return [...this.#byUid.values()].map(pick).filter((it) => it !== undefined);
  }
}
