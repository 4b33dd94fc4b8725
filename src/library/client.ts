import type { ClusterRequest } from '../commands/cluster.ts';
import type { KubeClient } from '../commands/connect.ts';

/** A program may connect to any context, and whoever pastes a report's command is in their current one. */
export function requestFor(client: KubeClient): ClusterRequest {
  const { context } = client.destination;
  return { cluster: client, connectionArgs: context ? [`--context=${context}`] : [] };
}
