import type { Executor } from '../execute/executor.ts';
import { isContainer } from '../graph/traits.ts';
import type { Cascade } from '../impact/cascade.ts';
import { type Effect, toImpact } from '../impact/effects.ts';
import { isTransient, tolerating } from '../kube/errors.ts';
import { groupBy } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { describeObjects } from '../model/ref.ts';
import type { Step, StepResult } from '../model/step.ts';
import type { Assessment } from '../plan/gate.ts';
import { type LateDependents, lateDependents, type Wait } from '../plan/late-dependents.ts';
import type { Inspector } from '../read/inspector.ts';
import { impactLines } from '../report/impact.ts';

interface Means extends Pick<Wait, 'agreesInAdvance' | 'retainVolumes'> {
  /** A fresh reading of the cluster. */
  inspect(): Promise<Inspector>;
  executor(): Promise<Executor>;
  note(text: string): void;
}

const SHORTEST_REST = 2 * SECOND;
const LONGEST_REST = 15 * SECOND;
/** A slow look earns a rest of so many times its length. */
const REST_PER_LOOK = 5;
/** Every Namespace takes some seconds to go, and to look for its dependents is to read the whole cluster. */
const USUAL_FOR_CONTAINER = 15 * SECOND;

/** Watches over the deletions that a command has set going: saves what they gain, and keeps what must not go. */
export class Vigil {
  readonly #means: Means;
  /** All by UID. */
  readonly #planned = new Map<string, KubeObject>();
  readonly #saved = new Map<string, KubeObject>();
  readonly #heldBack = new Map<string, KubeObject>();
  readonly #effects = new Map<string, Effect[]>();
  /** The objects whose stored data a plan destroys. */
  readonly #forfeit = new Set<string>();
  /** The owners that have been looked at so far. */
  readonly #owners = new Set<string>();
  readonly #unyielding = new Set<string>();
  /** False once one of its steps has failed. */
  finished = true;
  #began: number | undefined;
  #due = SHORTEST_REST;

  constructor(means: Means) {
    this.#means = means;
  }

