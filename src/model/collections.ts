/** `Map.groupBy`, which Node 20 lacks. Groups keep the order in which their keys first appear. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The first item for each key. */
export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => unknown): T[] {
  const firsts = new Map<unknown, T>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

export function getOrCreate<K, V>(
  map: Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown },
  key: K,
  create: (key: K) => V,
): V {
  const known = map.get(key);
  if (known !== undefined || map.has(key)) return known as V;
  const created = create(key);
  map.set(key, created);
  return created;
}

/** Orders by code unit, so that the result does not depend on the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Finds IDs by the keys that they were filed under, and keeps nothing of an ID that has been removed. */
export class Index {
  readonly #ids = new Map<string, Set<string>>();
  readonly #keys = new Map<string, string[]>();

  add(id: string, key: string): void {
    getOrCreate(this.#ids, key, () => new Set()).add(id);
    getOrCreate(this.#keys, id, () => []).push(key);
  }

  remove(id: string): void {
    for (const key of this.#keys.get(id) ?? []) {
      const ids = this.#ids.get(key);
      if (ids?.delete(id) && ids.size === 0) this.#ids.delete(key);
    }
    this.#keys.delete(id);
  }

  find(key: string): string[] {
    return [...(this.#ids.get(key) ?? [])];
  }
}

/** Like `groupBy`, for items that belong under any number of keys. */
export function indexBy<T, K>(items: Iterable<T>, keysOf: (item: T) => Iterable<K>): Map<K, T[]> {
  const index = new Map<K, T[]>();
  for (const item of items) for (const key of keysOf(item)) getOrCreate(index, key, () => []).push(item);
  return index;
}

/** The starts and all that they lead to, the nearest first. A Set's iterator also visits what is added on the way. */
export function reachableFrom<T>(starts: Iterable<T>, nextOf: (item: T) => Iterable<T>): Set<T> {
  const reached = new Set(starts);
  for (const item of reached) for (const next of nextOf(item)) reached.add(next);
  return reached;
}
