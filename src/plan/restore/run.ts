import { indexBy, uniqueBy } from '../../model/collections.ts';
import { PARENT_LABEL } from '../../model/conventions.ts';
import { type KubeObject, ownerUidsOf } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref, refOf } from '../../model/ref.ts';
import type { RecreateStep } from '../../model/step.ts';

/** One object of a run. Where its name has been taken since, `object` is whole. */
export interface Saved extends Pick<RecreateStep, 'resource' | 'object' | 'location'> {
  intent: 'delete' | 'release' | 'change';
  /** As it was before the run first edited it, if it did. */
  unedited?: KubeObject;
}

/** What becomes of a saved object. */
export type Fate =
  /** `object` takes the place of the saved one. */
  | { type: 'recreate'; object?: KubeObject }
  /** It never went, or it is back. */
  | { type: 'present'; reason: string }
  /** All works as it did without it. */
  | { type: 'left-out'; reason: string }
  | { type: 'lost'; reason: string };

export type Fates = ReadonlyMap<Saved, Fate>;

/** What bears each name now, by `nameKey`. A name that could not be read has no entry. */
export type LiveObjects = ReadonlyMap<string, KubeObject | undefined>;

/** What a run saved, beside what the cluster has now. */
export class SavedRun {
  readonly saved: Saved[];
  readonly #live: LiveObjects;
  readonly #byName: Map<string, Saved>;
  readonly #byUid: Map<string, Saved>;
  readonly #dependents: Map<Saved, Saved[]>;

  constructor(saved: readonly Saved[], live: LiveObjects) {
    // Of several objects that bore one name during the run, the first is the user's; the rest are a controller's retries.
    const removedFirst = [...saved].sort((a, b) => Number(a.intent === 'change') - Number(b.intent === 'change'));
    this.saved = uniqueBy(removedFirst, ({ object }) => nameKeyOf(object));
    this.#live = live;
    this.#byName = new Map(this.saved.map((entry) => [nameKeyOf(entry.object), entry]));
    this.#byUid = new Map(this.saved.map((entry) => [entry.object.metadata.uid, entry]));
    this.#dependents = indexBy(this.saved, (dependent) => this.parentsOf(dependent));
  }

  named(ref: Ref): Saved | undefined {
    return this.#byName.get(nameKey(ref));
  }

  withUid(uid: string | undefined): Saved | undefined {
    return this.#byUid.get(uid ?? '');
  }

  /** Those in the run, by owner reference or by the runtime's label. */
  parentsOf({ object, unedited = object }: Saved): Saved[] {
    const uids = [...ownerUidsOf(unedited), unedited.metadata.labels?.[PARENT_LABEL]];
    return [...new Set(uids)].flatMap((uid) => this.withUid(uid) ?? []);
  }

  dependentsOf(parent: Saved): Saved[] {
    return this.#dependents.get(parent) ?? [];
  }

  live(ref: Ref): KubeObject | undefined {
    return this.#live.get(nameKey(ref));
  }

  /** The server has said so. */
  isAbsent(ref: Ref): boolean {
    return this.#live.has(nameKey(ref)) && !this.live(ref);
  }

  wasRemoved({ object, intent }: Saved): boolean {
    return intent !== 'change' && this.live(refOf(object))?.metadata.uid !== object.metadata.uid;
  }
}
