import { type KubeObject, uidOf } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { Answer, Read, ReadFailure } from '../../snapshot/reads.ts';
import { type Entry, Snapshot } from '../../snapshot/snapshot.ts';

/** A dry run needs the right to write. Told this, the rules judge admission by its configuration. */
export const NO_PROBES: ReadFailure = { status: 403, message: 'the guard makes no dry runs' };

/**
 * A snapshot that watches keep current, while rules still add reads of their own. A watch counts as a list of round 0:
 * enough to show what exists, but never later than a dependent, so that an owner's absence takes a live read.
 */
export class WatchedSnapshot extends Snapshot {
  readonly #watches = new Map<string, ReadFailure | 'current'>();
  /** The round in which a watch last spoke of each kind and UID. A read of that round may have been overtaken. */
  readonly #spokenOf = new Map<string, number>();

  /** Takes a watch's word for what exists of a kind. */
  setCurrent(kind: string, objects: readonly KubeObject[], isWhole: (object: KubeObject) => boolean): void {
    const uids = new Set(objects.map(uidOf));
    for (const { object } of this.entries(kind)) if (!uids.has(object.metadata.uid)) this.sawRemoved(object);
    for (const object of objects) this.saw(object, isWhole(object));
    this.#setWatch(kind, 'current');
  }

  /** What a broken watch last saw may be long gone, so the kind becomes a gap. */
  setBroken(kind: string, failure: ReadFailure): void {
    this.#clear(kind);
    this.#setWatch(kind, failure);
  }

  setUnwatched(kind: string): void {
    this.#clear(kind);
    this.#setWatch(kind, undefined);
  }

  isCurrent(kind: string): boolean {
    return this.#watches.get(kind) === 'current';
  }

  saw(object: KubeObject, whole: boolean): void {
    if (!whole && this.#entryOf(object)?.whole) this.sawRemoved(object);
    this.#spokenOf.set(identityOf(object), this.round);
    super.put(object, whole);
  }

  sawRemoved(object: KubeObject): void {
    const { namespace, name } = object.metadata;
    this.#spokenOf.set(identityOf(object), this.round);
    if (this.#entryOf(object)) super.remove(groupKindOf(object), namespace, name);
  }

  /** Call it while no read is in flight. */
  advanceTo(now: number): void {
    this.takenAt = now;
    this.#spokenOf.clear();
  }

  /** Drops every answer that no watch keeps current, so that the rules ask again. */
  expireReads(): void {
    for (const { read } of this.answers()) if ('kind' in read && !this.#watches.has(read.kind)) this.#clear(read.kind);
    this.forget(() => true);
  }

  override put(object: KubeObject, whole: boolean, seen?: number): void {
    if (!this.#isOvertaken(object)) super.put(object, whole, seen);
  }

  override remove(kind: string, namespace: string | undefined, name: string): void {
    const entry = this.entry(kind, namespace, name);
    if (entry && !this.#isOvertaken(entry.object)) super.remove(kind, namespace, name);
  }

  override answerTo(read: Read): Answer | undefined {
    if (read.op === 'probe') return { read, round: 0, failure: NO_PROBES };
    if (read.op !== 'list' && read.op !== 'get') return super.answerTo(read);
    const watch = this.#watches.get(read.kind);
    // Asking again would get the same refusal, except that conversion fails only where there are objects to convert.
    if (typeof watch === 'object' && !(read.namespace && isConversionFailure(watch.message)))
      return { read, round: 0, failure: watch };
    const isWatched = read.op === 'list' && !(read.namespace || read.whole || read.labelSelector || read.fieldSelector);
    return super.answerTo(read) ?? (watch === 'current' && isWatched ? { read, round: 0 } : undefined);
  }

  /** Undefined also when a read has already brought the name's next holder. */
  #entryOf(object: KubeObject): Entry | undefined {
    const { namespace, name, uid } = object.metadata;
    const entry = this.entry(groupKindOf(object), namespace, name);
    return entry?.object.metadata.uid === uid ? entry : undefined;
  }

  #isOvertaken(object: KubeObject): boolean {
    return this.#spokenOf.get(identityOf(object)) === this.round;
  }

  #setWatch(kind: string, state: ReadFailure | 'current' | undefined): void {
    if (state) this.#watches.set(kind, state);
    else this.#watches.delete(kind);
    this.forget(({ read }) => 'kind' in read && read.kind === kind);
  }

  #clear(kind: string): void {
    for (const { object } of this.entries(kind)) super.remove(kind, object.metadata.namespace, object.metadata.name);
  }
}

function identityOf(object: KubeObject): string {
  return `${groupKindOf(object)} ${object.metadata.uid}`;
}
