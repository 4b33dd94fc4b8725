import { compareText } from '../model/collections.ts';
import { stringAt } from '../model/fields.ts';
import type { ConnectOptions, ContextSummary, KubeClient } from './api.ts';
import { loadKubeconfig } from './config/kubeconfig.ts';
import { choose } from './config/select.ts';
import { type Settings, settingsFor } from './config/settings.ts';
import { Transport } from './http/transport.ts';
import { deleteObject } from './verbs/delete.ts';
import { discover } from './verbs/discover.ts';
import { rawRequest } from './verbs/raw.ts';
import { get, list, logs } from './verbs/read.ts';
import { releaseFinalizer } from './verbs/release.ts';
import { watch } from './verbs/watch.ts';
import { apply, create, patch, replace } from './verbs/write.ts';

/** A client for the cluster that kubectl would pick. Nothing is sent until the first call. */
export async function connect(options: ConnectOptions = {}): Promise<KubeClient> {
  return createClient(settingsFor(choose(await loadKubeconfig(options), options), options), options);
}

/** The contexts of the merged kubeconfig, by name. */
export async function listContexts(options: ConnectOptions = {}): Promise<ContextSummary[]> {
  const { contexts, clusters, currentContext } = await loadKubeconfig(options);
  return [...contexts.values()]
    .map(({ name, fields }) => ({
      name,
      current: name === currentContext,
      server: stringAt(clusters.get(stringAt(fields, 'cluster') ?? '')?.fields, 'server'),
      namespace: stringAt(fields, 'namespace'),
    }))
    .sort((a, b) => compareText(a.name, b.name));
}

export function createClient(settings: Settings, options: ConnectOptions): KubeClient {
  const transport = new Transport(settings, options);
  return {
    destination: settings.destination,
    discover: (...args) => discover(transport, ...args),
    get: (...args) => get(transport, ...args),
    list: (...args) => list(transport, ...args),
    watch: (...args) => watch(transport, ...args),
    logs: (...args) => logs(transport, ...args),
    create: (...args) => create(transport, ...args),
    replace: (...args) => replace(transport, ...args),
    apply: (...args) => apply(transport, ...args),
    patch: (...args) => patch(transport, ...args),
    delete: (...args) => deleteObject(transport, ...args),
    releaseFinalizer: (...args) => releaseFinalizer(transport, ...args),
    request: (request) => rawRequest(transport, request),
    close: async () => transport.close(),
  };
}
