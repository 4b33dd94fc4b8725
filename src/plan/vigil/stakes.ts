import type { Graph } from '../../graph/graph.ts';
import { lineOf, type Removal } from '../../impact/cascade.ts';
import type { Effect } from '../../impact/effects.ts';
import { groupBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import type { Assessment } from '../gate.ts';
import type { Fates } from './fates.ts';
import type { LateDependents } from './late-dependents.ts';

/** An object that a look has found to be going, with the effects of that which no plan has shown. */
interface Sighting {
  removal: Removal;
  /** Undefined if our edits were to keep it. */
  effects: Effect[] | undefined;
  worstEffects: Effect[];
}

/** All that a command's deletions were to take, and the best knowledge of what they did take. All is by UID. */
export class Stakes {
  readonly #planned = new Map<string, Removal>();
  /** The objects whose stored data a plan destroys. */
  readonly #forfeit = new Set<string>();
  /** The objects whose deletion, or whose cleanup, a plan sets going. */
  readonly #setGoing = new Set<string>();
  /** What the plans have said would go, and be destroyed. */
  readonly #foreseen = new Map<string, Effect[]>();
  /** Those that went before the step that was to remove them. */
  readonly #overtaken = new Set<string>();
  readonly #sighted = new Map<string, Sighting>();
  readonly #unwanted = new Map<string, KubeObject>();
  readonly #staying = new Set<string>();
  /** That of the latest plan. */
  #graph: Graph | undefined;

  get planned(): KubeObject[] {
    return [...this.#planned.values()].map(({ object }) => object);
  }

  get removals(): Removal[] {
    const sighted = [...this.#sighted].map(([uid, { removal }]) => [uid, removal] as const);
    return [...new Map([...this.#planned, ...sighted]).values()];
  }

  get foreseen(): Effect[] {
    return [...this.#foreseen.values()].flat();
  }

  /** The objects that are not taken after all. */
  get staying(): ReadonlySet<string> {
    return this.#staying;
  }

  /** Of the objects whose loss nobody has agreed to. */
  get unwanted(): { kept: KubeObject[]; lost: KubeObject[] } {
    const all = [...this.#unwanted.values()];
    const stays = (object: KubeObject): boolean => this.#staying.has(uidOf(object));
    return { kept: all.filter(stays), lost: all.filter((object) => !stays(object)) };
  }

  /** Beyond those of the steps that were made. */
  get effects(): Effect[] {
    const going = [...this.#sighted].filter(([uid]) => !this.#staying.has(uid)).map(([, sighting]) => sighting);
    // Where a hold has failed, what was said of the objects above it is void too: their volume is not retained.
    const letDown = going.flatMap(({ removal, effects }) => (effects ? [] : lineOf(removal)));
    const uids = new Set(letDown.map(({ object }) => uidOf(object)));
    const late = going.flatMap(({ removal, effects = [], worstEffects }) =>
      uids.has(uidOf(removal.object)) ? worstEffects : effects,
    );
    const early = this.foreseen
      .filter(({ cause }) => this.#overtaken.has(cause))
      .map((it) =>
        it.effect === 'deleted' ? { ...it, reason: 'before its turn, by Kubernetes or a controller' } : it,
      );
    return [...late, ...early];
  }

  plannedAs(uid: string): KubeObject | undefined {
    return this.#planned.get(uid)?.object;
  }

  wasShown({ effect, cause, objects }: Effect): boolean {
    return effect === 'data-destroyed'
      ? objects.some((object) => this.#forfeit.has(uidOf(object)))
      : this.#planned.has(cause);
  }

  wasTerminating(object: KubeObject): boolean {
    const before = this.#graph?.snapshot.entryWithUid(uidOf(object))?.object;
    return before !== undefined && isTerminating(before) && !this.#setGoing.has(uidOf(object));
  }

  /** Told of a plan that has consent, and is about to run. */
  expect({ cascade, effects }: Assessment): void {
    this.#graph = cascade.graph;
    for (const [uid, removal] of cascade.removals) {
      this.#planned.set(uid, removal);
      if (!isTerminating(removal.object) || removal.cleanups.length > 0) this.#setGoing.add(uid);
      this.#staying.delete(uid);
      this.#unwanted.delete(uid);
    }
    // A release may turn out not to be needed, and then its object's end is not our doing.
    const isSure = ({ effect, cause }: Effect): boolean =>
      (effect === 'deleted' || effect === 'data-destroyed') && cascade.removals.get(cause)?.via !== 'release';
    for (const [uid, own] of groupBy(effects.filter(isSure), ({ cause }) => cause)) this.#foreseen.set(uid, own);
    for (const { objects } of effects.filter(({ effect }) => effect === 'data-destroyed'))
      for (const object of objects) this.#forfeit.add(uidOf(object));
  }

  /** Told of a look whose edits have been made. Gives the effects that no earlier look has found. */
  record(late: LateDependents): Effect[] {
    const isKnown = ({ cause, effect }: Effect): boolean =>
      this.#sighted.get(cause)?.effects?.some((known) => known.effect === effect) === true;
    const news = late.effects.filter((effect) => !isKnown(effect));
    const [effects, worst] = [late.effects, late.worstEffects].map((all) => groupBy(all, ({ cause }) => cause));
    for (const removal of late.atStake) {
      const uid = uidOf(removal.object);
      const isTaken = late.cascade.takes(removal.object);
      const own = isTaken ? (effects?.get(uid) ?? []) : undefined;
      this.#sighted.set(uid, { removal, effects: own, worstEffects: worst?.get(uid) ?? [] });
      if (isTaken) this.#staying.delete(uid);
      else this.#staying.add(uid);
    }
    for (const object of late.unwanted) this.#unwanted.set(uidOf(object), object);
    return news;
  }

  /** Told what a last reading shows. Gives the late dependents that someone else has set free. */
  settle({ staying, going }: Fates, accounted: ReadonlySet<string>): KubeObject[] {
    const stayers = new Set(staying.map(uidOf));
    for (const uid of stayers) this.#staying.add(uid);
    for (const uid of going.map(uidOf)) {
      const removal = this.#planned.has(uid) ? undefined : this.#sighted.get(uid)?.removal;
      // What it would have gone with has stayed, so someone else has deleted it.
      if (removal && lineOf(removal).some(({ object }) => stayers.has(uidOf(object)))) {
        this.#sighted.delete(uid);
        this.#unwanted.delete(uid);
      }
      this.#staying.delete(uid);
      if (!accounted.has(uid)) this.#overtaken.add(uid);
    }
    return staying.filter((object) => {
      const { removal, effects } = this.#sighted.get(uidOf(object)) ?? {};
      const isLate = effects !== undefined && !this.#planned.has(uidOf(object));
      return isLate && removal?.via === 'owner' && ownersOf(object).length === 0;
    });
  }
}
