import { getOrCreate } from '../model/collections.ts';

/** `*` is one step of a tree that keeps all that is below it. */
export interface PathTree<T> {
  /** For the plain value at this path. */
  use?: T;
  below: Map<string, PathTree<T>>;
}

/** Paths as the keep-list spells them, to be followed key by key while an object is walked. */
export function pathTree<T>(paths: readonly string[], use: T): PathTree<T> {
  const root: PathTree<T> = { below: new Map() };
  for (const path of paths.flatMap(expand)) {
    let node = root;
    for (const key of path.split('.')) {
      const next = getOrCreate(node.below, key, () => ({ below: new Map() }));
      if (key === '*') next.below.set(key, next);
      node = next;
    }
    node.use = use;
  }
  return root;
}

/** What is left of the trees one key further down. */
export function follow<T>(trees: readonly PathTree<T>[], key: string): readonly PathTree<T>[] {
  if (trees.length === 0) return trees;
  return trees.flatMap(({ below }) => [below.get(key), below.get('*')].filter((next) => next !== undefined));
}

function expand(path: string): string[] {
  const [, head, choices, tail] = /^(.*?)\{(.*?)\}(.*)$/.exec(path) ?? [];
  return choices === undefined ? [path] : choices.split(',').flatMap((choice) => expand(head + choice + tail));
}
