// The deletions that wait only for objects that go.

import { podsMounting } from '../../graph/claims.ts';
import { definitionOf, everything, instancesOf } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { liveOwnersOf, ownersBlockedBy } from '../../graph/owners.ts';
import { declaredWaits } from '../../graph/waits-for.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { indexBy, uniqueBy } from '../../model/collections.ts';
import { holderOf, isHold } from '../../model/conventions.ts';
import { blocksOwner, finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { groupKindOf, refTo } from '../../model/ref.ts';
import type { Cascade, Consequence } from '../cascade.ts';
import { storeOf } from './storage.ts';

export function awaited(cascade: Cascade): Consequence[] {
  const { graph, relatives, removals } = cascade;
  const going = [...removals.values()].map(({ object }) => object);
  const namespaces = new Set(going.flatMap(({ metadata }) => metadata.namespace ?? []));
  const homes = [...namespaces]
    .flatMap((name) => graph.get(refTo(builtin.namespace, name)) ?? [])
    .filter(isTerminating);
  const definitions = uniqueBy(going, groupKindOf).flatMap((object) => {
    const resource = graph.resourceOf(object);
    return (resource && definitionOf(graph, resource)) ?? [];
  });
  const blockers = indexBy(going, (object) => ownersBlockedBy(graph, object));
  const waiters = new Set([
    ...[...namespaces].flatMap((namespace) => relatives.terminatingIn(namespace)),
    ...going.flatMap((object) => [...liveOwnersOf(graph, object), ...volumeOf(graph, object)]),
    ...blockers.keys(),
    ...homes,
    ...definitions,
  ]);
  const after = (awaitedObjects: readonly KubeObject[], objects: readonly KubeObject[]): Consequence[] => {
    const last = awaitedObjects.findLast((object) => cascade.takes(object));
    if (!last || !awaitedObjects.every((object) => cascade.isLeaving(object))) return [];
    const from = removals.get(last.metadata.uid);
    return objects.filter((object) => !cascade.takes(object)).map((object) => ({ object, via: 'awaited', from }));
  };
  return [
    ...[...waiters]
      .filter((waiter) => isTerminating(waiter) && !cascade.takes(waiter))
      .flatMap((waiter) =>
        waitsOf(cascade, waiter, blockers.get(waiter)).flatMap((objects) => after(objects, [waiter])),
      ),
    // The namespace controller deletes nothing else while a Pod is left.
    ...homes.flatMap(({ metadata: { name } }) =>
      after(
        graph.list(builtin.pod, { namespace: name }).objects,
        everything(graph, name).objects.filter((object) => !isTerminating(object)),
      ),
    ),
  ];
}

function volumeOf(graph: Graph, claim: KubeObject): KubeObject[] {
  const store = storeOf(graph, claim);
  return typeof store === 'object' ? [store] : [];
}

/** For each thing that holds a terminating object, the objects that it waits for. `blockers` need not be its children. */
function waitsOf(
  { graph, relatives }: Cascade,
  waiter: KubeObject,
  blockers: KubeObject[] = [],
): (readonly KubeObject[])[] {
  if (isKind(waiter, builtin.crd)) return [instancesOf(graph, waiter).objects];
  if (isKind(waiter, builtin.namespace)) return [everything(graph, waiter.metadata.name).objects];
  const children = (): KubeObject[] => relatives.childrenOf(waiter).map(({ object }) => object);
  return finalizersOf(waiter).map((finalizer) => {
    if (isHold(finalizer))
      return [graph.snapshot.entryWithUid(holderOf(waiter, finalizer)?.uid ?? '')?.object ?? []].flat();
    if (finalizer === 'foregroundDeletion')
      return [...blockers, ...children().filter((child) => blocksOwner(child, waiter))];
    if (finalizer === 'kubernetes.io/pvc-protection') return podsMounting(graph, waiter).objects;
    const isDeclared = graph.entryFor(waiter, finalizer)?.waitsFor;
    return isDeclared ? declaredWaits(graph, waiter, finalizer).map(({ to }) => to) : children().filter(isTerminating);
  });
}
