// A right that the user lacks stops a teardown only where it could hide a loss that `kubectl delete` would not cause too.

import { isInert } from '../../diagnose/relevance.ts';
import { everything, isCondemned } from '../../graph/contents.ts';
import { isGarbage } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { ownerState } from '../../graph/owners.ts';
import { isContainer } from '../../graph/traits.ts';
import { followDeletes } from '../../impact/follow.ts';
import { isData } from '../../impact/losses.ts';
import { isProtected } from '../../model/conventions.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import { listed } from '../../model/wording.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import type { Scope } from './scope.ts';

export interface Tolerance {
  /** The teardown removes nothing but what kubectl would. */
  isAsKubectl(): boolean;
  /** The part of `Scope.unread` that stops it. */
  unread: Scope['unread'];
  /** What to say of the rest. */
  warnings: string[];
}

/** `asked` are the targets before any were taken in. `agreed` are the members of a plan that has passed this already. */
export function toleranceOf(
  graph: Graph,
  scope: Scope,
  asked: readonly KubeObject[],
  agreed?: ReadonlySet<string>,
): Tolerance {
  const isAsKubectl = (): boolean =>
    graph.memo(scope, 'as kubectl', () => !scope.objects.some(isOurDoing(graph, scope, asked, agreed)));
  const tolerated = new Set<string>();
  const unread = scope.unread.flatMap(({ holder, resources }) => {
    // The end of a target that cannot be read could not be read back.
    if (graph.find(refOf(holder)).state === 'unknown') return { holder, resources };
    const stopping = resources.filter((it) => !(isForbidden(graph, it) && (isInert(it) || isAsKubectl())));
    for (const resource of resources)
      if (!stopping.includes(resource) && !isInert(resource)) tolerated.add(resourceName(resource));
    return stopping.length > 0 ? { holder, resources: stopping } : [];
  });
  const warning = `You may not read ${listed([...tolerated])}. Any of them that go too, as they would with kubectl, are not shown or journalled.`;
  return {
    isAsKubectl,
    unread,
    warnings: tolerated.size > 0 && scope.members.size > 0 ? [warning, ...dataAtStake(graph, scope)] : [],
  };
}

/** Data that is in view, below an owner that is not: nothing shows whether that owner depends on a target. */
function dataAtStake(graph: Graph, { members, objects }: Scope): string[] {
  const homes = new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const atStake = [...homes]
    .flatMap((namespace) => everything(graph, namespace).objects)
    .filter((object) => !members.has(object.metadata.uid) && !isTerminating(object))
    .filter((object) => ownersOf(object).some((owner) => ownerState(graph, object, owner).state === 'unknown'))
    .filter((object) => isProtected(object) || isData(graph, object));
  const names = listed(atStake.map(describeObject));
  return names ? [`If an owner that you may not read goes too, it takes along ${names}.`] : [];
}

/** Every failed read of the kind was a refusal. Another failure may pass, and is worth waiting for. */
export function isForbidden(graph: Graph, resource: Resource): boolean {
  const statuses = [...graph.failures].flatMap(({ read, failure }) =>
    (read.op === 'list' || read.op === 'get') && read.kind === kindKey(resource) ? [failure?.status] : [],
  );
  return statuses.length > 0 && statuses.every((status) => status === 403);
}

/** A container counts too: it is data, and what is hidden in it may prune objects outside. */
function isOurDoing(
  graph: Graph,
  { members }: Scope,
  asked: readonly KubeObject[],
  agreed?: ReadonlySet<string>,
): (object: KubeObject) => boolean {
  const targets = asked.flatMap(({ metadata }) => members.get(metadata.uid)?.object ?? []);
  const cascade = followDeletes(graph, targets);
  return (object) =>
    isContainer(object) ||
    !(
      agreed?.has(object.metadata.uid) ||
      cascade.takes(object) ||
      isCondemned(graph, object) ||
      isGarbage(graph, object)
    );
}