  /** Of the late dependents, as they were last seen. */
  get effects(): Effect[] {
    return [...this.#effects.values()].flat();
  }

  /** What was kept because nobody had agreed to lose it. */
  get heldBack(): KubeObject[] {
    return [...this.#heldBack.values()];
  }

  get warnings(): string[] {
    if (this.#heldBack.size === 0) return [];
    return [
      `Kept ${describeObjects(this.heldBack)}, which a deletion that had begun was about to take: that loss was not in the plan.`,
    ];
  }

  /** Told what a plan that is about to run removes. The next wait is a new one. */
  expect({ cascade, effects }: Assessment): void {
    for (const [uid, { object }] of cascade.removals) this.#planned.set(uid, object);
    for (const { objects } of effects.filter(({ effect }) => effect === 'data-destroyed'))
      for (const { metadata } of objects) this.#forfeit.add(metadata.uid);
    this.#began = undefined;
    this.#due = SHORTEST_REST;
  }

  /** To be called often during a wait, and looks now and then. Throws, and so stops the run, for a protected object. */
  async keep(waitedFor: readonly (string | undefined)[]): Promise<void> {
    this.#began ??= performance.now();
    const waited = performance.now() - this.#began;
    if (waited < this.#due) return;
    const owners = waitedFor
      .flatMap((uid = '') => this.#planned.get(uid) ?? [])
      .filter((object) => !isContainer(object) || waited > USUAL_FOR_CONTAINER);
    if (owners.length === 0) return;

    // The wait itself rides out a server that is away.
    const inspector = await this.#means.inspect().catch(tolerating(isTransient));
    const alarm = inspector && (await this.#look(inspector, owners).catch(tolerating(isTransient)));
    if (alarm) throw new UnmoorError('would-destroy', alarm);
    const now = performance.now() - this.#began;
    this.#due = now + Math.max(SHORTEST_REST, Math.min(now / 2, LONGEST_REST), (now - waited) * REST_PER_LOOK);
  }

  /** For when the next plan is refused or has to be asked about, while the earlier deletions go on. */
  async secure(inspector: Inspector): Promise<string | undefined> {
    return this.#planned.size > 0 ? this.#look(inspector, [...this.#planned.values()]) : undefined;
  }

  /** Says what became of the protected objects, if there were any. */
  async #look(inspector: Inspector, waitedFor: readonly KubeObject[]): Promise<string | undefined> {
    for (const { metadata } of waitedFor) this.#owners.add(metadata.uid);
    const owners = [...this.#owners].flatMap((uid) => this.#planned.get(uid) ?? []);
    const wait: Wait = {
      ...this.#means,
      owners,
      unyielding: this.#unyielding,
      savedAs: (uid) => this.#saved.get(uid) ?? this.#planned.get(uid),
      wasShown: ({ effect, cause, objects }) =>
        effect === 'data-destroyed'
          ? objects.some(({ metadata }) => this.#forfeit.has(metadata.uid))
          : this.#planned.has(cause),
    };
    const late = await this.#hold(inspector, wait);
    await this.#run([late.saving]);
    this.#record(late);
    await this.#forgetFreed(late.cascade);

    if (late.protectedObjects.length === 0) return undefined;
    const isKept = !late.protectedObjects.some((object) => late.cascade.takes(object));
    const what = `the protected ${describeObjects(late.protectedObjects)}`;
    return isKept
      ? `a deletion that had begun was about to take ${what}, which has been kept`
      : `a deletion that has begun takes ${what}, which could not be kept`;
  }

  /** Where a link cannot be cut, the next one above it is tried. */
  async #hold(inspector: Inspector, wait: Wait): Promise<LateDependents> {
    for (;;) {
      const { result: late } = await inspector.ask((graph) => lateDependents(graph, wait));
      const failed = (await this.#run(late.keeping)).filter(
        ({ step, outcome }) => step.action !== 'save' && outcome.status !== 'done' && outcome.status !== 'unchanged',
      );
      if (failed.length === 0) return late;
      for (const { step } of failed) this.#unyielding.add(step.object.metadata.uid ?? '');
    }
  }

  /** Its steps only save and keep, and so need no consent. */
  async #run(waves: Step[][]): Promise<StepResult[]> {
    const { results, finished } = await (await this.#means.executor()).run({ waves }, { keepGoing: true });
    this.finished &&= finished;
    for (const { step, outcome } of results)
      if (step.action === 'save' && outcome.status === 'done') this.#saved.set(step.object.metadata.uid, step.object);
    return results;
  }

  async #forgetFreed(cascade: Cascade): Promise<void> {
    for (const uid of this.#effects.keys()) {
      const object = cascade.graph.snapshot.entryWithUid(uid)?.object;
      // Absence from the cascade proves nothing: that leaves out what is terminating, and what could not be read.
      const hadOwners = this.#saved.get(uid)?.metadata.ownerReferences !== undefined;
      const isDetached = object && hadOwners && ownersOf(object).length === 0 && !isTerminating(object);
      if (!isDetached || cascade.takes(object) || this.#planned.has(uid)) continue;
      this.#effects.delete(uid);
      this.#saved.delete(uid);
      const { writer } = await this.#means.executor();
      writer.spare(uid);
      await writer.commit();
    }
  }

  #record({ effects, heldBack, cascade }: LateDependents): void {
    for (const [uid, object] of this.#heldBack) if (cascade.takes(object)) this.#heldBack.delete(uid);
    for (const object of heldBack) this.#heldBack.set(object.metadata.uid, object);
    const losses = effects.filter(({ effect, cause }) => effect === 'data-destroyed' && !this.#effects.has(cause));
    for (const [uid, own] of groupBy(effects, ({ cause }) => cause))
      this.#effects.set(uid, this.#saved.has(uid) ? own : own.map((effect) => ({ ...effect, restorable: false })));
    // Someone who is watching may still act.
    for (const { label, text } of impactLines(toImpact(losses)))
      this.#means.note(`Added to the deletion, ${label}: ${text}`);
  }
}
