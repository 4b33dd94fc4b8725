import type { Graph } from '../../graph/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import type { Scope } from './scope.ts';

/**
 * One object's need for members of the scope. When the user is a member too, it has to go first. When it is not, the
 * deletion would strand it.
 */
export interface Dependency {
  /**
   * `controller`: its finalizer is served by what is needed. `cleanup`: that finalizer's cleanup reads it. `backend`:
   * its API calls end there. `use`: what is needed will not go while the user exists. `reference`: it may need it.
   */
  type: 'use' | 'controller' | 'backend' | 'cleanup' | 'reference';
  user: KubeObject;
  /** The one to name comes first. */
  needs: [KubeObject, ...KubeObject[]];
  finalizer?: string;
  /** The order is only tidy: nothing is stuck if the need goes unmet. */
  failsOpen?: boolean;
  confidence: Confidence;
  /** It rests on more than a reference or a likeness. A teardown heeds every dependency, but the guard refuses only for these. */
  isKnown?: boolean;
  evidence: Evidence[];
}

export interface DependencyContext {
  graph: Graph;
  scope: Scope;
  /** The objects with a cleanup, in the scope and outside it. */
  finalized: readonly KubeObject[];
}

export type DependencyRule = (subject: DependencyContext) => Dependency[];

/** The dependency on those of `needs` that are members, if there are any. */
export function dependencyOn(
  scope: Scope,
  needs: readonly KubeObject[],
  rest: Omit<Dependency, 'needs'>,
): Dependency[] {
  const [first, ...others] = needs.filter(
    ({ metadata: { uid } }) => scope.members.has(uid) && uid !== rest.user.metadata.uid,
  );
  return first ? [{ ...rest, needs: [first, ...others] }] : [];
}
