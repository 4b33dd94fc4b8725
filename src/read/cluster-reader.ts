import type { Catalogue } from '../catalogue/catalogue.ts';
import { textOf } from '../diagnose/logs.ts';
import { parseLog } from '../input/logs.ts';
import type { KubeClient, ObjectList } from '../kube/api.ts';
import { ApiError, ConnectionError, hasStatus } from '../kube/errors.ts';
import { uniqueBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { isConversionFailure } from '../model/rejection.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { scrubRecord } from '../secrets/recording.ts';
import { redactor } from '../secrets/redact.ts';
import {
  type Answer,
  type GetRead,
  HOOK_LOG_LINES,
  keyOf,
  type ListRead,
  type LogsRead,
  type Read,
  type ReadFailure,
  type RevisionRead,
} from '../snapshot/reads.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { batch } from './batch.ts';
import { mayEdit, tryDryRun } from './dry-runs.ts';
import type { FollowedLists } from './followed-lists.ts';
import { Lanes } from './lanes.ts';
import { countWatchers } from './watchers.ts';

export interface ReaderOptions {
  signal?: AbortSignal;
  /** Called with the number of objects read so far. */
  onProgress?: (objects: number) => void;
  /** What the same command has listed before. */
  lists?: FollowedLists;
}

type Reply = Omit<Answer, 'read' | 'round'> & { objects?: KubeObject[] };

/** The most reads of each sort in one round. Probes call webhooks and logs are large, so a bad day must not mean thousands. */
const BUDGET: Record<Read['op'], number> = {
  list: Number.POSITIVE_INFINITY,
  get: 2000,
  probe: 600,
  logs: 60,
  access: 200,
  watchers: 1,
  revision: 200,
};
const OVER_BUDGET = { status: 0, message: 'skipped, to spare the server: ask about one namespace or object' };
const LOG_TAIL = { tailLines: 3000, limitBytes: 4 * 1024 * 1024, timestamps: true };
/** A node that does not answer would otherwise hold up the diagnosis of its own failure. */
const LOG_TIMEOUT = 8000;

/** Makes reads and records them in a snapshot. A read that fails is recorded as failed, never as empty. */
export class ClusterReader {
  /** What the snapshot keeps of an object. */
  readonly keep: (object: KubeObject) => KubeObject;
  readonly #client: KubeClient;
  readonly #snapshot: Snapshot;
  readonly #options: ReaderOptions;
  readonly #lanes = new Lanes();
  #objectsRead = 0;

  constructor(client: KubeClient, snapshot: Snapshot, catalogue: Catalogue, options: ReaderOptions = {}) {
    this.keep = redactor(catalogue);
    this.#client = client;
    this.#snapshot = snapshot;
    this.#options = options;
  }

  /** Makes one round of reads. */
  async read(wanted: readonly Read[]): Promise<void> {
    const round = ++this.#snapshot.round;
    const left = { ...BUDGET };
    const settle = async (read: Read): Promise<void> => {
      const { objects, ...reply }: Reply = left[read.op]-- > 0 ? await this.#answer(read) : { failure: OVER_BUDGET };
      if (read.op === 'list' && read.kind === 'Secret' && read.fieldSelector)
        reply.names = objects?.map(({ metadata }) => metadata.name);
      this.#snapshot.record({ read, round, ...reply }, objects);
      // Someone who may not list the whole cluster can often list their own namespace.
      const isTooWide =
        read.op === 'list' &&
        !read.namespace &&
        reply.failure?.status === 403 &&
        this.#snapshot.kinds.get(read.kind)?.namespaced;
      if (isTooWide) await settle({ ...read, namespace: this.#client.destination.namespace });
    };
    const resumed = (round === 1 && this.#options.lists?.resume()) || [];
    const reads = [...resumed.filter(({ kind }) => this.#snapshot.kinds.get(kind)), ...batch(wanted, this.#snapshot)];
    await Promise.all(uniqueBy(reads, keyOf).map(settle));
  }

  async #answer(read: Read): Promise<Reply> {
    const { signal } = this.#options;
    try {
      if (read.op === 'logs')
        return { records: parseLog(await this.#lanes.wide(() => this.#log(read))).map(scrubRecord) };
      if (read.op === 'watchers') return { watchers: await countWatchers(this.#client, signal) };
      const resource = this.#snapshot.kinds.get(read.kind);
      if (!resource) return { failure: { status: 503, message: 'its API group does not answer' } };
      if (read.op === 'list' || read.op === 'get') return await this.#atAnyVersion(resource, read);
      return await this.#lanes.wide(async () => {
        if (read.op === 'revision') return this.#revision(resource, read);
        if (read.op === 'access') return { allowed: await mayEdit(this.#client, resource, read, signal) };
        const known = this.#snapshot.entryWithUid(read.uid)?.object;
        return { allowed: await tryDryRun(this.#client, resource, read, known, signal) };
      });
    } catch (error) {
      signal?.throwIfAborted();
      return { failure: failureOf(error) };
    }
  }

  /** Objects that cannot be converted can still be read at the version in which they are stored. */
  async #atAnyVersion(resource: ServedResource, read: ListRead | GetRead): Promise<Reply> {
    let first: ApiError | undefined;
    for (const version of new Set([resource.version, ...resource.versions])) {
      try {
        const objects = await this.#objects({ ...resource, version }, read);
        return first ? { objects, detour: failureOf(first) } : { objects };
      } catch (error) {
        if (!hasStatus(error, 500, 429) || !isConversionFailure(error.message)) throw error;
        first ??= error;
      }
    }
    throw first;
  }

  async #objects(resource: ServedResource, read: ListRead | GetRead): Promise<KubeObject[]> {
    const { signal, lists } = this.#options;
    const options = { signal, metadataOnly: !read.whole };
    if (read.op === 'get') {
      const object = await this.#lanes.narrow(() => this.#client.get(resource, read, options));
      return object ? [this.keep(object)] : [];
    }
    const { namespace, labelSelector, fieldSelector } = read;
    const onPage = (items: number): void => {
      this.#objectsRead += items;
      this.#options.onProgress?.(this.#objectsRead);
    };
    const scoped = { ...options, namespace, keep: this.keep };
    const inFull = (): Promise<ObjectList> =>
      this.#lanes[namespace ? 'narrow' : 'wide'](() =>
        this.#client.list(resource, { ...scoped, labelSelector, fieldSelector, compact: true, onPage }),
      );
    return (await (lists ? lists.list(read, resource, scoped, inFull) : inFull())).items;
  }

  async #revision(resource: Resource, read: RevisionRead): Promise<Reply> {
    const { outlineOf, withoutValuesOf } = await import('./helm-records.ts');
    const record = await this.#client.get(resource, read, { signal: this.#options.signal });
    if (!read.log) return outlineOf(record);
    const records = parseLog(withoutValuesOf(record, await this.#log(read.log)));
    return { lines: records.slice(-HOOK_LOG_LINES).map(scrubRecord).map(textOf) };
  }

  async #log({ namespace, pod, container, previous }: Omit<LogsRead, 'op'>): Promise<string> {
    const deadline = AbortSignal.timeout(LOG_TIMEOUT);
    const signal = AbortSignal.any([deadline, this.#options.signal ?? deadline]);
    try {
      return await this.#client.logs({ namespace, name: pod }, { container, previous, ...LOG_TAIL, signal });
    } catch (error) {
      throw deadline.aborted ? new ConnectionError("the Pod's node did not answer in time", { cause: error }) : error;
    }
  }
}

function failureOf(error: unknown): ReadFailure {
  if (error instanceof ApiError) return { status: error.status, message: error.message };
  if (error instanceof ConnectionError) return { status: 0, message: error.message };
  throw error;
}
