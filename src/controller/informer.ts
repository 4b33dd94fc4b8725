import type { KubeClient, ListScope, Name, WatchEvent } from '../kube/api.ts';
import { ApiError, ConnectionError, hasStatus } from '../kube/errors.ts';
import { pause } from '../kube/pause.ts';
import { formatDuration, MINUTE, SECOND } from '../model/duration.ts';
import { isStill, type KubeObject } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import { type Backoff, DEFAULT_BACKOFF, delayAfter } from './backoff.ts';
import { DEFAULT_PERIODS, type WatchPeriods, watchSeconds } from './watch-periods.ts';
import { startWatchdog } from './watchdog.ts';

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
  periods?: WatchPeriods;
  /** Called after the store has changed. */
  onEvent?: (event: InformerEvent) => void;
  /**
   * Called with `failing` after each failure, and with `synced` after the events of each list. An informer that was
   * failing is `synced` only once its watch is established too.
   */
  onHealth?: (health: InformerHealth) => void;
}

/**
 * - `worked`: the watch was established and lasted, however it ended.
 * - `silent`: it was established, and then brought nothing, not even its end.
 * - `failed`: it was refused, or cut off before it was established, or over at once.
 * - `broken`: the list failed, or the watch was never answered.
 */
type Attempt = { outcome: 'worked' | 'silent' | 'failed' | 'broken'; error?: unknown };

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
  readonly #periods: WatchPeriods;
  readonly #objects = new Map<string, KubeObject>();
  #health: InformerHealth = { state: 'starting' };
  #resourceVersion = '';
  #heardAt = performance.now();
  #staleTimer?: NodeJS.Timeout;

  constructor(client: KubeClient, resource: Resource, options: InformerOptions = {}) {
    this.#client = client;
    this.resource = resource;
    this.#options = options;
    this.#periods = options.periods ?? DEFAULT_PERIODS;
  }

  get health(): InformerHealth {
    return this.#health;
  }

  /** The store holds every change up to this version. Empty until the first list. */
  get resourceVersion(): string {
    return this.#resourceVersion;
  }

  /** Milliseconds since the server last showed that the store is being kept current. */
  get staleness(): number {
    return performance.now() - this.#heardAt;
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
    this.#heardAt = performance.now();
    let mustList = true;
    let failures = 0;
    while (!signal.aborted) {
      const { outcome, error }: Attempt = await this.#attempt(mustList, signal);
      if (signal.aborted) break;
      const isExpired = hasStatus(error, 410);
      // One broken watch is resumed in silence, since a list of a large kind is costly.
      const isBroken = outcome === 'broken' || (outcome === 'failed' && failures > 0 && !isExpired);
      if (isBroken) this.#report({ state: 'failing', error });
      // Silence is no failure yet, because an aggregated API may ignore the timeout. A list shows what was missed.
      mustList = isBroken || isExpired || outcome === 'silent';
      failures = isBroken || outcome === 'failed' ? failures + 1 : 0;
      if (failures > 0) await pause(delayAfter(failures, this.#options.backoff ?? DEFAULT_BACKOFF), signal);
    }
    clearTimeout(this.#staleTimer);
  }

  async #attempt(mustList: boolean, signal: AbortSignal): Promise<Attempt> {
    try {
      if (mustList) await this.#list(signal);
      return await this.#watch(signal);
    } catch (error) {
      return { outcome: 'broken', error };
    }
  }

  /** The server gives a page a minute, whatever limit the client sets on other requests. */
  async #list(signal: AbortSignal): Promise<void> {
    const options = { ...this.#options, pageTimeout: MINUTE + this.#periods.slack, signal };
    const { items, resourceVersion } = await this.#client.list(this.resource, options);
    const listed = new Set(items.map(({ metadata }) => keyOf(metadata)));
    for (const [key, object] of this.#objects) if (!listed.has(key)) this.#remove(object);
    for (const object of items) this.#store(object, true);
    this.#resourceVersion = resourceVersion;
    if (this.#health.state === 'failing') return;
    this.#hear();
    this.#report({ state: 'synced' });
  }

  async #watch(signal: AbortSignal): Promise<Attempt> {
    const timeoutSeconds = watchSeconds(this.#periods);
    const watchdog = startWatchdog(timeoutSeconds * SECOND + this.#periods.slack, signal);
    const startedAt = performance.now();
    let isEstablished = false;
    let hasDelivered = false;
    let error: unknown;
    const onEstablished = (): void => {
      isEstablished = true;
      this.#hear();
      if (this.#health.state === 'failing') this.#report({ state: 'synced' });
    };
    try {
      const request = {
        resourceVersion: this.#resourceVersion,
        timeoutSeconds,
        onEstablished,
        signal: watchdog.signal,
      };
      for await (const event of this.#client.watch(this.resource, { ...this.#options, ...request })) {
        hasDelivered = true;
        watchdog.reset();
        this.#hear();
        this.#take(event);
      }
    } catch (cause) {
      error = cause;
    }
    watchdog.stop();
    if (watchdog.signal.aborted) {
      if (isEstablished) return { outcome: 'silent' };
      return { outcome: 'broken', error: new ConnectionError('the API server did not answer the watch') };
    }
    const hasWorked = hasDelivered || (isEstablished && !(error instanceof ApiError));
    if (hasWorked && performance.now() - startedAt >= SECOND) return { outcome: 'worked', error };
    return { outcome: 'failed', error: error ?? new ConnectionError('the watch was closed as soon as it began') };
  }

  #take(event: WatchEvent): void {
    if (event.type === 'BOOKMARK') {
      this.#resourceVersion = event.resourceVersion;
      return;
    }
    this.#resourceVersion = event.object.metadata.resourceVersion ?? this.#resourceVersion;
    const object = this.#options.keep?.(event.object) ?? event.object;
    if (event.type === 'DELETED') this.#remove(object);
    else this.#store(object);
  }

  /** The timer runs apart from the requests, so that one which hangs cannot keep a stale store looking current. */
  #hear(): void {
    this.#heardAt = performance.now();
    this.#staleTimer ??= setTimeout(() => {
      const error = new ConnectionError(`no word from the API server for ${formatDuration(this.#periods.stale)}`);
      if (this.#health.state === 'synced') this.#report({ state: 'failing', error });
    }, this.#periods.stale);
    this.#staleTimer.refresh();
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
