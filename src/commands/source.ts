import { loadCatalogue } from '../input/rules.ts';
import { Inspector } from '../read/inspector.ts';
import { MOST_READS } from '../read/lanes.ts';
import { type ClusterRequest, withClient } from './cluster.ts';
import type { Observer } from './host.ts';

/** One reading of a cluster, live or recorded. It keeps what it has read. */
export interface Source {
  inspector: Inspector;
  /** The one that kubectl would use. A file has none. */
  namespace?: string;
}

export interface SourceRequest extends ClusterRequest {
  /** A snapshot, or files and folders of kubectl's output, to read instead of the cluster. */
  from?: string[];
  /** Files of controllers' logs, to add to the evidence. */
  logs?: string[];
  /** One that is open already, in place of all the above. */
  source?: Source;
}

/** `target` says what a pasted object is that does not say so itself. */
export async function withSource<T>(
  request: SourceRequest & { target?: string[] },
  { signal, onEvent }: Observer,
  work: (source: Source) => Promise<T>,
): Promise<T> {
  const { source, from, logs = [], rules = [], stdin, target } = request;
  if (source) return work(source);
  const catalogue = await loadCatalogue(rules, stdin);
  const offline = (): Promise<typeof import('../read/offline.ts')> => import('../read/offline.ts');
  const run = async (inspector: Inspector, namespace?: string): Promise<T> => {
    if (logs.length > 0) await (await offline()).supplyLogs(inspector.snapshot, logs, stdin);
    return work({ inspector, namespace });
  };
  if (from) return run(await (await offline()).inspectFiles(from, stdin, catalogue, target));
  return withClient(request, { connections: MOST_READS }, async (client) => {
    const onProgress = (objects: number): void => onEvent?.({ type: 'reading', objects });
    onProgress(0);
    return run(await Inspector.live(client, { catalogue, signal, onProgress }), client.destination.namespace);
  });
}
