import { getOrCreate, Index } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';
import { addressOf } from './marks.ts';

/** What the last pass of each key read, so that a change to it wakes that key. Nobody has to write the reverse mapping. */
export class Tracker {
  readonly #readers = new Index();
  readonly #filters = new Map<string, ((object: KubeObject) => boolean)[]>();

  trackObject(key: string, ref: Ref): void {
    this.#readers.add(key, addressOf(ref));
  }

  trackMatches(key: string, matches: (object: KubeObject) => boolean): void {
    getOrCreate(this.#filters, key, () => []).push(matches);
  }

  clear(key: string): void {
    this.#readers.remove(key);
    this.#filters.delete(key);
  }

  keysFor(object: KubeObject): string[] {
    const keys = this.#readers.find(addressOf(refOf(object)));
    for (const [key, filters] of this.#filters) if (filters.some((matches) => matches(object))) keys.push(key);
    return keys;
  }
}
