import { closeSync, fdatasync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { messageOf } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import { createPrivateFile } from './disk.ts';
import { type Intent, JournalError, type RunHeader, type RunRecord } from './format.ts';

const MOST_BUFFERED = 256 * 1024;

/**
 * Appends to one run's file, which is created by the first record.
 *
 * An object is on disk once `save`, or a `commit` called after its `stage`, has resolved. Callers that commit at the
 * same time share one sync. After one failure every call fails, because a failed sync cannot be repeated: the kernel
 * may already have dropped the pages.
 */
export class RunWriter {
  readonly header: RunHeader;
  readonly #file: string;
  #descriptor: number | undefined;
  #buffer: string;
  #staged = 0;
  #durable = 0;
  #syncing: Promise<void> | undefined;
  #failure: JournalError | undefined;

  constructor(file: string, header: RunHeader) {
    this.#file = file;
    this.header = header;
    this.#buffer = `${JSON.stringify(header)}\n`;
  }

  /** The name to give to `restore`, once there is something on disk. */
  get run(): string | undefined {
    return this.#durable > 0 ? this.header.run : undefined;
  }

  /** Puts a whole object on disk. Await it before the write that destroys the object. */
  async save(intent: Intent, resource: Resource, object: KubeObject): Promise<void> {
    this.stage(intent, resource, object);
    await this.commit();
  }

  /** Adds an object to the next commit. It keeps no reference to it, so any number can be staged. */
  stage(
    intent: Intent,
    { group, version, kind, plural, namespaced }: Resource,
    object: KubeObject,
    orphans?: string[],
  ): void {
    this.#append({ type: 'object', intent, resource: { group, version, kind, plural, namespaced }, object, orphans });
  }

  /** Notes that a saved object was certainly left alone, so that `restore` never brings it back. */
  spare(uid: string): void {
    if (!this.#failure) this.#append({ type: 'spared', uid });
  }

  async commit(): Promise<void> {
    const wanted = this.#staged;
    while (this.#durable < wanted) {
      this.#syncing ??= this.#sync().finally(() => {
        this.#syncing = undefined;
      });
      await this.#syncing;
    }
  }

  /** Commits what is left. A failure that was already thrown is not thrown again. */
  async close(): Promise<void> {
    try {
      if (!this.#failure) await this.commit();
    } finally {
      if (this.#descriptor !== undefined) closeSync(this.#descriptor);
      this.#descriptor = undefined;
      this.#failure ??= new JournalError(`the run ${this.header.run} is closed`);
    }
  }

  #append(record: RunRecord): void {
    if (this.#failure) throw this.#failure;
    this.#buffer += `${stringifyExactly(record)}\n`;
    this.#staged++;
    if (this.#buffer.length > MOST_BUFFERED) this.#drain();
  }

  async #sync(): Promise<void> {
    const covered = this.#staged;
    const descriptor = this.#drain();
    await promisify(fdatasync)(descriptor).catch((error: unknown) => this.#fail(error));
    this.#durable = covered;
  }

  /** Writes synchronously, so that a slow disk slows the reader down instead of filling the memory. */
  #drain(): number {
    if (this.#failure) throw this.#failure;
    try {
      this.#descriptor ??= createPrivateFile(this.#file);
      writeFileSync(this.#descriptor, this.#buffer);
      this.#buffer = '';
      return this.#descriptor;
    } catch (error) {
      return this.#fail(error);
    }
  }

  #fail(cause: unknown): never {
    this.#failure ??= new JournalError(`cannot write the journal ${this.#file}: ${messageOf(cause)}`, { cause });
    throw this.#failure;
  }
}
