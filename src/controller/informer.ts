import type { KubeClient, ListScope, Name } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import { pause } from '../kube/pause.ts';
import { SECOND } from '../model/duration.ts';
import { isStill, type KubeObject } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import { type Backoff, DEFAULT_BACKOFF, delayAfter } from './backoff.ts';

/** An `update` keeps its UID. A name that passed to another UID is a `delete` and then an `add`. */
export type InformerEvent =
  | { type: 'add'; object: KubeObject }
  /** `isListed`: a list brought it, so there may have been versions in between. */
  | { type: 'update'; object: KubeObject; previous: KubeObject; isListed?: boolean }
  | { type: 'delete'; object: KubeObject };

/** While `failing`, the informer keeps what it last saw, which may be nothing. */
export type InformerHealth = { state: 'starting' } | { state: 'synced' } | { state: 'failing'; error: unknown };

export interface InformerOptions extends ListScope {
  metadataOnly?: boolean;
  /** Trims each object before it is stored. It must keep the name, namespace, UID and resourceVersion. */
  keep?: (object: KubeObject) => KubeObject;
  backoff?: Backoff;
  /** Called after the store has changed. */
  onEvent?: (event: InformerEvent) => void;
  /** Called with `synced` after the events of each list, and with `failing` after each failure. */
  onHealth?: (health: InformerHealth) => void;
}

export function keyOf({ namespace, name }: Name): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function nameOf(key: string): Name {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Keeps a copy of one kind current: it lists, watches from that list, and lists again when the watch cannot resume. */
export class Informer {
  readonly resource: Resource;
  readonly #client: KubeClient;
  readonly #options: InformerOptions;
  readonly #objects = new Map<string, KubeObject>();
  #health: InformerHealth = { state: 'starting' };
  #resourceVersion = '';

  constructor(client: KubeClient, resource: Resource, options: InformerOptions = {}) {
    this.#client = client;
    this.resource = resource;
    this.#options = options;
  }

  get health(): InformerHealth {
    return this.#health;
  }

  /** The store holds every change up to this version. Empty until the first list. */
  get resourceVersion(): string {
    return this.#resourceVersion;
  }

  get size(): number {
    return this.#objects.size;
  }

  get(name: Name): KubeObject | undefined {
    return this.#objects.get(keyOf(name));
  }

  values(): IterableIterator<KubeObject> {
    return this.#objects.values();
  }

  /** Runs until the signal aborts. It never rejects: failures are retried, and reported through `health`. */
  async run(signal: AbortSignal): Promise<void> {
    let mustList = true;
    let failures = 0;
    while (!signal.aborted) {
      let since = Number.POSITIVE_INFINITY;
      try {
        if (mustList) await this.#list(signal);
        mustList = false;
        since = performance.now();
        await this.#watch(signal);
      } catch (error) {
        if (signal.aborted) return;
        // One broken watch is resumed in silence, since a list of a large kind is costly.
        const broken: boolean = mustList || (failures > 0 && performance.now() - since < SECOND);
        const expired = hasStatus(error, 410);
        if (broken && !expired) this.#report({ state: 'failing', error });
        mustList = broken || expired;
      }
      failures = performance.now() - since < SECOND ? failures + 1 : 0;
      if (failures > 0) await pause(delayAfter(failures, this.#options.backoff ?? DEFAULT_BACKOFF), signal);
    }
  }

  async #list(signal: AbortSignal): Promise<void> {
    const { items, resourceVersion } = await this.#client.list(this.resource, { ...this.#options, signal });
    const listed = new Set(items.map(({ metadata }) => keyOf(metadata)));
    for (const [key, object] of this.#objects) if (!listed.has(key)) this.#remove(object);
    for (const object of items) this.#store(object, true);
    this.#resourceVersion = resourceVersion;
    this.#report({ state: 'synced' });
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const options = { ...this.#options, signal, resourceVersion: this.#resourceVersion };
    for await (const event of this.#client.watch(this.resource, options)) {
      if (event.type === 'BOOKMARK') {
        this.#resourceVersion = event.resourceVersion;
        continue;
      }
      this.#resourceVersion = event.object.metadata.resourceVersion ?? this.#resourceVersion;
      const object = options.keep?.(event.object) ?? event.object;
      if (event.type === 'DELETED') this.#remove(object);
      else this.#store(object);
    }
  }

  #store(object: KubeObject, isListed = false): void {
    const previous = this.get(object.metadata);
    const same = previous?.metadata.uid === object.metadata.uid;
    if (same && previous.metadata.resourceVersion === object.metadata.resourceVersion) return;
    if (previous && !same) this.#remove(previous);
    this.#objects.set(keyOf(object.metadata), object);
    this.#options.onEvent?.(same ? { type: 'update', object, previous, isListed } : { type: 'add', object });
  }

  #remove(object: KubeObject): void {
    const previous = this.get(object.metadata);
    if (!previous) return;
    this.#objects.delete(keyOf(object.metadata));
    this.#options.onEvent?.({ type: 'delete', object: isStill(previous, object) ? object : previous });
  }

  #report(health: InformerHealth): void {
    this.#health = health;
    this.#options.onHealth?.(health);
  }
}
