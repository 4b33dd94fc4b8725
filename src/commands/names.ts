// The names that a shell offers. This is a convenience, so whatever cannot be had quickly is left out in silence.

import type { ConnectOptions, KubeClient } from '../kube/api.ts';
import { loadKubeconfig } from '../kube/config/kubeconfig.ts';
import { builtin } from '../model/builtins.ts';
import { SECOND } from '../model/duration.ts';
import { resourceName } from '../model/resource.ts';
import { resolveKind } from '../read/targets.ts';
import { KindIndex } from '../snapshot/kinds.ts';
import { withClient } from './cluster.ts';

export type NameQuery =
  | { of: 'contexts' | 'clusters' | 'users' }
  | { of: 'kinds' | 'namespaces' | 'helm-releases' }
  | { of: 'objects'; type: string };

const TIMEOUT = 3 * SECOND;

export async function namesFor(query: NameQuery, cluster: ConnectOptions): Promise<string[]> {
  try {
    if (query.of === 'contexts' || query.of === 'clusters' || query.of === 'users')
      return [...(await loadKubeconfig(cluster))[query.of].keys()];
    return await withClient({ cluster }, { signal: AbortSignal.timeout(TIMEOUT) }, (client) => read(client, query));
  } catch {
    return [];
  }
}

async function read(client: KubeClient, query: NameQuery): Promise<string[]> {
  const { namespace } = client.destination;
  if (query.of === 'helm-releases') {
    const records = await client.list(builtin.secret, { namespace, labelSelector: 'owner=helm', metadataOnly: true });
    return records.items.flatMap(({ metadata }) => metadata.labels?.name ?? []);
  }
  const kinds = async (): Promise<KindIndex> => new KindIndex(await client.discover(), true);
  if (query.of === 'kinds') return (await kinds()).stored.map(resourceName);
  const resource = query.of === 'objects' ? resolveKind(await kinds(), query.type) : builtin.namespace;
  const scope = resource.namespaced ? { namespace } : {};
  return (await client.list(resource, { ...scope, metadataOnly: true })).items.map(({ metadata }) => metadata.name);
}
