/** A computation whose caller may do other work wherever it yields. */
export type Pausable<T> = Generator<void, T>;

export function finish<T>(work: Pausable<T>): T {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}
