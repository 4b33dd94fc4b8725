import { type ApiError, hasStatus, isRefusal, isTransient } from '../kube/errors.ts';
import { inParallel } from '../kube/parallel.ts';
import { pause } from '../kube/pause.ts';
import { formatDuration } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObjects } from '../model/ref.ts';
import { resourceName } from '../model/resource.ts';
import type { DeleteStep, Outcome, SaveStep, Step } from '../model/step.ts';
import { addressOf, type Expectation, type Performed, refused, type StepContext } from './context.ts';
import type { ExecutionEvent } from './events.ts';
import { readEach } from './read-each.ts';
import { settle } from './settle.ts';
import { ALREADY_GONE, spare, stageRemoval } from './steps/delete.ts';
import { perform } from './steps/perform.ts';
import { type Fuller, fullerVersions } from './versions.ts';

export interface WaveOptions {
  concurrency: number;
  timeout: number;
  /** Aborted, with an error as its reason, when the whole run must stop. */
  halt: AbortController;
  veto?: (step: Step) => string | undefined;
  whileWaiting?: (steps: Step[]) => Promise<void>;
  emit(event: ExecutionEvent): void;
}

const LONGEST_RETRY_PAUSE = 2000;

/** These say nothing of an object's fields but for its metadata. */
const OF_ANY_VERSION: Step['action'][] = ['delete', 'save', 'release', 'detach', 'adopt', 'annotate'];

/** One wave, in three passes: journal what is about to go, write, and read the end state back. */
export class Wave {
  readonly #steps: readonly Step[];
  readonly #context: StepContext;
  readonly #options: WaveOptions;
  readonly #outcomes = new Map<Step, Outcome>();
  readonly #begun = new Set<Step>();
  readonly #expected = new Map<Step, Expectation>();
  readonly #fuller = new Map<Step, Fuller>();

  constructor(steps: readonly Step[], context: StepContext, options: WaveOptions) {
    this.#steps = steps;
    this.#context = context;
    this.#options = options;
  }

