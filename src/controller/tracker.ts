import { getOrCreate } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';
import { addressOf } from './marks.ts';

/** What the last pass of each key read, so that a change to it wakes that key. Nobody has to write the reverse mapping. */
export class Tracker {
  readonly #readers = new Map<string, Set<string>>();
  readonly #addresses = new Map<string, string[]>();
  readonly #filters = new Map<string, ((object: KubeObject) => boolean)[]>();

  trackObject(key: string, ref: Ref): void {
    const address = addressOf(ref);
    getOrCreate(this.#readers, address, () => new Set()).add(key);
    getOrCreate(this.#addresses, key, () => []).push(address);
  }

  trackMatches(key: string, matches: (object: KubeObject) => boolean): void {
    getOrCreate(this.#filters, key, () => []).push(matches);
  }

  clear(key: string): void {
    for (const address of this.#addresses.get(key) ?? []) {
      const readers = this.#readers.get(address);
      if (readers?.delete(key) && readers.size === 0) this.#readers.delete(address);
    }
    this.#addresses.delete(key);
    this.#filters.delete(key);
  }

  keysFor(object: KubeObject): string[] {
    const keys = [...(this.#readers.get(addressOf(refOf(object))) ?? [])];
    for (const [key, filters] of this.#filters) if (filters.some((matches) => matches(object))) keys.push(key);
    return keys;
  }
}
