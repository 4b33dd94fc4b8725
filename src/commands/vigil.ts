import type { Exposed } from '../execute/exposed.ts';
import { type Effect, isGrave, toImpact } from '../impact/effects.ts';
import { isTransient, tolerating } from '../kube/errors.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { SECOND } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import { isTerminating, type KubeObject, uidOf } from '../model/object.ts';
import { describeObjects } from '../model/ref.ts';
import type { Execution, Step, StepResult } from '../model/step.ts';
import type { Assessment } from '../plan/gate.ts';
import { fatesOf } from '../plan/vigil/fates.ts';
import { type LateDependents, lateDependents, type Wait } from '../plan/vigil/late-dependents.ts';
import { Stakes } from '../plan/vigil/stakes.ts';
import type { Inspector } from '../read/inspector.ts';
import { impactLines } from '../report/impact.ts';

interface Means extends Pick<Wait, 'agreesInAdvance' | 'retainVolumes'> {
  /** A fresh reading of the cluster. */
  inspect(): Promise<Inspector>;
  /** Its steps only save and keep, and so need no consent. */
  run(waves: Step[][]): Promise<Execution>;
  /** Milliseconds that the latest reading spent waiting for a server that had nothing to do. */
  idleTime(): number;
  exposed: Exposed;
  /** Takes back the journal's claim to have removed an object. */
  spare(uid: string): Promise<void>;
  note(text: string): void;
}

export interface Look {
  /** What became of the protected objects, if there were any. */
  alarm?: string;
  /** It has edited the cluster, so the reading that it was given is out of date. */
  hasEdited?: boolean;
}

/** What the report of the plans has to be corrected by. */
export interface Account {
  effects: Effect[];
  /** The UIDs of the objects that are not taken after all. */
  staying: ReadonlySet<string>;
  warnings: string[];
  /** False if something has gone unsaved, or without consent. */
  isSound: boolean;
}

const SHORTEST_REST = 2 * SECOND;
const LONGEST_REST = 15 * SECOND;
/** A slow look earns a rest of so many times its length. */
const REST_PER_LOOK = 5;
/** Every Namespace takes some seconds to go, and to look for its dependents is to read the whole cluster. */
const USUAL_FOR_NAMESPACE = 8 * SECOND;

/** Watches over the deletions that a command has set going: saves what they gain, and keeps what must not go. */
export class Vigil {
  readonly #means: Means;
  readonly #stakes = new Stakes();
  /** By UID, the owners that have been looked at so far. */
  readonly #owners = new Map<string, KubeObject>();
  readonly #spent = new Set<string>();
  /** The UIDs of the objects that a look has wanted in the journal. */
  readonly #toSave = new Set<string>();
  #began: number | undefined;
  #due = SHORTEST_REST;

  constructor(means: Means) {
    this.#means = means;
  }

