import { SECOND } from '../../model/duration.ts';
import type { ListOptions } from '../api.ts';

const WHOLE = 500;
const METADATA = 2000;
/** The API server asks etcd for this many when it fills its own cache. */
const LARGEST = 10_000;
/** Metadata does not show how large the objects are that the server has to load, but its time does. */
const QUICK = SECOND;

/** For each page the server counts all that remain, so a long list in small pages would take quadratic time. */
export class PageSize {
  limit: number;
  readonly #usual: number;
  #largest: number;

  constructor({ pageSize, metadataOnly, compact }: ListOptions) {
    this.#usual = pageSize ?? (metadataOnly ? METADATA : WHOLE);
    this.#largest = metadataOnly && compact && !pageSize ? LARGEST : this.#usual;
    this.limit = this.#usual;
  }

  /** Told how many milliseconds the last page was waited for. */
  adapt(waited: number): void {
    this.limit = waited < QUICK ? Math.min(this.limit * 2, this.#largest) : Math.max(this.limit >> 1, this.#usual);
  }

  /** After a page has failed, goes back to the usual size for good. True if that is worth another try. */
  retreat(): boolean {
    const hasGrown = this.limit > this.#usual;
    this.limit = this.#largest = this.#usual;
    return hasGrown;
  }
}
