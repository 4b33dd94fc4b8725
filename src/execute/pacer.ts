import pLimit, { type LimitFunction } from 'p-limit';
import { pause } from '../kube/pause.ts';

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
  readonly #limit: LimitFunction;
  #nextStart = 0;
  #latencies: number[] = [];
  #best = Number.POSITIVE_INFINITY;
  #lastSlowdown = Number.NEGATIVE_INFINITY;

  constructor(options: PacerOptions) {
    this.#options = options;
    this.#limit = pLimit(options.concurrency);
    this.workers = Math.min(options.concurrency, Math.ceil(options.qps ?? Number.POSITIVE_INFINITY));
  }

  /**
   * A request that has not begun when `signal` aborts never does.
   * `bulk` marks one, such as a list, whose duration says nothing about the server's health.
   */
  run<T>(request: () => Promise<T>, signal: AbortSignal, bulk = false): Promise<T> {
    const { qps } = this.#options;
    return this.#limit(async () => {
      if (qps) await this.#awaitTurn(qps, signal);
      signal.throwIfAborted();
      const started = performance.now();
      return request().finally(() => bulk || this.#observe(started));
    });
  }

  async #awaitTurn(qps: number, signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const turn = Math.max(now, this.#nextStart);
    this.#nextStart = turn + 1000 / qps;
    if (turn > now) await pause(turn - now, signal);
  }

  #observe(started: number): void {
    // Requests sent before the last slowdown would punish the same overload twice.
    if (started < this.#lastSlowdown) return;
    this.#latencies.push(performance.now() - started);
    if (this.#latencies.length < Math.max(this.#limit.concurrency, SMALLEST_SAMPLE)) return;

    const median = this.#latencies.sort((a, b) => a - b)[this.#latencies.length >> 1] ?? 0;
    this.#latencies = [];
    this.#best = Math.min(this.#best, median);
    if (median <= Math.max(HARMLESS_LATENCY, this.#best * TOLERATED_RISE)) {
      this.#limit.concurrency = Math.min(this.#options.concurrency, this.#limit.concurrency + 1);
    } else if (this.#limit.concurrency > 1) {
      this.#limit.concurrency >>= 1;
      this.#lastSlowdown = performance.now();
      this.#options.onSlowdown?.(this.#limit.concurrency, median);
    }
  }
}
