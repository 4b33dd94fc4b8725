import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../proxy/call.ts';

/** Milliseconds without a sign of work, after which an operator has nothing more in hand. */
export const QUIET = 100;

const TICK = 25;

/** Times are in ticks that this process really got, so that a busy machine does not look like an idle operator. */
export interface Lull {
  /** Since the last write, change or new read. */
  quiet: number;
  /** Since an object last changed, not counting the time that calls were in flight. */
  still: number;
  elapsed: number;
}

/** Tells, by observation, how long nothing has happened in a run. */
export class ActivityMonitor {
  readonly #isStarting: () => boolean;
  readonly #inFlight = new Set<Call>();
  readonly #reads = new Set<string>();
  #calls = 0;
  #changes = 0;

  constructor(isStarting: () => boolean) {
    this.#isStarting = isStarting;
  }

  /** A read that is repeated with no change in between is polling, and an idle operator may poll. */
  called(call: Call): void {
    if (!call.writes && this.#reads.has(call.path)) return;
    this.#reads.add(call.path);
    this.#inFlight.add(call);
    this.#calls++;
  }

  changed(): void {
    this.#reads.clear();
    this.#changes++;
  }

  /** Reports at every tick, for as long as it is read. */
  async *lulls(): AsyncGenerator<Lull> {
    const lull = { quiet: 0, still: 0, elapsed: 0 };
    for (;;) {
      const [calls, changes] = [this.#calls, this.#changes];
      const wasBusy = this.#isBusy();
      await sleep(TICK);
      const hasChanged = changes !== this.#changes;
      const isBusy = wasBusy || this.#isBusy();
      lull.quiet = isBusy || hasChanged || calls !== this.#calls ? 0 : lull.quiet + TICK;
      lull.still = hasChanged ? 0 : lull.still + (isBusy ? 0 : TICK);
      lull.elapsed += this.#isStarting() ? 0 : TICK;
      yield { ...lull };
    }
  }

  async until(isOver: (lull: Lull) => boolean, signal: AbortSignal): Promise<void> {
    for await (const lull of this.lulls()) if (signal.aborted || isOver(lull)) return;
  }

  #isBusy(): boolean {
    for (const call of this.#inFlight) if (call.status || call.dropped) this.#inFlight.delete(call);
    return this.#inFlight.size > 0 || this.#isStarting();
  }
}
