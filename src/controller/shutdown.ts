import { pause, untilAborted } from '../kube/pause.ts';
import { SECOND } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import type { Caches } from './caches.ts';
import { LeaseLostError } from './lease.ts';
import type { Logger } from './logger.ts';

export interface Worker {
  start(): void;
  /** Resolves when the work in progress is over. */
  stop(): Promise<void>;
}

export interface ShutdownOptions {
  /** Asks for an orderly stop. */
  signal: AbortSignal;
  /** Stops every pass and request at once. */
  halt: AbortController;
  /** Milliseconds from the first to the second. */
  grace: number;
  log: Logger;
}

export class StillRunningError extends UnmoorError {
  constructor() {
    super('still-running', 'a pass is still running after its signal was aborted');
  }
}

/** Less than the 5 s between giving up a Lease of the usual duration and a rival's taking it. */
export const TIME_TO_HALT = 3 * SECOND;

/** One term of work: fills the caches, runs the workers, and stops them. */
export async function runUntilShutdown(caches: Caches, workers: Worker[], options: ShutdownOptions): Promise<void> {
  const { signal, halt, grace, log } = options;
  const ended = Promise.race([untilAborted(signal), untilAborted(halt.signal)]);
  const watching = caches.run(halt.signal);
  await Promise.race([caches.synced(), ended]);
  if (!signal.aborted && !halt.signal.aborted) {
    for (const worker of workers) worker.start();
    log.info('started');
  }
  await ended;

  const drained = new AbortController();
  void Promise.all(workers.map((worker) => worker.stop())).then(() => drained.abort());
  await pause(grace, drained.signal, halt.signal);
  halt.abort(new UnmoorError('stopped', 'the operator is stopping'));
  await Promise.all([watching, pause(TIME_TO_HALT, drained.signal)]);
  const { reason } = halt.signal;
  if (reason instanceof StillRunningError) throw reason;
  if (!drained.signal.aborted) throw reason instanceof LeaseLostError ? reason : new StillRunningError();
  log.info('stopped');
}
