/**
 * The strongly connected components of a directed graph: the groups whose members can all reach each other. Each comes
 * after all that it can reach. Tarjan's algorithm, on a stack of its own, because a path can be longer than the call stack.
 */
export function componentsOf<T>(items: Iterable<T>, successorsOf: (item: T) => T[]): T[][] {
  const components: T[][] = [];
  const open: T[] = [];
  /** Where each item is in `open`. Infinity once its component is complete. */
  const places = new Map<T, number>();
  const path: { place: number; lowest: number; ahead: T[] }[] = [];
  const enter = (item: T): void => {
    const place = open.push(item) - 1;
    places.set(item, place);
    path.push({ place, lowest: place, ahead: successorsOf(item).toReversed() });
  };
  for (const item of items) {
    if (!places.has(item)) enter(item);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const next = step.ahead.pop();
      if (next !== undefined) {
        if (places.has(next)) step.lowest = Math.min(step.lowest, places.get(next) ?? Infinity);
        else enter(next);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.lowest = Math.min(parent.lowest, step.lowest);
      if (step.lowest < step.place) continue;
      const component = open.splice(step.place);
      for (const member of component) places.set(member, Infinity);
      components.push(component);
    }
  }
  return components;
}
