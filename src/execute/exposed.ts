import { isTerminating, type KubeObject } from '../model/object.ts';

/** The objects that are in the journal because they may go without a write of ours to them, as a dependent does. */
export class Exposed {
  /** By UID, the version that was saved. */
  readonly #versions = new Map<string, string | undefined>();

  add({ metadata }: KubeObject): void {
    this.#versions.set(metadata.uid, metadata.resourceVersion);
  }

  delete(uid: string): void {
    this.#versions.delete(uid);
  }

  /** In any version. */
  has(uid: string): boolean {
    return this.#versions.has(uid);
  }

  /** What a cleanup does to an object is not worth restoring, so an earlier version of a terminating one will do. */
  isUpToDate(object: KubeObject): boolean {
    const { uid, resourceVersion } = object.metadata;
    return this.has(uid) && (this.#versions.get(uid) === resourceVersion || isTerminating(object));
  }
}
