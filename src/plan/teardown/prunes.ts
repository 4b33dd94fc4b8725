// What a GitOps object among the members has its controller delete. That is no member, since the order is not ours.

import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { cleanupsOf } from '../../graph/traits.ts';
import { lineOf, type Removal } from '../../impact/cascade.ts';
import { follow } from '../../impact/follow.ts';
import { indexBy } from '../../model/collections.ts';
import { type KubeObject, uidOf } from '../../model/object.ts';
import type { Step } from '../../model/step.ts';
import { type Dependency, dependencyOn } from './dependency.ts';
import type { Scope } from './scope.ts';

export function prunedOutside(graph: Graph, { objects, members }: Scope): Removal[] {
  const deletes = objects
    .filter((object) => cleanupsOf(graph, object).some((finalizer) => graph.entryFor(object, finalizer)?.prunes))
    .flatMap((object) => located(graph, object))
    .map((subject): Step => ({ action: 'delete', ...subject }));
  const removals = deletes.length > 0 ? [...follow(graph, deletes).removals.values()] : [];
  return removals.filter(({ object, pruner }) => pruner && !members.has(uidOf(object)));
}

/** A member that needs a pruned object has to go before the member that prunes it. */
export function onPruners(scope: Scope, pruned: readonly Removal[], dependencies: readonly Dependency[]): Dependency[] {
  const byUid = indexBy(pruned, ({ object }) => [uidOf(object)]);
  const prunersOf = (needed: KubeObject): KubeObject[] =>
    (byUid.get(uidOf(needed)) ?? []).flatMap(lineOf).map(({ object }) => object);
  return dependencies
    .filter(({ user }) => scope.members.has(uidOf(user)))
    .flatMap(({ needs, ...rest }) => dependencyOn(scope, needs.flatMap(prunersOf), rest));
}
