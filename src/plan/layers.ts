import { getOrCreate, groupBy } from '../model/collections.ts';

export interface Precedence<T> {
  first: T;
  second: T;
}

export interface Layers<T, P> {
  layers: T[][];
  /** The precedences that would have closed a cycle. */
  gaveWay: P[];
}

/**
 * Puts each item in the earliest layer that follows all that must precede it. Where precedences form a cycle, the one
 * given last gives way. An item of a higher `stage` comes after every item of a lower one that does not wait for it.
 */
export function inLayers<T, P extends Precedence<T>>(
  items: readonly T[],
  precedences: readonly P[],
  stage: (item: T) => number = () => 0,
): Layers<T, P> {
  const free = depthsOf(items, precedences, () => 0);
  const followers = new Map<T, T[]>();
  const gaveWay = new Set<P>();
  // The search for a cycle is costly, and only an item that never gets its turn can be in one.
  for (const precedence of precedences.filter(({ first }) => !free.has(first))) {
    const { first, second } = precedence;
    if (reaches(followers, second, first)) gaveWay.add(precedence);
    else getOrCreate(followers, first, () => []).push(second);
  }

  const kept = precedences.filter((precedence) => !gaveWay.has(precedence));
  // No chain is longer than the number of items, so stages this far apart cannot meet.
  const depths = depthsOf(items, kept, (item) => stage(item) * items.length);
  const layers = [...groupBy(items, (item) => depths.get(item) ?? 0)].sort(([a], [b]) => a - b);
  return { layers: layers.map(([, layer]) => layer), gaveWay: [...gaveWay] };
}

/** Leaves out the items that are in a cycle, or wait for one. */
function depthsOf<T>(
  items: readonly T[],
  precedences: readonly Precedence<T>[],
  least: (item: T) => number,
): Map<T, number> {
  const outgoing = groupBy(precedences, ({ first }) => first);
  const incoming = groupBy(precedences, ({ second }) => second);
  const waitingFor = new Map([...incoming].map(([item, { length }]) => [item, length]));
  const depths = new Map(items.filter((item) => !incoming.has(item)).map((item) => [item, least(item)]));
  // A Map's iterator also visits what is added on the way.
  for (const item of depths.keys()) {
    for (const { second } of outgoing.get(item) ?? []) {
      waitingFor.set(second, (waitingFor.get(second) ?? 0) - 1);
      if (waitingFor.get(second) !== 0) continue;
      const after = (incoming.get(second) ?? []).map(({ first }) => (depths.get(first) ?? 0) + 1);
      const depth = after.reduce((a, b) => Math.max(a, b), least(second));
      depths.set(second, depth);
    }
  }
  return depths;
}

function reaches<T>(followers: Map<T, T[]>, from: T, to: T): boolean {
  const seen = new Set([from]);
  for (const item of seen) {
    if (item === to) return true;
    for (const follower of followers.get(item) ?? []) seen.add(follower);
  }
  return false;
}
