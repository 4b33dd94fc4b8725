// What a GitOps object among the members has its controller delete. That is no member, since the order is not ours.

import { evidenceAbout } from '../../diagnose/evidence.ts';
import type { Graph } from '../../graph/graph.ts';
import { cleanupsOf } from '../../graph/traits.ts';
import { type Link, lineOf, type Removal } from '../../impact/cascade.ts';
import { followDeletes } from '../../impact/follow.ts';
import { prunedBy } from '../../impact/rules/prunes.ts';
import { reachableFrom, uniqueBy } from '../../model/collections.ts';
import { isStill, isTerminating, type KubeObject, uidOf } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { type Dependency, dependencyOn } from './dependency.ts';
import type { Memory, Scope } from './scope.ts';

export interface Prunes {
  /** What goes by a prune and is no member. */
  outside: Removal[];
  /** What was deployed, and is terminating already. */
  leaving: KubeObject[];
  /** The members whose deletion sets off the object's: itself if it is one, or else those by which it is first reached. */
  nearest(object: KubeObject): KubeObject[];
  /** The same by every way. */
  all(object: KubeObject): KubeObject[];
  /** A prune that takes both sees the user out before it touches what that needs. */
  isInOrder(user: KubeObject, need: KubeObject): boolean;
}

export function prunesOf(graph: Graph, { objects, members }: Scope): Prunes {
  const pruners = objects.filter((object) => mayPrune(graph, object));
  const removals = pruners.length > 0 ? [...followDeletes(graph, pruners).removals.values()] : [];
  const byUid = new Map(removals.map((removal) => [uidOf(removal.object), removal]));
  const isMember = (object: KubeObject): boolean => members.has(uidOf(object));
  const above = (object: KubeObject, linksOf: (removal: Removal) => readonly Link[]): KubeObject[] => {
    const sourcesOf = (it: KubeObject): KubeObject[] => {
      const removal = byUid.get(uidOf(it));
      return removal ? linksOf(removal).flatMap(({ from }) => from?.object ?? []) : [];
    };
    return [...reachableFrom([object], sourcesOf)].filter(isMember);
  };
  return {
    leaving: removals.flatMap((removal) => prunedBy(graph, removal)?.leaving ?? []),
    isInOrder: (user, need) => isPrunedFirst(graph, byUid.get(uidOf(user)), byUid.get(uidOf(need))),
    outside: removals.filter(({ object, pruner }) => pruner && !isMember(object)),
    nearest: (object) => (isMember(object) ? [object] : above(object, (removal) => [removal])),
    // Between members, every tie but a prune has its own place in the order.
    all: (object) => above(object, (it) => it.links.filter(({ via }) => via === 'prune' || !isMember(it.object))),
  };
}

function isPrunedFirst(graph: Graph, user: Removal | undefined, need: Removal | undefined): boolean {
  const prunesAbove = (removal?: Removal): Removal[] =>
    removal ? lineOf(removal).filter(({ via }) => via === 'prune') : [];
  const seconds = prunesAbove(need);
  const first = prunesAbove(user).find(({ from }) => seconds.some((it) => it.from === from));
  const second = seconds.find(({ from }) => from === first?.from);
  const annotation = first?.from && prunedBy(graph, first.from)?.order;
  if (!first || !second || !annotation) return false;
  const waveOf = ({ object }: Removal): number => Number(object.metadata.annotations?.[annotation]) || 0;
  return waveOf(first) > waveOf(second);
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
export function onPruners(scope: Scope, prunes: Prunes, dependencies: readonly Dependency[]): Dependency[] {
  return dependencies.flatMap(({ user, needs, ...rest }) =>
    prunes.nearest(user).flatMap((first) => {
      const seconds = needs.flatMap(prunes.all).filter((it) => first !== user || !needs.includes(it));
      return dependencyOn(scope, seconds, { ...rest, user: first });
    }),
  );
}

/** The dependency, if no order of ours can meet it because one prune takes both the user and what it needs. */
export function ifPrunedTogether(scope: Scope, prunes: Prunes, dependency: Dependency): Dependency | undefined {
  const { user, needs, evidence } = dependency;
  const firsts = scope.members.has(uidOf(user)) ? [] : prunes.nearest(user);
  const isShared = (first: KubeObject): boolean =>
    !isTerminating(first) &&
    needs.some((it) => !prunes.isInOrder(user, it) && prunes.all(it).some((second) => uidOf(second) === uidOf(first)));
  if (!firsts[0] || !firsts.every(isShared)) return undefined;
  const both = evidenceAbout(firsts[0], 'prunes both, and may take what is needed first', 'object');
  return { ...dependency, evidence: [both, ...evidence] };
}
