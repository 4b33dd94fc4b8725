import { builtin, isKind } from '../model/builtins.ts';
import { hasCondition } from '../model/fields.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { refOf } from '../model/ref.ts';
import { jointTrust } from './confidence.ts';
import { namespaceState } from './contents.ts';
import type { Graph, Listing } from './graph.ts';
import { isFinished, workloadsOf } from './workloads.ts';

const OTHER_KINDS = [builtin.cronJob, builtin.job, builtin.replicaSet, { kind: 'ReplicationController', group: '' }];
const UNFINISHED = { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };

/**
 * All that runs or can start a Pod, in a namespace or in the cluster, whole: workloads of every kind at any scale, and
 * the Pods that none of them stands for. Most Pods and ReplicaSets have such an owner, and are read as metadata only.
 */
export function runnablesIn(graph: Graph, namespace?: string): Listing {
  return graph.memo(runnablesIn, namespace ?? '', () => {
    const listings = [
      workloadsOf(graph),
      graph.listAll(OTHER_KINDS, { namespace }),
      graph.list(builtin.pod, { namespace, hint: UNFINISHED }),
    ];
    const able = listings
      .flatMap(({ objects }) => objects)
      .filter(({ metadata }) => namespace === undefined || metadata.namespace === namespace)
      .filter((object) => isKind(object, builtin.pod) || canCreatePods(graph, object));
    const uids = new Set(able.map(({ metadata }) => metadata.uid));
    const topmost = able
      .filter((object) => !ownersOf(object).some(({ uid, controller }) => controller && uids.has(uid)))
      .map((object) => graph.find(refOf(object), { whole: true }));
    return {
      objects: topmost.flatMap((found) => (found.state === 'present' && !hasEnded(found.object) ? found.object : [])),
      trust: topmost.some(({ state }) => state === 'unknown') ? undefined : jointTrust(listings),
    };
  });
}

function canCreatePods(graph: Graph, workload: KubeObject): boolean {
  return !isTerminating(workload) && namespaceState(graph, workload.metadata.namespace ?? '') !== 'terminating';
}

export function hasEnded(object: KubeObject): boolean {
  if (isKind(object, builtin.pod)) return isFinished(object);
  return isKind(object, builtin.job) && hasCondition(object, 'Complete', 'Failed');
}
