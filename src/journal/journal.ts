import { randomBytes } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { compareText } from '../model/collections.ts';
import { messageOf } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import type { KubeObject } from '../model/object.ts';
import { groupOf, type Ref } from '../model/ref.ts';
import { namesIn, unreadable, writeAtomically } from './disk.ts';
import {
  type ClusterIdentity,
  FORMAT_VERSION,
  isSameCluster,
  JournalError,
  type Operation,
  parseOperation,
  type RunHeader,
  type UnfinishedOperation,
} from './format.ts';
import {
  type Location,
  type ReadRunOptions,
  type RunContents,
  readHeader,
  readRecordAt,
  readRun,
  type SavedObject,
} from './reader.ts';
import { RunWriter } from './writer.ts';

/** The user's journal. Nothing is created until something is saved. */
export function openJournal(env: Record<string, string | undefined>): Journal {
  const { XDG_STATE_HOME: state, HOME: home, LOCALAPPDATA: appData } = env;
  // The XDG specification says to ignore a relative path.
  if (state && isAbsolute(state)) return new Journal(join(state, 'unmoor'));
  if (home) return new Journal(join(home, '.local', 'state', 'unmoor'));
  if (appData) return new Journal(join(appData, 'unmoor'));
  throw new JournalError('there is no place for the journal: set XDG_STATE_HOME to an absolute path');
}

export interface RunList {
  /** The latest first. */
  runs: RunHeader[];
  /** The files that are not runs of a format that this release reads. */
  unreadable: { run: string; reason: string }[];
}

/** A folder that holds a file for each run, and one for each operation that has begun and not finished. */
export class Journal {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  startRun(command: string, cluster: ClusterIdentity, now = new Date()): RunWriter {
    const startedAt = now.toISOString();
    const stamp = startedAt.slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
    const run = `${stamp}-${randomBytes(3).toString('hex')}`;
    const header: RunHeader = { type: 'run', version: FORMAT_VERSION, run, command, startedAt, cluster };
    return new RunWriter(this.fileOf(run), header);
  }

  fileOf(run: string): string {
    return join(this.folder, 'runs', `${run}.jsonl`);
  }

  async list(): Promise<RunList> {
    const list: RunList = { runs: [], unreadable: [] };
    for (const run of await namesIn(join(this.folder, 'runs'), '.jsonl')) {
      try {
        const header = await readHeader(this.fileOf(run));
        // A run goes by the name of its file, which the user may have changed.
        if (header) list.runs.push({ ...header, run });
      } catch (error) {
        list.unreadable.push({ run, reason: messageOf(error) });
      }
    }
    list.runs.sort((a, b) => compareText(b.startedAt, a.startedAt));
    return list;
  }

  /** The runs of one command on one cluster, the latest first. */
  async runsOf(command: string, cluster: ClusterIdentity): Promise<string[]> {
    const { runs } = await this.list();
    return runs.filter((it) => it.command === command && isSameCluster(it.cluster, cluster)).map(({ run }) => run);
  }

  read(run: string, options?: ReadRunOptions): Promise<RunContents> {
    return readRun(this.fileOf(run), run, options);
  }

  async load(location: Location): Promise<KubeObject> {
    return (await readRecordAt(this.fileOf(location.run), location)).object;
  }

  /** The latest copy of an object that a run removed from this cluster. Group and UID count only if `ref` has them. */
  async findRemoved(cluster: ClusterIdentity, ref: Ref): Promise<SavedObject | undefined> {
    const fits = ({ intent, resource, object: { metadata } }: SavedObject): boolean =>
      intent !== 'change' &&
      resource.kind === ref.kind &&
      (ref.apiVersion === undefined || resource.group === groupOf(ref.apiVersion)) &&
      (!resource.namespaced || metadata.namespace === ref.namespace) &&
      (ref.uid === undefined || metadata.uid === ref.uid);
    for (const header of (await this.list()).runs) {
      if (!isSameCluster(header.cluster, cluster)) continue;
      const found = (await this.read(header.run, { name: ref.name })).objects.findLast(fits);
      if (found) return found;
    }
    return undefined;
  }

  /** Saves the object in the run, and leaves a note that `unfinished` finds until `finish` is called. */
  async begin(writer: RunWriter, operation: Operation): Promise<void> {
    await writer.save('delete', operation.resource, operation.object);
    const { run, cluster } = writer.header;
    const note: UnfinishedOperation = { ...operation, version: FORMAT_VERSION, run, cluster };
    const file = this.#noteOf(operation.object.metadata.uid);
    try {
      writeAtomically(file, `${stringifyExactly(note)}\n`);
    } catch (cause) {
      throw new JournalError(`cannot write the journal ${file}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Any run may finish an operation, not only the one that began it. */
  async finish(operation: Pick<Operation, 'object'>): Promise<void> {
    await rm(this.#noteOf(operation.object.metadata.uid), { force: true });
  }

  /** On one cluster, or on all. */
  async unfinished(cluster?: ClusterIdentity): Promise<UnfinishedOperation[]> {
    const operations: UnfinishedOperation[] = [];
    const folder = join(this.folder, 'unfinished');
    for (const name of await namesIn(folder, '.json')) {
      const file = join(folder, `${name}.json`);
      const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
        // Another process has just finished it.
        if (error.code !== 'ENOENT') throw unreadable(file, error);
      });
      if (text !== undefined) operations.push(parseOperation(text, file));
    }
    return operations.filter((operation) => !cluster || isSameCluster(operation.cluster, cluster));
  }

  /** The old UIDs of the objects of a run that a restore has brought back, or found back. */
  async restored(run: string): Promise<Set<string>> {
    const file = this.#restoredOf(run);
    const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw unreadable(file, error);
    });
    return new Set(text?.split('\n').filter(Boolean));
  }

  async noteRestored(run: string, uids: readonly string[]): Promise<void> {
    const all = new Set([...(await this.restored(run)), ...uids]);
    writeAtomically(this.#restoredOf(run), `${[...all].join('\n')}\n`);
  }

  /** The runs that started before a moment, except those with an unfinished operation. */
  async prunable(before: Date): Promise<RunHeader[]> {
    const needed = new Set((await this.unfinished()).map(({ run }) => run));
    const { runs } = await this.list();
    return runs.filter(({ run, startedAt }) => Date.parse(startedAt) < before.getTime() && !needed.has(run));
  }

  async remove(run: string): Promise<void> {
    const files = [this.fileOf(run), this.#restoredOf(run)];
    await Promise.all(files.map((file) => rm(file, { force: true }))).catch((cause: unknown) => {
      throw new JournalError(`cannot remove the run ${run}: ${messageOf(cause)}`, { cause });
    });
  }

  #restoredOf(run: string): string {
    return join(this.folder, 'restored', `${run}.txt`);
  }

  #noteOf(uid: string): string {
    // An aggregated API server may hand out any text as a UID.
    return join(this.folder, 'unfinished', `${encodeURIComponent(uid)}.json`);
  }
}
