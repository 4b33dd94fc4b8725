import { setMaxListeners } from 'node:events';
import type { Journal } from '../journal/journal.ts';
import type { RunWriter } from '../journal/writer.ts';
import type { KubeClient } from '../kube/api.ts';
import { UnmoorError } from '../model/errors.ts';
import type { StepReport } from '../model/report.ts';
import type { Execution, Outcome, Plan, Step, StepResult } from '../model/step.ts';
import { summarizeResults } from '../plan/summary.ts';
import { identifyCluster } from './cluster.ts';
import { paced, type StepContext } from './context.ts';
import type { ExecutionEvent } from './events.ts';
import { Exposed } from './exposed.ts';
import { Kinds } from './kinds.ts';
import type { Pacer } from './pacer.ts';
import { NEWLY_PROTECTED, spareExposed } from './steps/delete.ts';
import { Wave } from './wave.ts';

export interface ExecutorOptions {
  client: KubeClient;
  journal: Journal;
  /** The command's name, for `restore --list`. */
  command: string;
  /** Milliseconds allowed for a wave to reach its end state, and for a lost server to come back. */
  timeout: number;
  pacer: Pacer;
  /** Told of what is saved ahead of its removal. */
  exposed?: Exposed;
  /** Stops the run. Requests in flight get a moment to finish, so that their outcome is known. */
  signal?: AbortSignal;
  onEvent?: (event: ExecutionEvent) => void;
}

export interface ExecutionOptions {
  /** Run the later waves even after a step has failed. */
  keepGoing?: boolean;
  /** Asked just before each step. A reason skips the step. */
  veto?: (step: Step) => string | undefined;
  /** The steps of the plans that will follow. Their objects are saved first, as those of later waves are. */
  later?: readonly Step[];
  /** Called between two looks at the steps that have not reached their end. It may run a plan, and throws to stop. */
  whileWaiting?: (steps: Step[]) => Promise<void>;
  /** Called between two waves, once one has had to wait or the plan is a second old. `end` leaves the rest without a result. */
  whenStale?: (rest: Step[]) => Promise<'go on' | 'end'>;
  /** In place of the executor's own. */
  timeout?: number;
}

const GRACE_FOR_REQUESTS = 2000;
const FRESH_FOR = 1000;

/** Carries out plans, any number in turn, as one run of the journal. */
export class Executor {
  readonly writer: RunWriter;
  readonly #options: ExecutorOptions;
  readonly #context: StepContext;
  readonly #halt = new AbortController();
  readonly #results: StepResult[][] = [];

  static async start(options: ExecutorOptions): Promise<Executor> {
    return new Executor(options, options.journal.startRun(options.command, await identifyCluster(options.client)));
  }

