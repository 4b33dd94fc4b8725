import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { isTerminating } from '../../model/object.ts';
import type { StepResult } from '../../model/step.ts';
import { attemptKey } from '../../plan/keys.ts';
import type { History, Treatment } from '../../plan/repair/situation.ts';

/** Keeps the history of one repair, and the clock that the planner may not read. */
export class RepairHistory {
  readonly #timeout: number;
  readonly #tried = new Set<string>();
  readonly #treated = new Map<string, Treatment>();
  readonly #nudged = new Map<string, number>();
  #changes = 0;
  #waitingSince: number | undefined;
  #quietSince = performance.now();
  #picture = '';

  constructor(timeout: number) {
    this.#timeout = timeout;
  }

  /** The history as of this diagnosis. */
  at(diagnoses: readonly Diagnosis[]): History {
    const now = performance.now();
    const picture = diagnoses
      .map(({ cause, finalizer, objects }) => [cause, finalizer, objects.length, objects.filter(isTerminating).length])
      .join();
    if (picture !== this.#picture) this.#quietSince = now;
    this.#picture = picture;
    return {
      changes: this.#changes,
      tried: this.#tried,
      treated: this.#treated,
      nudged: this.#nudged,
      quietFor: now - this.#quietSince,
      isWaiting: this.#waitingSince !== undefined,
      isOverdue: now - (this.#waitingSince ?? Number.POSITIVE_INFINITY) >= this.#timeout,
    };
  }

  repaired(results: readonly StepResult[], treats: ReadonlyMap<string, Treatment>): void {
    // A step that found its object rewritten was not tried: the next diagnosis decides on it afresh.
    for (const { step, outcome } of results) if (outcome.status !== 'skipped') this.#tried.add(attemptKey(step));
    this.#treat(treats);
    this.#changes++;
    this.#quietSince = performance.now();
    this.#waitingSince = undefined;
  }

  nudged(results: readonly StepResult[]): void {
    for (const { step } of results) this.#nudged.set(step.object.metadata.uid ?? '', this.#changes);
  }

  waiting(treats: ReadonlyMap<string, Treatment>): void {
    this.#treat(treats);
    this.#waitingSince ??= performance.now();
  }

  #treat(treats: ReadonlyMap<string, Treatment>): void {
    for (const [uid, treatment] of treats) {
      if (treatment !== 'indirect' || !this.#treated.has(uid)) this.#treated.set(uid, treatment);
    }
  }
}
