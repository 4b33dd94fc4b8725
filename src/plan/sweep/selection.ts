import type { Graph } from '../../graph/graph.ts';
import { ownerState } from '../../graph/owners.ts';
import { finalizersOf, type KubeObject, ownersOf } from '../../model/object.ts';
import { because, type SkipReason, usedBy } from './skip-reasons.ts';
import type { Users } from './users.ts';

export interface Selection {
  going: Set<KubeObject>;
  spared: Map<KubeObject, SkipReason>;
}

/**
 * The candidates that can go without harm, with the dependents that the garbage collector would take after them.
 * One that stays keeps what it refers to, and keeps its owners, since their going would be its end.
 */
export function select(
  graph: Graph,
  users: Users,
  candidates: readonly KubeObject[],
  skipReasonOf: (object: KubeObject) => SkipReason | undefined,
): Selection {
  const spared = new Map<KubeObject, SkipReason>();
  for (;;) {
    const roots = candidates.filter((candidate) => !spared.has(candidate));
    const rootsOf = withCascade(graph, users, roots);
    const before = spared.size;
    for (const [object, above] of rootsOf) {
      const outsider = users.referrersOf(object).find((referrer) => !rootsOf.has(referrer));
      const skip = skipReasonOf(object) ?? (outsider && usedBy(outsider)) ?? otherOwner(graph, object);
      if (!skip) continue;
      for (const root of above) if (!spared.has(root)) spared.set(root, root === object ? skip : through(object, skip));
    }
    if (spared.size === before) return { going: new Set(rootsOf.keys()), spared };
  }
}

/** Each object that would go, with the roots that it follows from. */
function withCascade(graph: Graph, users: Users, roots: readonly KubeObject[]): Map<KubeObject, KubeObject[]> {
  const rootsOf = new Map(roots.map((root) => [root, [root]]));
  const takenBy = (owner: KubeObject): KubeObject[] | undefined =>
    finalizersOf(owner).includes('orphan') ? undefined : rootsOf.get(owner);
  for (const owner of rootsOf.keys()) {
    for (const dependent of users.dependentsOf(owner)) {
      if (rootsOf.has(dependent)) continue;
      const states = ownersOf(dependent).map((reference) => ownerState(graph, dependent, reference));
      const living = states.flatMap((found) => (found.state === 'alive' ? [takenBy(found.owner)] : []));
      if (living.includes(undefined) || states.some(({ state }) => state === 'unresolvable')) continue;
      rootsOf.set(dependent, [...new Set([...(rootsOf.get(owner) ?? []), ...living.flatMap((above) => above ?? [])])]);
    }
  }
  return rootsOf;
}

function otherOwner(graph: Graph, object: KubeObject): SkipReason | undefined {
  const states = ownersOf(object).map((reference) => ownerState(graph, object, reference).state);
  if (states.includes('replaced')) return because('an owner of it was re-created');
  if (states.includes('unknown')) return because('an owner of it could not be read');
  const isInvalid = states.includes('invalid') || states.includes('unresolvable');
  return isInvalid ? because('an owner reference of it is invalid') : undefined;
}

function through(dependent: KubeObject, skip: SkipReason): SkipReason {
  return { explain: (name) => `${name(dependent)} would be collected with it: ${skip.explain(name)}` };
}
