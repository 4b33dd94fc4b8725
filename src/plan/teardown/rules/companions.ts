// The other workloads of its Helm release that a controller calls, such as its cache or its repository server.

import type { Graph } from '../../../graph/graph.ts';
import { candidateOf, runSameProgram } from '../../../graph/identity.ts';
import { backendOf } from '../../../graph/webhooks.ts';
import { builtin } from '../../../model/builtins.ts';
import { type KubeObject, uidOf } from '../../../model/object.ts';
import { refOf } from '../../../model/ref.ts';
import { mentions } from '../../../secrets/mentions.ts';
import type { Scope } from '../scope.ts';
import { deletedPartsOf, isOfSameRelease } from './workload.ts';

/** The members among the Services that it names, the workloads behind them, their parts, and so on from those. */
export function deletedCompanionsOf(graph: Graph, scope: Scope, controller: KubeObject): KubeObject[] {
  const isOfItsRelease = (object: KubeObject): boolean => isOfSameRelease(object, controller);
  if (!scope.objects.some(isOfItsRelease)) return [];
  const { namespace } = controller.metadata;
  const services = graph.list(builtin.service, { namespace }).objects.filter(isOfItsRelease);
  const callers = new Map([[uidOf(controller), controller]]);
  const deleted: KubeObject[] = [];
  for (const caller of callers.values()) {
    for (const service of services.filter((it) => mentions(caller, it))) {
      const backend = backendOf(graph, refOf(service));
      const behind = backend.state === 'installed' ? backend.workloads.filter(isOfItsRelease) : [];
      // A Service before the caller's own program, as for its metrics, merely shares its name.
      if (behind.length === 0 || behind.some((it) => isAlike(it, caller))) continue;
      if (scope.members.has(uidOf(service))) deleted.push(service);
      for (const workload of behind) callers.set(uidOf(workload), workload);
    }
  }
  callers.delete(uidOf(controller));
  return [...deleted, ...[...callers.values()].flatMap((workload) => deletedPartsOf(graph, scope, workload))];
}

function isAlike(one: KubeObject, other: KubeObject): boolean {
  return uidOf(one) === uidOf(other) || runSameProgram(candidateOf(one), candidateOf(other));
}
