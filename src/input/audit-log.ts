import type { Readable } from 'node:stream';
import type { RequestRecord } from '../model/deletion.ts';
import { InputError } from '../model/errors.ts';
import { counted, listed } from '../model/wording.ts';
import { clusterOf, requestsIn } from './audit-formats.ts';
import { explained, nameOf } from './files.ts';
import { jsonRecords } from './json-stream.ts';

export interface AuditQuery {
  /** Besides all deletes, the requests for objects of these names are wanted. */
  names: string[];
  /** The kubeconfig context, which for GKE ends in the cluster's name. */
  context?: string;
  stdin?: Readable;
  signal?: AbortSignal;
}

const UNKNOWN_FORMAT = "is not an audit log in JSON, as the API server or GKE writes it, nor the guard's log";

/** Streams a log of any size past `keep`. Gives what could not be read of it, if anything. */
export async function readAuditLog(
  path: string,
  { names, context, stdin, signal }: AuditQuery,
  keep: (record: RequestRecord) => void,
): Promise<string | undefined> {
  const file = nameOf(path);
  const words = ['delet', 'eviction', ...names.flatMap((name) => [`"${name}"`, `/${name}"`, `/${name}/`])];
  const clusters = new Set<string>();
  let [entries, damaged, isKnown] = [0, 0, false];

  const take = (text: string): void => {
    entries++;
    // Parsing is most of the cost, and most entries are reads and renewals of Leases.
    if (isKnown && text.endsWith('}') && !words.some((word) => text.includes(word))) return;
    const entry = parsed(text);
    if (entry === undefined) damaged++;
    const requests = requestsIn(entry);
    isKnown ||= requests !== undefined;
    const cluster = requests?.length ? clusterOf(entry) : undefined;
    if (cluster) clusters.add(cluster);
    if (!cluster || !context?.startsWith('gke_') || context.endsWith(`_${cluster}`)) requests?.forEach(keep);
  };
  const stream = async (): Promise<string | undefined> => {
    try {
      for await (const batch of jsonRecords(path === '-' && stdin ? stdin : path)) {
        if (signal?.aborted) break;
        batch.forEach(take);
      }
      return damaged > 0 ? `${counted(damaged, 'entry')} of ${entries} could not be read` : undefined;
    } catch (error) {
      if (!isKnown || !(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
      return `its gzip data is damaged after ${counted(entries, 'entry')}`;
    }
  };

  const problem = await explained(file, stream());
  signal?.throwIfAborted();
  if (entries === 0) return 'it has no entries';
  if (!isKnown) throw new InputError({ file }, UNKNOWN_FORMAT);
  const isChosen = context?.startsWith('gke_');
  if (clusters.size > 1 && !isChosen)
    throw new InputError(
      { file },
      `mixes the clusters ${listed([...clusters])}; filter by resource.labels.cluster_name`,
    );
  const isForeign = isChosen && clusters.size > 0 && ![...clusters].some((it) => context?.endsWith(`_${it}`));
  return isForeign ? `it is of another cluster: ${listed([...clusters])}` : problem;
}

/** Collectors put a time or a Pod's name before each line, and lines that were picked from an array end in a comma. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));
  } catch {
    return undefined;
  }
}
