// How far a teardown reaches: its members, what they prune, and who needs any of that.

import type { Graph } from '../../graph/graph.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { type Surroundings, surroundingsOf } from '../../graph/surroundings.ts';
import { isContainer } from '../../graph/traits.ts';
import type { Removal } from '../../impact/cascade.ts';
import { reachableFrom, uniqueBy } from '../../model/collections.ts';
import { controllerOf, type KubeObject, uidOf } from '../../model/object.ts';
import type { Dependency } from './dependency.ts';
import type { Manner } from './manner.ts';
import { brokenInside, brokenOutside, dependenciesOn } from './objections.ts';
import { ifPrunedTogether, onPruners, prunesOf } from './prunes.ts';
import { type Memory, type Scope, scopeOf } from './scope.ts';

export interface ExtentRequest extends Memory, Manner {
  /** Some may be gone already. */
  targets: readonly KubeObject[];
  /** Targets that say what the others are, and so go last. */
  records?: readonly KubeObject[];
  /** Whether an object outside is taken in if it would be stranded, whatever `outside` says. */
  isExpendable?: (object: KubeObject) => boolean;
  /** What to do about the objects outside that would be stranded. Default: refuse. */
  outside?: 'refuse' | 'take' | 'abandon';
}

export interface Extent {
  targets: KubeObject[];
  scope: Scope;
  /** The members, and what they prune. */
  reach: Scope;
  surroundings: Surroundings;
  dependencies: Dependency[];
  broken: Dependency[];
  /** The needs that only our order meets. */
  ordered: Dependency[];
  /** The lesser needs that a prune may break. */
  unordered: Dependency[];
  pruned: Removal[];
}

/** What is taken in may be needed by others in turn. */
export function extentOf(graph: Graph, request: ExtentRequest): Extent {
  for (let targets = uniqueBy(request.targets, uidOf); ; ) {
    const asked = [...targets, ...(request.records ?? [])];
    const own = scopeWithin(graph, asked, request);
    const { scope } = own;
    const prunes = prunesOf(graph, scope);
    const pruned = prunes.outside;
    const deployed = pruned.filter(({ via }) => via === 'prune').map(({ object }) => object);
    const all = pruned.length > 0 ? scopeWithin(graph, [...asked, ...deployed], request) : own;
    const { surroundings } = all;
    const needs = dependenciesOn(graph, all.scope, surroundings.objects);
    const dependencies = [...needs, ...onPruners(scope, prunes, needs)];
    const inside = brokenInside(graph, all.scope, needs);
    const judged = inside.map((it) => ifPrunedTogether(scope, prunes, it));
    const together = judged.filter((it) => it !== undefined);
    const ordered = inside.filter((_, index) => !judged[index]);
    // Most cleanups get by without what they refer to, and none without its controller.
    const broken = [...brokenOutside(graph, all.scope, needs), ...together.filter(({ type }) => type === 'controller')];
    const unordered = together.filter((it) => !broken.includes(it));
    const taken = broken
      .filter(({ user }) => request.outside === 'take' || request.isExpendable?.(user))
      .flatMap(({ user }) => withProducers(graph, user));
    // Whoever does not wait leaves these to run their course.
    const leaving = request.wait === false && !request.retainVolumes ? [] : prunes.leaving;
    const wider = uniqueBy([...targets, ...taken, ...leaving], uidOf);
    if (wider.length <= targets.length)
      return { targets, scope, reach: all.scope, surroundings, dependencies, broken, ordered, unordered, pruned };
    targets = wider;
  }
}

/** A member that turns up in another namespace, or in none, brings its own surroundings. */
function scopeWithin(graph: Graph, targets: KubeObject[], memory: Memory): Pick<Extent, 'scope' | 'surroundings'> {
  for (let known = targets; ; ) {
    const surroundings = surroundingsOf(graph, known);
    const scope = scopeOf(graph, targets, memory, surroundings.objects);
    known = known.concat(scope.objects, memory.remembered?.filter((it) => scope.going.has(it.metadata.uid)) ?? []);
    if (surroundingsOf(graph, known) === surroundings) return { scope, surroundings };
  }
}

/** Deleting an object is no use while its controlling owner stays to re-create it. */
function withProducers(graph: Graph, object: KubeObject): KubeObject[] {
  const producersOf = (child: KubeObject): KubeObject[] =>
    liveOwnersOf(graph, child).filter(
      (owner) => uidOf(owner) === controllerOf(child)?.uid && !isContainer(owner) && owner.kind !== 'Node',
    );
  return [...reachableFrom([object], producersOf)];
}
