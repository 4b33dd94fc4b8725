/** Passes the user's interrupt on, but not in the middle of work that would leave something broken if it stopped. */
export class Interrupt {
  readonly #source: AbortSignal | undefined;
  readonly #passed = new AbortController();
  #isHeld = false;

  constructor(source: AbortSignal | undefined) {
    this.#source = source;
    source?.addEventListener('abort', () => this.#pass(), { once: true });
    this.#pass();
  }

  get signal(): AbortSignal {
    return this.#passed.signal;
  }

  /** An interrupt takes effect only after this work. */
  async holdDuring<T>(work: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    this.#isHeld = true;
    try {
      return await work();
    } finally {
      this.#isHeld = false;
      this.#pass();
    }
  }

  #pass(): void {
    if (this.#source?.aborted && !this.#isHeld) this.#passed.abort(this.#source.reason);
  }
}
