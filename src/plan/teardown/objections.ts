import { targetArgs } from '../../diagnose/advice.ts';
import type { Advice, Diagnosis } from '../../diagnose/diagnosis.ts';
import { everything, namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { hasCleanup } from '../../graph/traits.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Dependency, DependencyRule } from './dependency.ts';
import { merged } from './refusals.ts';
import { onBackends } from './rules/backend.ts';
import { onControllers } from './rules/controller.ts';
import { onUsedObjects } from './rules/in-use.ts';
import { isAtRisk } from './rules/owners.ts';
import { onReferents } from './rules/referrer.ts';
import { ancestorsOf, type Scope, scopeOf } from './scope.ts';

const RULES: DependencyRule[] = [onUsedObjects, onControllers, onBackends, onReferents];

/**
 * What a plain `kubectl delete` of the targets would leave stuck, inside them or
 * outside. `candidates` narrows the search for objects whose cleanup is at stake, and `among` that for children.
 */
export function objectionsTo(
  graph: Graph,
  targets: readonly KubeObject[],
  candidates?: readonly KubeObject[],
  among?: readonly KubeObject[],
): Diagnosis[] {
  const scope = scopeOf(graph, targets, {}, among);
  const dependencies = dependenciesOn(graph, scope, candidates);
  const stuck = [...brokenOutside(graph, scope, dependencies), ...brokenInside(graph, scope, dependencies)];
  const advice = {
    summary: 'Tear it down in order.',
    argv: ['unmoor', 'delete', ...targets.flatMap((target) => targetArgs(graph, refOf(target))), '--dry-run'],
  };
  return wouldStrand(stuck, [advice]);
}

export function dependenciesOn(
  graph: Graph,
  scope: Scope,
  candidates: readonly KubeObject[] = everything(graph).objects,
): Dependency[] {
  if (scope.members.size === 0) return [];
  const finalized = candidates.filter((object) => hasCleanup(graph, object));
  return RULES.flatMap((rule) => rule({ graph, scope, finalized }));
}

/** The needs of the objects that stay. No order can meet them. */
export function brokenOutside(graph: Graph, scope: Scope, dependencies: readonly Dependency[]): Dependency[] {
  const isLostAnyway = (object: KubeObject): boolean => {
    const { namespace } = object.metadata;
    return isTerminating(object) || (namespace !== undefined && namespaceState(graph, namespace) === 'terminating');
  };
  return dependencies.filter(({ type, user, needs }) => {
    if (type === 'reference' || scope.members.has(user.metadata.uid)) return false;
    // Kubernetes detaches a volume before its driver removes it.
    if (scope.members.get(needs[0].metadata.uid)?.role === 'volume') return false;
    // A user that is on its way out only makes the deletion wait.
    return type === 'use' ? !isLostAnyway(user) : !needs.every(isLostAnyway);
  });
}

/** The needs of members that only an order can meet. */
export function brokenInside(graph: Graph, scope: Scope, dependencies: readonly Dependency[]): Dependency[] {
  return dependencies.filter(({ type, user, needs, failsOpen }) => {
    const [first, second] = [user, needs[0]].map(({ metadata }) => scope.members.get(metadata.uid));
    if (!first || !second || failsOpen) return false;
    if (type === 'backend') return true;
    const isLeftToAnOwner =
      second.role === 'child' && [...ancestorsOf(second)].some((owner) => hasCleanup(graph, owner.object));
    const isOwnedByIt = type === 'cleanup' && ancestorsOf(first).has(second) && hasCleanup(graph, second.object);
    return isAtRisk({ type, first, second }) && !isLeftToAnOwner && !isOwnedByIt;
  });
}

export function wouldStrand(dependencies: readonly Dependency[], advice: Advice[]): Diagnosis[] {
  return merged(
    dependencies.map(({ type, user, needs, finalizer, confidence, evidence }) => ({
      cause: 'would-strand',
      confidence,
      detail: type,
      summarise: (what) => describeLoss({ type, needs, finalizer }, what),
      objects: [user],
      culprit: refOf(needs[0]),
      finalizer,
      evidence,
      advice,
    })),
  );
}

function describeLoss(
  { type, needs, finalizer }: Pick<Dependency, 'type' | 'needs' | 'finalizer'>,
  what: string,
): string {
  const needed = describeObject(needs[0]);
  switch (type) {
    case 'controller':
      return `Without ${needed}, nothing would serve finalizer ${finalizer} on ${what}`;
    case 'cleanup':
    case 'reference':
      return `Without ${needed}, the cleanup of ${what} would miss an object that it may need`;
    case 'backend':
      return `Without ${needed}, the calls that the API server makes for ${what} would fail`;
    case 'use':
      return `${needed} would stay terminating, because it is in use by ${what}`;
  }
}
