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
import { onControllers, onDefinitions, onSettings } from './rules/controller.ts';
import { onUsedObjects } from './rules/in-use.ts';
import { isAtRisk } from './rules/owners.ts';
import { onOtherReferents, onReferents } from './rules/referrer.ts';
import { ancestorsOf, type Scope, scopeOf } from './scope.ts';

const RULES: DependencyRule[] = [onUsedObjects, onControllers, onBackends, onReferents, onOtherReferents];
export const CLEANUPS_PER_STEP = 200;

/**
 * What a plain `kubectl delete` of the targets would leave stuck, inside them or outside. An objection that rests on no
 * known need is only `possible`. `candidates` narrows the search for objects whose cleanup is at stake, and `among`
 * that for children.
 */
export function objectionsTo(...question: Parameters<typeof objectionsInSteps>): Diagnosis[] {
  return mergedBySureness([...objectionsInSteps(...question)].flat());
}

/** The same, a little at a time, for a caller that has other work too. */
export function* objectionsInSteps(
  graph: Graph,
  targets: readonly KubeObject[],
  candidates: readonly KubeObject[] = everything(graph).objects,
  among?: readonly KubeObject[],
): Generator<Diagnosis[]> {
  const scope = scopeOf(graph, targets, {}, among);
  yield [];
  const advice = {
    summary: 'Tear it down in order.',
    argv: ['unmoor', 'delete', ...targets.flatMap((target) => targetArgs(graph, refOf(target))), '--dry-run'],
  };
  const judge = (rules: readonly DependencyRule[], finalized: readonly KubeObject[]): Diagnosis[] => {
    const dependencies = rules.flatMap((rule) => rule({ graph, scope, finalized }));
    const stuck = [...brokenOutside(graph, scope, dependencies), ...brokenInside(graph, scope, dependencies)];
    const guesses = stuck.flatMap((it): Dependency[] => (it.isKnown ? [] : [{ ...it, confidence: 'possible' }]));
    const known = stuck.flatMap((it): Dependency[] => (it.isKnown ? [{ ...it, confidence: 'likely' }] : []));
    return [known, guesses].flatMap((some) => wouldStrand(some, [advice]));
  };
  const ofCleanups = [onControllers, onDefinitions, onSettings, onReferents];
  const finalizedFrom = (start: number): KubeObject[] =>
    candidates.slice(start, start + CLEANUPS_PER_STEP).filter((it) => hasCleanup(graph, it));
  yield judge([...ofCleanups, onBackends], finalizedFrom(0));
  for (let start = CLEANUPS_PER_STEP; start < candidates.length; start += CLEANUPS_PER_STEP)
    yield judge(ofCleanups, finalizedFrom(start));
  yield judge([onUsedObjects], []);
}

/** The sure ones first. They are kept apart, since a merged diagnosis is as sure as its weakest part. */
export function mergedBySureness(objections: readonly Diagnosis[]): Diagnosis[] {
  return [false, true].flatMap((isGuess) =>
    merged(objections.filter((it) => (it.confidence === 'possible') === isGuess)),
  );
}

export function dependenciesOn(graph: Graph, scope: Scope, candidates: readonly KubeObject[]): Dependency[] {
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
