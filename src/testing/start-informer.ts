import { Informer, type InformerEvent } from '../controller/informer.ts';
import type { KubeClient } from '../kube/api.ts';
import type { Resource } from '../model/resource.ts';

/** Runs an informer until `signal` aborts. Settles with the outcome of its first list. */
export function startInformer(
  client: KubeClient,
  resource: Resource,
  signal: AbortSignal,
  onEvent: (event: InformerEvent) => void,
): Promise<Informer> {
  return new Promise((resolve, reject) => {
    const informer: Informer = new Informer(client, resource, {
      backoff: { initial: 50, max: 500 },
      onEvent,
      onHealth: (health) => (health.state === 'failing' ? reject(health.error) : resolve(informer)),
    });
    void informer.run(signal).then(() => reject(signal.reason));
  });
}
