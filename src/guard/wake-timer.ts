import { pause } from '../kube/pause.ts';
import { HOUR } from '../model/duration.ts';

/** Wakes one sleeper at the earliest of the times that it was set for. */
export class WakeTimer {
  #due = Number.POSITIVE_INFINITY;
  #moved = new AbortController();

  set(time: number): void {
    if (time >= this.#due) return;
    this.#due = time;
    this.#moved.abort();
  }

  /** Returns when the time has come, leaving the timer unset, or when the signal aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && Date.now() < this.#due) {
      this.#moved = new AbortController();
      await pause(Math.min(this.#due - Date.now(), HOUR), this.#moved.signal, signal);
    }
    this.#due = Number.POSITIVE_INFINITY;
  }
}