  /** A step that was never begun has no outcome. */
  async run(): Promise<Map<Step, Outcome>> {
    const { halt } = this.#options;
    for (const pass of [this.#compareVersions, this.#saveAhead, this.#write, this.#readBack, this.#closeBooks]) {
      await pass.call(this).catch((error: unknown) => halt.abort(error));
    }
    for (const step of this.#begun) {
      if (this.#outcomes.has(step)) continue;
      const cutShort: Outcome = { status: 'failed', why: 'stopped', note: 'stopped before its effect was seen' };
      this.#outcomes.set(step, this.#expected.get(step)?.answered ?? cutShort);
    }
    return this.#outcomes;
  }

  async #compareVersions(): Promise<void> {
    const items = this.#steps
      .filter(({ action }) => OF_ANY_VERSION.includes(action))
      .map((step) => ({ step, ...addressOf(step) }));
    for (const [{ step }, fuller] of await fullerVersions(this.#context.client, items)) this.#fuller.set(step, fuller);
  }

  /** The journal needs every field, and an edit must erase none. */
  #atFullest<T extends Step>(step: T): T {
    const fuller = this.#fuller.get(step);
    if (!fuller) return step;
    const { resource, seen } = fuller;
    const test = step.action === 'delete' ? step.spareIf : undefined;
    const isAsSeen = (live: KubeObject): boolean => live.metadata.resourceVersion === seen.metadata.resourceVersion;
    return { ...step, resource, ...(test && { spareIf: (live: KubeObject) => test(isAsSeen(live) ? seen : live) }) };
  }

  /** Saving by list, with one sync, leaves a single request for each delete. What this misses, the step saves itself. */
  async #saveAhead(): Promise<void> {
    const { client, kinds, savedAhead, writer } = this.#context;
    const removals = this.#steps
      .filter((step): step is DeleteStep | SaveStep => step.action === 'delete' || step.action === 'save')
      .map((step) => ({ step, ...addressOf(this.#atFullest(step)) }));
    let done = 0;
    await readEach(client, removals, {
      kinds,
      metadataOnly: false,
      found: ({ step }, live) => {
        const saved = stageRemoval(this.#atFullest(step), live, this.#context);
        if ('status' in saved) this.#outcomes.set(step, saved);
        else savedAhead.set(step.object.metadata.uid, saved);
        this.#options.emit({ type: 'saving', done: ++done, total: removals.length });
      },
    });
    await writer.commit();
  }

  async #write(): Promise<void> {
    const { concurrency, halt, veto, emit } = this.#options;
    const steps = this.#steps.filter((step) => !this.#outcomes.has(step));
    const subject = describeObjects(steps.map(({ object }) => object));
    let done = 0;
    await inParallel(steps, concurrency, async (step) => {
      if (halt.signal.aborted) return;
      const objection = veto?.(step);
      if (objection) {
        this.#outcomes.set(step, { status: 'skipped', why: 'vetoed', note: objection });
      } else {
        this.#begun.add(step);
        await this.#persist(step).then(
          (performed) => this.#record(step, performed),
          (error: unknown) => halt.abort(error),
        );
      }
      emit({ type: 'writing', subject, done: ++done, total: steps.length });
    });
  }

  #record(step: Step, performed: Performed): void {
    if (performed.status === 'expecting') this.#expected.set(step, performed);
    else this.#outcomes.set(step, performed);
  }

  /** Rides out a restart or an overload. When that takes too long, every other step would fail in the same way. */
  async #persist(step: Step): Promise<Performed> {
    const { timeout, halt, emit } = this.#options;
    let failingSince: number | undefined;
    for (let interval = 100; ; interval = Math.min(interval * 2, LONGEST_RETRY_PAUSE)) {
      const started = performance.now();
      try {
        return await perform(this.#atFullest(step), this.#context);
      } catch (error) {
        // The pacer turned it away, so it is known not to have happened. Other steps may have made an earlier write.
        const wasNeverSent = error === halt.signal.reason && step.action === 'delete' && failingSince === undefined;
        if (wasNeverSent) this.#begun.delete(step);
        halt.signal.throwIfAborted();
        if (isRefusal(error)) return this.#explain(step, error);
        if (!isTransient(error)) throw error;
        failingSince ??= started;
        const waited = performance.now() - failingSince;
        if (waited >= timeout) {
          const message = `gave up on the server after ${formatDuration(waited)}: ${error.message}`;
          throw new UnmoorError('unavailable', message, { cause: error });
        }
        emit({ type: 'retrying', error });
        await pause(interval, halt.signal);
      }
    }
  }

  async #explain({ action, resource }: Step, refusal: ApiError): Promise<Outcome> {
    if (!(await this.#context.kinds.isUninstalled(resource, refusal))) {
      const isRetired = hasStatus(refusal, 404) && (await this.#context.kinds.isRetired(resource));
      return refused(
        isRetired ? `${resourceName(resource)} is no longer served at ${resource.version}` : refusal.message,
      );
    }
    return action === 'delete'
      ? ALREADY_GONE
      : refused(`${resourceName(resource)} is not served; is its CRD installed?`);
  }

  async #readBack(): Promise<void> {
    const { timeout, halt, whileWaiting, emit } = this.#options;
    const total = this.#expected.size;
    await settle(this.#context, this.#expected, {
      timeout,
      signal: halt.signal,
      onSettled: (step, outcome) => this.#outcomes.set(step, outcome),
      onWaiting: async (steps) => {
        const subject = describeObjects(steps.map(({ object }) => object));
        emit({ type: 'waiting', subject, done: total - steps.length, total });
        await whileWaiting?.(steps);
      },
    });
  }

  /** Takes back the records of objects that were saved and then never written to. */
  async #closeBooks(): Promise<void> {
    const { writer, savedAhead } = this.#context;
    for (const step of this.#steps) {
      const { uid = '' } = step.object.metadata;
      const isUntouched = step.action === 'delete' && !this.#begun.has(step);
      if (isUntouched && savedAhead.get(uid)?.terminating === false) spare(uid, this.#context);
      savedAhead.delete(uid);
    }
    await writer.commit();
  }
}
