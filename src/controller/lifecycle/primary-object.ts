import pLimit from 'p-limit';
import { toJson } from '../../model/exact-json.ts';
import type { Fields } from '../../model/fields.ts';
import { changes } from '../../model/merge-patch.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Cache } from '../cache.ts';

export interface PatchOptions {
  subresource?: 'status';
  /** Write even if someone else has changed the object. Only for fields that nobody else writes. */
  unconditional?: boolean;
}

/** The object that a pass is about, kept current through the pass's own writes. */
export class PrimaryObject {
  object: KubeObject;
  /** The last version that differs from the one the pass began with by the pass's own writes alone. */
  handled: string | undefined;
  readonly #cache: Cache;
  readonly #oneAtATime = pLimit(1);

  constructor(cache: Cache, object: KubeObject) {
    this.#cache = cache;
    this.object = object;
    this.handled = object.metadata.resourceVersion;
  }

  /** Sends a merge patch, unless it would change nothing. */
  patch(body: Fields, options?: PatchOptions): Promise<void> {
    return this.inTurn((send) => send(body, options));
  }

  /** Writes take turns, or they would conflict with each other. */
  inTurn(work: (send: PrimaryObject['patch']) => Promise<void>): Promise<void> {
    return this.#oneAtATime(work, (body, options = {}) => this.#send(toJson(body), options));
  }

  async #send(body: Fields, { subresource, unconditional }: PatchOptions): Promise<void> {
    if (!changes(this.object, body)) return;
    const { namespace, name, uid, resourceVersion, generation } = this.object.metadata;
    const target = { namespace, name, uid, resourceVersion: unconditional ? undefined : resourceVersion };
    this.object = await this.#cache.patch(target, body, { subresource });
    const { metadata } = this.object;
    // A new generation is news even when we made it: only a pass that has seen it may report it as observed.
    if (target.resourceVersion === this.handled && metadata.generation === generation)
      this.handled = metadata.resourceVersion;
  }
}
