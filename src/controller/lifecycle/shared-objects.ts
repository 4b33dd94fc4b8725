import { getOrCreate } from '../../model/collections.ts';
import { encodeOwnMark, isProtected } from '../../model/conventions.ts';
import { messageOf } from '../../model/errors.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import type { Cache } from '../cache.ts';
import type { Controller } from '../controller.ts';
import type { InformerEvent } from '../informer.ts';
import { relation, SHARED_ANNOTATION, sharedOf, usesLabel, usesOf } from '../marks.ts';
import type { OperatorState } from '../operator-state.ts';
import { WorkQueue } from '../queue.ts';
import { Interruption } from '../result.ts';

/** Counts the users of an operator's shared objects, and deletes those that have none. */
export class SharedObjects {
  /** Catches the objects whose last user never got to leave, because its finalizer was forced off. */
  readonly queue: WorkQueue;
  readonly #runtime: OperatorState;
  readonly #controllers: Controller[];
  readonly #caches: Set<Cache>;
  /** Labels by user UID. Without this, the last two users would each leave the object to the other. */
  readonly #leaving = new Map<string, Set<string>>();
  /** The latest collection of each label. They take turns, or one could clear the mark that another relies on. */
  readonly #turns = new Map<string, Promise<void>>();

  constructor(runtime: OperatorState) {
    const { caches, backoff, halt, log } = runtime;
    this.#runtime = runtime;
    this.#controllers = runtime.controllers.filter(({ shares }) => shares.length > 0);
    this.#caches = new Set(this.#controllers.flatMap(({ shares }) => shares.map((kind) => caches.of(kind))));
    this.queue = new WorkQueue({
      concurrency: 4,
      backoff,
      work: (label) => this.#collectInTurn(label).then(() => undefined),
      onError: (error) => {
        if (!halt.aborted && !(error instanceof Interruption))
          log.error({ err: messageOf(error) }, 'cannot delete a shared object');
      },
    });
    for (const { kind } of this.#controllers) caches.of(kind).subscribe((event) => this.#onUserEvent(event));
    for (const cache of this.#caches) {
      cache.subscribe((event) => {
        const wasProtected = event.type === 'update' && isProtected(event.previous);
        if (event.type === 'add' || wasProtected) this.queue.add(usesLabel(refOf(event.object)));
      });
    }
  }

  stay({ metadata: { uid } }: KubeObject, label: string): void {
    this.#leaving.get(uid)?.delete(label);
  }

  /** Stops counting this user. If it was the last, the object is deleted before this resolves. */
  leave({ metadata: { uid } }: KubeObject, label: string): Promise<void> {
    getOrCreate(this.#leaving, uid, () => new Set()).add(label);
    return this.#collectInTurn(label);
  }

  #onUserEvent(event: InformerEvent): void {
    const { object } = event;
    if (event.type === 'add') return;
    if (event.type === 'delete') this.#leaving.delete(object.metadata.uid);
    const kept = event.type === 'delete' || isTerminating(object) ? [] : usesOf(object);
    for (const label of usesOf(event.type === 'update' ? event.previous : object)) {
      if (!kept.includes(label)) this.queue.add(label);
    }
  }

  async #collectInTurn(label: string): Promise<void> {
    if (this.#hasCachedUser(label)) return;
    const collect = (): Promise<void> => this.#collect(label);
    const turn = (this.#turns.get(label) ?? Promise.resolve()).then(collect, collect);
    this.#turns.set(label, turn);
    try {
      await turn;
    } finally {
      if (this.#turns.get(label) === turn) this.#turns.delete(label);
    }
  }

  async #collect(label: string): Promise<void> {
    for (const cache of this.#caches) {
      await cache.settle();
      const [object] = cache.related(relation.sharedAs(label)).values();
      if (!object || isTerminating(object) || isProtected(object) || sharedOf(object)?.by !== this.#runtime.name)
        continue;
      if (this.#hasCachedUser(label)) return;
      const marked = await setRetiring(cache, object, true);
      if (await this.#hasLiveUser(marked, label)) await setRetiring(cache, marked, false);
      else if ((await cache.delete(marked)) === 'changed') throw new Interruption({ state: 'stale' });
    }
  }

  #hasCachedUser(label: string): boolean {
    return this.#controllers.some((controller) => {
      const users = this.#runtime.caches.of(controller.kind).related(relation.userOf(label));
      for (const user of users.values()) if (this.#counts(controller, user, label)) return true;
      return false;
    });
  }

  async #hasLiveUser(shared: KubeObject, label: string): Promise<boolean> {
    // An operator that is limited to a namespace may have a twin in another, which uses the same cluster-scoped object.
    const namespace = shared.metadata.namespace && this.#runtime.namespace;
    for (const controller of this.#controllers) {
      const selection = { namespace: controller.kind.namespaced ? namespace : undefined, labelSelector: label };
      const { items } = await this.#runtime.client.list(controller.kind, { ...selection, metadataOnly: true });
      if (items.some((user) => this.#counts(controller, user, label))) return true;
    }
    return false;
  }

  /** A user that is being deleted counts until its cleanup is done, since that may need the object. */
  #counts({ finalizer }: Controller, user: KubeObject, label: string): boolean {
    if (this.#leaving.get(user.metadata.uid)?.has(label)) return false;
    return !isTerminating(user) || finalizersOf(user).includes(finalizer || '');
  }
}

export async function setRetiring(cache: Cache, object: KubeObject, retiring: boolean): Promise<KubeObject> {
  const mark = sharedOf(object);
  if (!mark) return object;
  const value = encodeOwnMark(object, { by: mark.by, retiring: retiring || undefined });
  return cache.patch(object.metadata, { metadata: { annotations: { [SHARED_ANNOTATION]: value } } });
}
