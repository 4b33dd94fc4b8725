import type { Graph } from '../graph/graph.ts';
import { hasCleanup } from '../graph/traits.ts';
import { webhooksOf } from '../graph/webhooks.ts';
import { workloadsOf } from '../graph/workloads.ts';
import { builtin, isKind } from '../model/builtins.ts';
import type { KubeObject } from '../model/object.ts';

const OF_THE_CLUSTER = [builtin.clusterRole, builtin.clusterRoleBinding, builtin.lease];
const OF_THE_NAMESPACE = [builtin.role, builtin.roleBinding];

/**
 * Asks at once for what the rules would ask for one round trip after another, should this terminating object turn out
 * to wait for a controller. Nothing depends on it but the time.
 */
export function lookAhead(graph: Graph, target: KubeObject): void {
  const isNamespace = isKind(target, builtin.namespace);
  const namespace = isNamespace ? target.metadata.name : target.metadata.namespace;
  if (!isNamespace && !hasCleanup(graph, target)) return;
  webhooksOf(graph);
  workloadsOf(graph);
  graph.listAll(OF_THE_CLUSTER, { whole: true });
  if (namespace) graph.listAll(OF_THE_NAMESPACE, { namespace, whole: true });
}
