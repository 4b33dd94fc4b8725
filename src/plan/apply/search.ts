import { describePath } from './fields/field-set.ts';
import { type Leftover, nameOf } from './fields/leftovers.ts';

/** Dry-runs the change without these fields. Gives the server's objection, or undefined if it passes. */
export type Probe = (removed: readonly Leftover[]) => Promise<string | undefined>;

export interface SearchResult {
  /** The smallest set found whose removal passed. */
  fields: Leftover[] | undefined;
  /** Whether the search ended by itself, and not at the limit. */
  complete: boolean;
}

export const MAX_PROBES = 64;

/**
 * Looks for the fewest leftovers whose removal gets a change accepted. Removing more is not always better, since a
 * leftover can be immutable or required, so halving is only the fast way to a first answer.
 */
export async function smallestRemoval(
  leftovers: readonly Leftover[],
  objection: string,
  probe: Probe,
  limit = MAX_PROBES,
): Promise<SearchResult> {
  const search = new Search(probe, objection, limit);
  const found = await search.among(leftovers, []);
  const fields = found && (await search.narrow(found));
  return { fields, complete: !search.ranOut };
}

class Search {
  readonly #answers = new Map<string, string | undefined>();
  ranOut = false;
  readonly #probe: Probe;
  readonly #objection: string;
  readonly #limit: number;

  constructor(probe: Probe, objection: string, limit: number) {
    this.#probe = probe;
    this.#objection = objection;
    this.#limit = limit;
  }

  /** The fewest of the candidates that must go along with `fixed`. */
  async among(candidates: readonly Leftover[], fixed: readonly Leftover[]): Promise<Leftover[] | undefined> {
    const named = candidates.filter((field) => mentions(this.#objection, field));
    const ranked = [...new Set([...named, ...candidates])];
    const passing = (await this.#passingPart(named, fixed)) ?? (await this.#passingPart(ranked, fixed));
    const first = passing && (await this.#halve(passing, fixed));
    for (const subset of subsetsBySize(ranked, first ? first.length - 1 : ranked.length)) {
      if (await this.#passes([...fixed, ...subset])) return subset;
      if (this.ranOut) break;
    }
    return first;
  }

  /** Swaps each field for some of its parts, where the others may stay. */
  async narrow(fields: readonly Leftover[], fixed: readonly Leftover[] = []): Promise<Leftover[]> {
    const narrowed: Leftover[] = [];
    for (const [index, field] of fields.entries()) {
      const others = [...fixed, ...narrowed, ...fields.slice(index + 1)];
      // When emptying it does not help, its presence is the fault.
      const emptied = field.parts.length > 0 && (await this.#passingPart(field.parts, others));
      const parts = emptied ? await this.narrow(await this.#halve(emptied, others), others) : field.parts;
      const spares = parts.length !== field.parts.length || parts.some((part) => !field.parts.includes(part));
      narrowed.push(...(spares ? parts : [field]));
    }
    return narrowed;
  }

  /** All of the candidates, less those whose removal the server objects to by name. */
  async #passingPart(candidates: readonly Leftover[], fixed: readonly Leftover[]): Promise<Leftover[] | undefined> {
    if (candidates.length === 0) return undefined;
    const objection = await this.#ask([...fixed, ...candidates]);
    if (objection === undefined) return [...candidates];
    const rest = candidates.filter((field) => !mentions(objection, field) || mentions(this.#objection, field));
    return rest.length < candidates.length ? this.#passingPart(rest, fixed) : undefined;
  }

  /** Shrinks a set that is known to pass. What it returns has passed too, wherever the probes run out. */
  async #halve(passing: readonly Leftover[], fixed: readonly Leftover[]): Promise<Leftover[]> {
    let needed = [...passing];
    for (let size = Math.ceil(needed.length / 2); size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
      for (let end = needed.length; end > 0; end -= size) {
        const fewer = [...needed.slice(0, Math.max(0, end - size)), ...needed.slice(end)];
        if (fewer.length > 0 && (await this.#passes([...fixed, ...fewer]))) needed = fewer;
      }
    }
    return needed;
  }

  async #passes(removed: readonly Leftover[]): Promise<boolean> {
    return (await this.#ask(removed)) === undefined;
  }

  async #ask(removed: readonly Leftover[]): Promise<string | undefined> {
    const key = JSON.stringify(removed.map(({ path }) => describePath(path)).sort());
    if (this.#answers.has(key)) return this.#answers.get(key);
    this.ranOut ||= this.#answers.size >= this.#limit;
    if (this.ranOut) return '';
    const objection = await this.#probe(removed);
    this.#answers.set(key, objection);
    return objection;
  }
}

function mentions(message: string, field: Leftover): boolean {
  return message.toLowerCase().includes(nameOf(field.path).toLowerCase());
}

function* subsetsBySize<T>(items: readonly T[], largest: number): Generator<T[]> {
  for (let size = 1; size <= largest; size++) yield* subsetsOfSize(items, size);
}

function* subsetsOfSize<T>(items: readonly T[], size: number): Generator<T[]> {
  if (size === 0) {
    yield [];
    return;
  }
  for (const [index, item] of items.entries()) {
    for (const rest of subsetsOfSize(items.slice(index + 1), size - 1)) yield [item, ...rest];
  }
}
