import type { ExecutionEvent } from '../../execute/events.ts';
import { Executor } from '../../execute/executor.ts';
import { Pacer } from '../../execute/pacer.ts';
import type { Journal } from '../../journal/journal.ts';
import type { StepReport } from '../../model/report.ts';
import { CONCURRENCY, type Context } from '../context.ts';

/** The shared executor, for waits and for the steps around a replacement. Most runs never start one. */
export class Executors {
  readonly journal: Journal;
  readonly #context: Context;
  #waiting: Promise<Executor> | undefined;
  #writing: Promise<Executor> | undefined;

  constructor(journal: Journal, context: Context) {
    this.journal = journal;
    this.#context = context;
  }

  /** Stops at an interrupt. */
  waiting(): Promise<Executor> {
    this.#waiting ??= this.#start(this.#context.signal);
    return this.#waiting;
  }

  /** Goes on through an interrupt, so that no object is left between its delete and its create. */
  writing(): Promise<Executor> {
    this.#writing ??= this.#start();
    return this.#writing;
  }

  /** Gives the journal's name for the run, and what was done beyond the objects of the set. */
  async close(): Promise<{ run?: string; steps: StepReport[] }> {
    // One that failed to start has been reported by whoever asked for it.
    const executor = await this.#writing?.catch(() => undefined);
    await executor?.close();
    const steps = executor?.steps.filter(({ action }) => action === 'adopt' || action === 'recreate');
    return { run: executor?.writer.run, steps: steps ?? [] };
  }

  #start(signal?: AbortSignal): Promise<Executor> {
    const { client, options, onProgress } = this.#context;
    const onEvent = (event: ExecutionEvent): void => {
      if (event.type === 'waiting') onProgress({ ...event, label: `Waiting for ${event.subject}` });
    };
    const { journal } = this;
    const { timeout } = options;
    return Executor.start({
      client,
      journal,
      command: 'apply',
      timeout,
      pacer: new Pacer({ concurrency: CONCURRENCY }),
      signal,
      onEvent,
    });
  }
}
