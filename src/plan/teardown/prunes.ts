// What a GitOps object among the members has its controller delete. That is no member, since the order is not ours.

import type { Graph } from '../../graph/graph.ts';
import { cleanupsOf } from '../../graph/traits.ts';
import { lineOf, type Removal } from '../../impact/cascade.ts';
import { followDeletes } from '../../impact/follow.ts';
import { uniqueBy } from '../../model/collections.ts';
import { isStill, isTerminating, type KubeObject, uidOf } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { type Dependency, dependencyOn } from './dependency.ts';
import type { Memory, Scope } from './scope.ts';

export function prunedOutside(graph: Graph, { objects, members }: Scope): Removal[] {
  const pruners = objects.filter((object) => mayPrune(graph, object));
  const removals = pruners.length > 0 ? [...followDeletes(graph, pruners).removals.values()] : [];
  return removals.filter(({ object, pruner }) => pruner && !members.has(uidOf(object)));
}

/** The inventory of a GitOps object has gone with it, but the attempt that deleted it saved all that it was to prune. */
export function stillBeingPruned(graph: Graph, { going, members }: Scope, { runs = [] }: Memory): KubeObject[] {
  const isGonePruner = (it: KubeObject): boolean =>
    going.has(uidOf(it)) && !members.has(uidOf(it)) && mayPrune(graph, it);
  const saved = runs.filter((run) => run.some(isGonePruner)).flat();
  return uniqueBy(saved, uidOf).flatMap((object) => {
    const live = members.has(uidOf(object)) ? undefined : graph.get(refOf(object));
    return isStill(object, live) && isTerminating(live) ? live : [];
  });
}

function mayPrune(graph: Graph, object: KubeObject): boolean {
  return cleanupsOf(graph, object).some((finalizer) => graph.entryFor(object, finalizer)?.prunes);
}

/** Where a pruned object needs or is needed, the members that prune it take its place in the order. */
export function onPruners(scope: Scope, pruned: readonly Removal[], dependencies: readonly Dependency[]): Dependency[] {
  const byUid = new Map(pruned.map((removal) => [uidOf(removal.object), removal]));
  const standIns = (object: KubeObject): KubeObject[] => {
    const removal = byUid.get(uidOf(object));
    return (removal ? lineOf(removal).map((it) => it.object) : [object]).filter((it) => scope.members.has(uidOf(it)));
  };
  return dependencies
    .filter(({ user, needs }) => [user, ...needs].some((it) => byUid.has(uidOf(it))))
    .flatMap(({ user, needs, ...rest }) =>
      standIns(user).flatMap((first) => dependencyOn(scope, needs.flatMap(standIns), { ...rest, user: first })),
    );
}