  get account(): Account {
    const { effects, staying, unwanted } = this.#stakes;
    const { exposed } = this.#means;
    const say = (objects: KubeObject[], verb: string, rest: string): string[] =>
      objects.length > 0 ? [`${verb} ${describeObjects(objects)}, ${rest}. Nobody had agreed to that loss.`] : [];
    return {
      effects: effects.map((it) => (exposed.has(it.cause) ? it : { ...it, restorable: false })),
      staying,
      warnings: [
        ...say(unwanted.kept, 'Kept', 'which a deletion was about to take'),
        ...say(unwanted.lost, 'Could not keep', 'which a deletion takes'),
      ],
      isSound: unwanted.lost.length === 0 && [...this.#toSave].every((uid) => exposed.has(uid) || staying.has(uid)),
    };
  }

  /** Told what a plan that is about to run removes. The next wait is a new one. */
  expect(assessment: Assessment): void {
    this.#stakes.expect(assessment);
    this.#began = undefined;
    this.#due = SHORTEST_REST;
  }

  /** To be called often during a wait, and looks now and then. Throws, and so stops the run, for a protected object. */
  async keep(waitedFor: readonly (string | undefined)[]): Promise<void> {
    this.#began ??= performance.now();
    const waited = performance.now() - this.#began;
    if (waited < this.#due) return;
    const owners = waitedFor
      .flatMap((uid = '') => this.#stakes.plannedAs(uid) ?? [])
      .filter(
        (object) => !isKind(object, builtin.namespace) || object.metadata.finalizers || waited > USUAL_FOR_NAMESPACE,
      );
    if (owners.length === 0) return;

    // Those that have gone meanwhile may have left dependents too. For a cluster-scoped one, that is too much to read,
    // but one that was terminating already goes on taking its content whatever we wait for.
    const others = this.#stakes.planned.filter((it) => it.metadata.namespace !== undefined || isTerminating(it));
    // The wait itself rides out a server that is away.
    const inspector = await this.#means.inspect().catch(tolerating(isTransient));
    const look = inspector && (await this.#look(inspector, [...owners, ...others]).catch(tolerating(isTransient)));
    if (look?.alarm) throw new UnmoorError('would-destroy', look.alarm);
    const now = performance.now() - this.#began;
    const effort = now - waited - this.#means.idleTime();
    const rest = Math.max(SHORTEST_REST, Math.min(now / 2, LONGEST_REST), effort * REST_PER_LOOK);
    this.#due = waited + effort + rest;
  }

  /** For when the next plan is refused or has to be asked about, while the earlier deletions go on. */
  async secure(inspector: Inspector): Promise<Look> {
    const { planned } = this.#stakes;
    return planned.length > 0 ? this.#look(inspector, planned) : {};
  }

  /**
   * Reads back what has happened, after a wait or if something planned has not followed from the steps that were made.
   * `accounted` has the UIDs of the objects that have.
   */
  async review(accounted: ReadonlySet<string>): Promise<void> {
    if (this.#owners.size === 0 && this.#stakes.foreseen.every(({ cause }) => accounted.has(cause))) return;
    const { removals } = this.#stakes;
    const inspector = await this.#means.inspect().catch(tolerating(isTransient));
    const fates = await inspector?.ask((graph) => fatesOf(graph, removals)).catch(tolerating(isTransient));
    for (const object of fates ? this.#stakes.settle(fates.result, accounted) : [])
      await this.#means.spare(uidOf(object));
  }

  async #look(inspector: Inspector, waitedFor: readonly KubeObject[]): Promise<Look> {
    for (const owner of waitedFor) this.#owners.set(uidOf(owner), owner);
    const stakes = this.#stakes;
    const { exposed } = this.#means;
    const late = await this.#hold(inspector, {
      ...this.#means,
      owners: [...this.#owners.values()],
      spent: this.#spent,
      isSaved: (it) => exposed.isUpToDate(it) || (isTerminating(it) && stakes.plannedAs(uidOf(it)) !== undefined),
      wasShown: (effect) => stakes.wasShown(effect),
      wasTerminating: (object) => stakes.wasTerminating(object),
    });
    await this.#run([late.saving]);
    // Someone who is watching may still act.
    for (const { label, text } of impactLines(toImpact(stakes.record(late).filter((it) => isGrave(late.cascade, it)))))
      this.#means.note(`Added to the deletion, ${label}: ${text}`);
    return { alarm: alarmFor(late), hasEdited: late.keeping.flat().some(isEdit) };
  }

  /** No object is edited twice: where an edit fails or is undone, the next link above it is cut. */
  async #hold(inspector: Inspector, wait: Wait): Promise<LateDependents> {
    for (;;) {
      const { result: late } = await inspector.ask((graph) => lateDependents(graph, wait));
      const edits = (await this.#run(late.keeping)).filter(({ step }) => isEdit(step));
      const failed = edits.filter(({ outcome }) => outcome.status !== 'done' && outcome.status !== 'unchanged');
      for (const { step } of failed.length > 0 ? failed : edits) this.#spent.add(step.object.metadata.uid ?? '');
      if (failed.length === 0) return late;
    }
  }

  async #run(waves: Step[][]): Promise<StepResult[]> {
    for (const step of waves.flat()) if (step.action === 'save') this.#toSave.add(uidOf(step.object));
    return (await this.#means.run(waves)).results;
  }
}

function isEdit({ action }: Step): boolean {
  return action !== 'save';
}

function alarmFor({ protectedObjects, cascade }: LateDependents): string | undefined {
  const lost = protectedObjects.filter((object) => cascade.takes(object));
  if (lost.length > 0)
    return `a deletion that has begun takes the protected ${describeObjects(lost)}, which could not be kept`;
  if (protectedObjects.length === 0) return undefined;
  return `a deletion that had begun was about to take the protected ${describeObjects(protectedObjects)}, which has been kept`;
}
