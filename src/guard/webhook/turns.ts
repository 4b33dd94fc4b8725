interface Task {
  /** True once it has ended. */
  step(): boolean;
  /** Milliseconds that it has had. */
  spent: number;
}

/** Milliseconds of work between two looks at the sockets. */
const SLICE = 4;

/**
 * Shares the one thread among rulings. Whichever has had the least time goes next, so a small one never waits for more
 * than a step of a large one, however many of those there are.
 */
export class Turns {
  readonly #tasks = new Set<Task>();
  readonly #now: () => number;

  constructor(now = (): number => performance.now()) {
    this.#now = now;
  }

  /** Undefined if the signal aborts first. */
  run<T>(steps: Iterator<void, T>, signal?: AbortSignal): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const step = (): boolean => {
        try {
          const next = signal?.aborted ? { done: true, value: undefined } : steps.next();
          if (next.done) resolve(next.value as T | undefined);
          return next.done === true;
        } catch (error) {
          reject(error);
          return true;
        }
      };
      if (this.#tasks.size === 0) setImmediate(() => this.#work());
      this.#tasks.add({ step, spent: 0 });
    });
  }

  #work(): void {
    const end = this.#now() + SLICE;
    while (this.#tasks.size > 0 && this.#now() < end) {
      const task = [...this.#tasks].reduce((least, other) => (other.spent < least.spent ? other : least));
      const started = this.#now();
      let isDone = task.step();
      while (!isDone && this.#now() < end) isDone = task.step();
      if (isDone) this.#tasks.delete(task);
      task.spent += this.#now() - started;
    }
    if (this.#tasks.size > 0) setImmediate(() => this.#work());
  }
}
