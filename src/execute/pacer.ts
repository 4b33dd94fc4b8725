import { pause } from '../kube/pause.ts';

export { inParallel } from '../kube/parallel.ts';
export { pause };

export interface PacerOptions {
  /** The most requests in flight. */
  concurrency: number;
  /** The most requests a second. Default: no limit. */
  qps?: number;
  onSlowdown?: (limit: number, latency: number) => void;
}

/** Below this many milliseconds a server is busy, not suffering, however fast it was before. */
const HARMLESS_LATENCY = 250;
const TOLERATED_RISE = 4;
const SMALLEST_SAMPLE = 4;

/**
 * Limits our own requests, because the server never throttles an administrator.
 * When latency climbs far above the best seen, the number in flight is halved; it then grows back one at a time.
 */
export class Pacer {
  /** The most pieces of work to have open: one that queued long for its turn would act on what is out of date. */
  readonly workers: number;
  readonly #options: PacerOptions;
  readonly #queue: (() => void)[] = [];
  #limit: number;
  #inFlight = 0;
  #nextStart = 0;
  #latencies: number[] = [];
  #best = Number.POSITIVE_INFINITY;
  #lastSlowdown = Number.NEGATIVE_INFINITY;

  constructor(options: PacerOptions) {
    this.#options = options;
    this.#limit = options.concurrency;
    this.workers = Math.min(options.concurrency, Math.ceil(options.qps ?? Number.POSITIVE_INFINITY));
  }

  /**
   * A request that has not begun when `signal` aborts never does.
   * `bulk` marks one, such as a list, whose duration says nothing about the server's health.
   */
  async run<T>(request: () => Promise<T>, signal: AbortSignal, bulk = false): Promise<T> {
    const { qps } = this.#options;
    if (this.#inFlight < this.#limit) this.#inFlight++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    let started: number | undefined;
    try {
      if (qps) await this.#awaitTurn(qps, signal);
      signal.throwIfAborted();
      started = performance.now();
      return await request();
    } finally {
      if (started !== undefined && !bulk) this.#observe(started);
      this.#leave();
    }
  }

  async #awaitTurn(qps: number, signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const turn = Math.max(now, this.#nextStart);
    this.#nextStart = turn + 1000 / qps;
    if (turn > now) await pause(turn - now, signal);
  }

  #leave(): void {
    this.#inFlight--;
    while (this.#inFlight < this.#limit && this.#queue.length > 0) {
      this.#inFlight++;
      this.#queue.shift()?.();
    }
  }

  #observe(started: number): void {
    // Requests sent before the last slowdown would punish the same overload twice.
    if (started < this.#lastSlowdown) return;
    this.#latencies.push(performance.now() - started);
    if (this.#latencies.length < Math.max(this.#limit, SMALLEST_SAMPLE)) return;

    const median = this.#latencies.sort((a, b) => a - b)[this.#latencies.length >> 1] ?? 0;
    this.#latencies = [];
    this.#best = Math.min(this.#best, median);
    if (median <= Math.max(HARMLESS_LATENCY, this.#best * TOLERATED_RISE)) {
      this.#limit = Math.min(this.#options.concurrency, this.#limit + 1);
    } else if (this.#limit > 1) {
      this.#limit >>= 1;
      this.#lastSlowdown = performance.now();
      this.#options.onSlowdown?.(this.#limit, median);
    }
  }
}