  private constructor(options: ExecutorOptions, writer: RunWriter) {
    const { client, journal, pacer, signal, exposed = new Exposed() } = options;
    this.#options = options;
    this.writer = writer;

    const abandon = new AbortController();
    setMaxListeners(0, this.#halt.signal, abandon.signal);
    this.#halt.signal.addEventListener('abort', () => setTimeout(() => abandon.abort(), GRACE_FOR_REQUESTS).unref());
    const interrupt = (): void => this.#halt.abort(new UnmoorError('interrupted', 'interrupted'));
    if (signal?.aborted) interrupt();
    else signal?.addEventListener('abort', interrupt, { once: true });

    this.#context = {
      client: paced(client, pacer, this.#halt.signal, abandon.signal),
      kinds: new Kinds(client, abandon.signal),
      journal,
      writer,
      savedAhead: new Map(),
      exposed,
    };
  }

  /** Why no further step will run: an interrupt, a journal that cannot be written, or a server that stayed away. */
  get stopped(): Error | undefined {
    return this.#halt.signal.aborted ? (this.#halt.signal.reason as Error) : undefined;
  }

  /** Every step of every plan so far, like steps merged. */
  get steps(): StepReport[] {
    return summarizeResults(this.#results.flat());
  }

  /** Refusals, timeouts and stops are all in the result. Once stopped, it reaches no step of any plan. */
  async run(plan: Plan, options: ExecutionOptions = {}): Promise<Execution> {
    const waves = plan.waves.filter((steps) => steps.length > 0);
    const results: StepResult[][] = [];
    const { later = [], whenStale } = options;
    let staleAt = performance.now() + FRESH_FOR;
    const unsaved = await this.#saveExposed(waves, later);
    // They are the reason that nothing runs, so the report must show them.
    if (later.some((step) => unsaved.has(step))) waves.push(later.filter((step) => unsaved.has(step)));

    const survivors = new Set<string>();
    const veto = (step: Step): string | undefined =>
      step.action === 'delete' && step.onlyAfter?.some((uid) => survivors.has(uid))
        ? 'its owner, or something that uses it, is still there'
        : options.veto?.(step);

    const whileWaiting = async (steps: Step[]): Promise<void> => {
      staleAt = 0;
      await options.whileWaiting?.(steps);
    };

    let finished = true;
    let hasWritten = false;
    for (const [index, steps] of waves.entries()) {
      const mayRun: boolean | undefined = unsaved.size === 0 && (finished || options.keepGoing);
      if (mayRun && whenStale && hasWritten && performance.now() > staleAt && !this.stopped) {
        const next = await whenStale(waves.slice(index).flat()).catch((error: unknown) => this.#halt.abort(error));
        if (next === 'end') break;
        staleAt = performance.now() + FRESH_FOR;
      }
      hasWritten ||= steps.some(({ action }) => action !== 'save');
      const outcomes = mayRun ? await this.#runWave(steps, { ...options, veto, whileWaiting }) : unsaved;
      for (const step of steps) {
        if (step.action === 'delete' && !isAchieved(outcomes.get(step))) survivors.add(step.object.metadata.uid);
      }
      results.push(this.#record(steps, outcomes));
      if (steps.some((step) => !outcomes.has(step) || outcomes.get(step)?.status === 'failed')) finished = false;
    }
    return { results: results.flat(), finished: finished && !this.stopped };
  }

  /** Takes back the journal's claim that an object went as a consequence of our steps. */
  async spare(uid: string): Promise<void> {
    spareExposed(uid, this.#context);
    await this.writer.commit();
  }

  close(): Promise<void> {
    return this.writer.close();
  }

  /** Adds a wave to the steps of the run. */
  #record(steps: readonly Step[], outcomes: ReadonlyMap<Step, Outcome>): StepResult[] {
    const note = this.stopped ? 'the run stopped first' : 'another step did not finish';
    const notReached: Outcome = { status: 'skipped', why: 'not-reached', note };
    const wave = this.#results.length + 1;
    const results = steps.map((step) => ({ step, wave, outcome: outcomes.get(step) ?? notReached }));
    this.#results.push(results);
    return results;
  }

  /**
   * Once one object goes, the collector or a controller may reach the next before we do, so the later waves' objects
   * are saved first. Gives the steps whose object could not be, or must stay after all.
   */
  async #saveExposed(waves: Step[][], later: readonly Step[]): Promise<Map<Step, Outcome>> {
    const first = waves.findIndex((steps) => steps.some(({ action }) => action === 'delete' || action === 'release'));
    const saves = new Map<Step, Step>();
    for (const step of first < 0 ? [] : [...waves.slice(first + 1).flat(), ...later]) {
      if (step.action !== 'delete' || this.#context.exposed.isUpToDate(step.object)) continue;
      saves.set(step, { action: 'save', resource: step.resource, object: step.object });
    }
    const outcomes = await this.#runWave([...saves.values()], {});
    const unsaved = new Map<Step, Outcome>();
    for (const [step, save] of saves) {
      const outcome = outcomes.get(save);
      if (outcome === NEWLY_PROTECTED) unsaved.set(step, outcome);
      else if (outcome?.status === 'failed')
        unsaved.set(step, { ...outcome, note: `cannot be journalled: ${outcome.note}` });
    }
    return unsaved;
  }

  async #runWave(
    steps: Step[],
    { veto, whileWaiting, timeout = this.#options.timeout }: ExecutionOptions,
  ): Promise<Map<Step, Outcome>> {
    if (this.stopped || steps.length === 0) return new Map();
    const { pacer, onEvent = (): void => {} } = this.#options;
    const concurrency = pacer.workers;
    this.#context.kinds.refresh();
    for (const resource of new Set(steps.map((step) => step.resource))) this.#context.kinds.learn(resource);
    const options = { concurrency, timeout, halt: this.#halt, veto, whileWaiting, emit: onEvent };
    return new Wave(steps, this.#context, options).run();
  }
}

function isAchieved(outcome: Outcome | undefined): boolean {
  return outcome?.status === 'done' || outcome?.status === 'unchanged';
}
