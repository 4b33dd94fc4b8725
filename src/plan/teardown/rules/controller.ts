// An object with a finalizer goes while its controller still runs, with the rights and the files that it runs with.
import { isDeepStrictEqual } from 'node:util';
import { attribute, contendersIn, type FinalizerController } from '../../../graph/controllers.ts';
import type { Graph } from '../../../graph/graph.ts';
import { programNames } from '../../../graph/identity.ts';
import { referencesOf } from '../../../graph/references.ts';
import { cleanupsOf } from '../../../graph/traits.ts';
import { getOrCreate, uniqueBy } from '../../../model/collections.ts';
import { numberAt } from '../../../model/fields.ts';
import type { KubeObject } from '../../../model/object.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';
import { membersNamed, type Scope } from '../scope.ts';

export function onControllers({ graph, scope, finalized }: DependencyContext): Dependency[] {
  const parts = new Map<FinalizerController, KubeObject[]>();
  const partsOf = (controller: FinalizerController): KubeObject[] =>
    getOrCreate(parts, controller, () => doomedParts(graph, scope, controller));

  return finalized.flatMap((user) =>
    cleanupsOf(graph, user).flatMap((finalizer) => {
      const attribution = attribute(graph, user, finalizer);
      // The trace of a removed controller has nothing left to lose.
      const present = contendersIn(attribution).filter(
        ({ workload, account }) => workload || graph.find(account).state !== 'absent',
      );
      const remaining = present.filter((controller) => partsOf(controller).length === 0);
      const atStake = scope.members.has(user.metadata.uid)
        ? present
        : mayBeTheOne(present).filter((one) => !remaining.some((other) => standsInFor(other, one)));
      const evidence = (atStake[0]?.signals ?? []).map(({ weight: _, ...signal }) => signal);
      const { confidence } = attribution;
      return dependencyOn(scope, atStake.flatMap(partsOf), {
        type: 'controller',
        user,
        finalizer,
        confidence,
        evidence,
      });
    }),
  );
}

/** Of those that fit about as well, only a plain fact rules one out. */
function mayBeTheOne(contenders: readonly FinalizerController[]): readonly FinalizerController[] {
  const facts = [
    ({ grants }: FinalizerController): boolean => grants.length > 0,
    ({ workload }: FinalizerController): boolean => workload !== undefined,
    ({ isItself }: FinalizerController): boolean => isItself,
  ];
  return facts.reduce((left, holds) => (left.some(holds) ? left.filter(holds) : left), contenders);
}

/** It is the same controller, or a second install of it that is able to take over. */
function standsInFor(other: FinalizerController, controller: FinalizerController): boolean {
  const isAble = other.grants.length > 0 && numberAt(other.workload, 'spec.replicas') !== 0;
  return other === controller || (isAble && isDeepStrictEqual(programNames(other), programNames(controller)));
}

/** The members without which the controller cannot work. */
function doomedParts(graph: Graph, scope: Scope, { workload, account, grants }: FinalizerController): KubeObject[] {
  const isDoomed = ({ metadata }: KubeObject): boolean => scope.members.has(metadata.uid);
  const rights = grants.map(({ binding, role }) => [binding, role].filter(isDoomed));
  const inputs = workload ? referencesOf(graph, workload).filter(({ optional }) => !optional) : [];
  return uniqueBy(
    [
      ...(workload && isDoomed(workload) ? [workload] : []),
      ...membersNamed(graph, scope, [account, ...inputs.map(({ to }) => to)]),
      ...(rights.every(({ length }) => length > 0) ? rights.flat() : []),
    ],
    ({ metadata }) => metadata.uid,
  );
}
