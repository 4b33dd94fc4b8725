import type { Graph } from '../graph/graph.ts';
import { isContainer } from '../graph/traits.ts';
import type { Cascade } from '../impact/cascade.ts';
import { type Effect, toImpact } from '../impact/effects.ts';
import { isTransient, tolerating } from '../kube/errors.ts';
import { groupBy } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { describeObjects } from '../model/ref.ts';
import type { Execution, Step } from '../model/step.ts';
import { type LateDependents, lateDependents } from '../plan/late-dependents.ts';
import type { Inspector } from '../read/inspector.ts';
import { impactLines } from '../report/impact.ts';

interface Means {
  retainVolumes?: boolean;
  /** A fresh reading of the cluster. */
  inspect(): Promise<Inspector>;
  run(waves: Step[][]): Promise<Execution>;
  /** Takes back the journal's claim to have removed an object. */
  spare(uid: string): Promise<void>;
  note(text: string): void;
}

const SHORTEST_REST = 2 * SECOND;
const LONGEST_REST = 15 * SECOND;
/** A slow look earns a rest of so many times its length. */
const REST_PER_LOOK = 5;
/** Every Namespace takes some seconds to go, and to look for its dependents is to read the whole cluster. */
const USUAL_FOR_CONTAINER = 15 * SECOND;

/** Watches over the deletions that a command has set going: saves what they gain, and keeps what is protected. */
export class Vigil {
  readonly #means: Means;
  /** All three by UID. */
  readonly #planned = new Map<string, KubeObject>();
  readonly #saved = new Map<string, KubeObject>();
  readonly #effects = new Map<string, Effect[]>();
  /** The owners that have been looked at so far. */
  readonly #owners = new Set<string>();
  #began: number | undefined;
  #due = SHORTEST_REST;

  constructor(means: Means) {
    this.#means = means;
  }

  /** Of the late dependents, as they were last seen. */
  get effects(): Effect[] {
    return [...this.#effects.values()].flat();
  }

  /** Told what a plan that is about to run removes. The next wait is a new one. */
  expect({ removals }: Cascade): void {
    for (const [uid, { object }] of removals) this.#planned.set(uid, object);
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
    const savedAs = (uid: string): KubeObject | undefined => this.#saved.get(uid) ?? this.#planned.get(uid);
    const { retainVolumes } = this.#means;
    const { result: late, graph } = await inspector.ask((it) => lateDependents(it, { owners, savedAs, retainVolumes }));
    const { results } = await this.#means.run(late.waves);
    this.#record(late, results);
    await this.#forgetFreed(graph, late.cascade);

    if (late.protectedObjects.length === 0) return undefined;
    const isKept =
      !late.protectedObjects.some((object) => late.cascade.takes(object)) &&
      results.every(({ step, outcome }) => step.action === 'save' || outcome.status === 'done');
    const what = `the protected ${describeObjects(late.protectedObjects)}`;
    return isKept
      ? `a deletion that had begun was about to take ${what}, which has been kept`
      : `a deletion that has begun takes ${what}, which could not be kept`;
  }

  async #forgetFreed(graph: Graph, cascade: Cascade): Promise<void> {
    for (const uid of this.#effects.keys()) {
      const object = graph.snapshot.entryWithUid(uid)?.object;
      // Absence from the cascade proves nothing: that leaves out what is terminating, and what could not be read.
      const hadOwners = this.#saved.get(uid)?.metadata.ownerReferences !== undefined;
      const isDetached = object && hadOwners && ownersOf(object).length === 0 && !isTerminating(object);
      if (!isDetached || cascade.takes(object) || this.#planned.has(uid)) continue;
      this.#effects.delete(uid);
      this.#saved.delete(uid);
      await this.#means.spare(uid);
    }
  }

  #record({ effects }: LateDependents, results: Execution['results']): void {
    for (const { step, outcome } of results)
      if (step.action === 'save' && outcome.status === 'done') this.#saved.set(step.object.metadata.uid, step.object);
    for (const [uid, own] of groupBy(effects, ({ cause }) => cause))
      this.#effects.set(uid, this.#saved.has(uid) ? own : own.map((effect) => ({ ...effect, restorable: false })));
    // There is nothing left to ask about, but someone who is watching may still act.
    for (const { label, text } of impactLines(toImpact(effects.filter(({ effect }) => effect === 'data-destroyed'))))
      this.#means.note(`Added to the deletion, ${label}: ${text}`);
  }
}
