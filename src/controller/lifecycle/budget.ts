import { MINUTE } from '../../model/duration.ts';

/** A parent that has been at rest for this long starts afresh. */
const REST = MINUTE;

export const BUDGET_EXCEEDED = 'CreationBudgetExceeded';

interface PassSummary {
  /** How many children it asked for. */
  wanted: number;
  done: boolean;
  /** After its own writes, which must not renew the budget. */
  generation?: number;
}

/**
 * The creations of one parent since it last settled. Correct code creates no more children than one pass asks for,
 * however many that is, so only the surplus counts against the budget.
 */
export class CreationBudget {
  #generation?: number;
  #created: number;
  #createdInPass = 0;
  #mostWanted = 0;
  #doneAt?: number;

  /** `earlier` is what another process created. One pass still gets all that it asks for, since the code may be fixed. */
  constructor(earlier?: { generation: number | undefined; created: number }) {
    this.#generation = earlier?.generation;
    this.#created = earlier?.created ?? 0;
  }

  /** A spec that changed between passes is someone's attempt at a cure, so it gets a new budget. */
  begin(generation: number | undefined, now: number): void {
    const rested = this.#doneAt !== undefined && now - this.#doneAt > REST;
    if (generation !== this.#generation || rested) this.#reset();
    this.#createdInPass = 0;
  }

  /** Whether one more creation is within the budget, given how many children this pass has asked for so far. */
  allows(wanted: number, budget: number): boolean {
    return this.#created - Math.max(this.#mostWanted, wanted) < budget;
  }

  recordCreation(): void {
    this.#created++;
    this.#createdInPass++;
  }

  /** A pass that is done has pruned its surplus. Any other leaves it piled up, so time alone forgives nothing. */
  end({ wanted, done, generation }: PassSummary, now: number): void {
    this.#generation = generation;
    this.#mostWanted = Math.max(this.#mostWanted, wanted);
    if (this.#createdInPass > 0) this.#doneAt = done ? now : undefined;
    else if (done) this.#reset();
  }

  #reset(): void {
    this.#created = 0;
    this.#mostWanted = 0;
    this.#doneAt = undefined;
  }
}
