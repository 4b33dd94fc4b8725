import type { ClusterIdentity } from '../journal/format.ts';
import type { KubeClient } from '../kube/api.ts';
import { tolerating } from '../kube/errors.ts';
import { builtin } from '../model/builtins.ts';

/** What ties a journal to a cluster. `kube-system` cannot be deleted, so its UID lasts as long as the cluster does. */
export async function identifyCluster(client: KubeClient): Promise<ClusterIdentity> {
  const { server, context } = client.destination;
  const system = await client
    .get(builtin.namespace, { name: 'kube-system' }, { metadataOnly: true })
    .catch(tolerating(403));
  return { uid: system?.metadata.uid, server, context };
}
