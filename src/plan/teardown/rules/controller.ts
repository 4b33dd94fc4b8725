// An object with a finalizer goes while its controller still runs, with the rights and the files that it runs with.
import { attribute, type Controller } from '../../../graph/controllers.ts';
import type { Graph } from '../../../graph/graph.ts';
import { referencesOf } from '../../../graph/references.ts';
import { cleanupsOf } from '../../../graph/traits.ts';
import { getOrCreate, uniqueBy } from '../../../model/collections.ts';
import type { KubeObject } from '../../../model/object.ts';
import { type Reliance, relianceOn, type Subject } from '../reliance.ts';
import { membersNamed, type Scope } from '../scope.ts';

export function onControllers({ graph, scope, finalized }: Subject): Reliance[] {
  const parts = new Map<Controller, KubeObject[]>();
  const partsOf = (controller: Controller): KubeObject[] =>
    getOrCreate(parts, controller, () => doomedParts(graph, scope, controller));

  return finalized.flatMap((user) =>
    cleanupsOf(graph, user).flatMap((finalizer) => {
      const { controllers, confidence } = attribute(graph, user, finalizer);
      // The trace of a removed controller has nothing left to lose.
      const present = controllers.filter(({ workload, account }) => workload || graph.find(account).state !== 'absent');
      const isInside = scope.members.has(user.metadata.uid);
      // While one of several equally likely controllers is left whole, nobody outside is known to be stranded.
      if (!isInside && present.some((controller) => partsOf(controller).length === 0)) return [];
      const evidence = (present[0]?.signals ?? []).map(({ weight: _, ...signal }) => signal);
      return relianceOn(scope, present.flatMap(partsOf), { type: 'controller', user, finalizer, confidence, evidence });
    }),
  );
}

/** The members without which the controller cannot work. */
function doomedParts(graph: Graph, scope: Scope, { workload, account, grants }: Controller): KubeObject[] {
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
