import type { DeleteOutcome, Identity, KubeClient, Name, WriteOptions } from '../kube/api.ts';
import { ApiError, hasStatus, isNameTaken } from '../kube/errors.ts';
import { getOrCreate } from '../model/collections.ts';
import type { Fields } from '../model/fields.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Backoff } from './backoff.ts';
import { Informer, type InformerEvent, type InformerHealth, keyOf, nameOf } from './informer.ts';
import type { Kind } from './kind.ts';
import { relationsOf } from './marks.ts';
import { Interruption } from './result.ts';
import type { WatchPeriods } from './watch-periods.ts';
import { withoutManagedFields } from './witness.ts';

export interface CacheOptions {
  namespace?: string;
  /** Only objects with this label are cached. */
  label?: string;
  backoff: Backoff;
  periods: WatchPeriods;
  onHealth: (health: InformerHealth) => void;
}

/**
 * One kind, as its informer shows it, plus everything that our own requests have revealed since. However far the watch
 * lags, we never miss a write of our own. A write that loses a race refreshes the object and ends the pass as stale.
 */
export class Cache {
  readonly kind: Kind;
  readonly informer: Informer;
  readonly #client: KubeClient;
  readonly #label?: string;
  readonly #objects = new Map<string, KubeObject>();
  readonly #related = new Map<string, Map<string, KubeObject>>();
  /** UIDs known to be gone, whose deletion the watch has yet to bring. */
  readonly #gone = new Set<string>();
  /** Keys with a write that got no clear answer. */
  readonly #doubts = new Map<string, symbol>();
  readonly #listeners: ((event: InformerEvent) => void)[] = [];

  constructor(client: KubeClient, kind: Kind, { namespace, label, backoff, periods, onHealth }: CacheOptions) {
    this.#client = client;
    this.kind = kind;
    this.#label = label;
    this.informer = new Informer(client, kind, {
      namespace: kind.namespaced ? namespace : undefined,
      labelSelector: label,
      metadataOnly: kind.metadataOnly,
      keep: (object) => this.#trim(object),
      backoff,
      periods,
      onEvent: (event) => this.#observe(event),
      onHealth: (health) => {
        if (health.state === 'synced') this.#dropUnlisted();
        onHealth(health);
      },
    });
  }

  subscribe(listener: (event: InformerEvent) => void): void {
    this.#listeners.push(listener);
  }

  get(name: Name): KubeObject | undefined {
    return this.#objects.get(keyOf(name));
  }

  values(): Iterable<KubeObject> {
    return this.#objects.values();
  }

  related(relation: string): ReadonlyMap<string, KubeObject> {
    return this.#related.get(relation) ?? new Map();
  }

  /** Asks the server. */
  async read(name: Name): Promise<KubeObject | undefined> {
    const before = this.get(name);
    const live = await this.#client.get(this.kind, name, { metadataOnly: this.kind.metadataOnly });
    if (live) this.#record(live);
    else if (before) this.#forget(before);
    return live;
  }

  /** Finds out what became of each write that got no clear answer. Call it before concluding that nothing is left. */
  async settle(): Promise<void> {
    for (const [key, doubt] of this.#doubts) {
      await this.read(nameOf(key));
      if (this.#doubts.get(key) === doubt) this.#doubts.delete(key);
    }
  }

  /** Undefined if the name is taken. */
  async create(manifest: Manifest & { metadata: Name }, options?: WriteOptions): Promise<KubeObject | undefined> {
    try {
      return this.#record(await this.#client.create(this.kind, manifest, options));
    } catch (error) {
      if (isNameTaken(error)) return undefined;
      this.#doubt(manifest.metadata, error);
      if (!(error instanceof ApiError && error.details.causes?.some(isNamespaceTerminating))) throw error;
      throw new Interruption({ state: 'waiting', message: error.message });
    }
  }

  patch(target: Identity, body: Fields, options?: WriteOptions): Promise<KubeObject> {
    return this.#change(target, this.#client.patch(this.kind, target, { type: 'merge', body }, options));
  }

  apply(target: Identity, manifest: Manifest, fieldManager: string): Promise<KubeObject> {
    const { uid, resourceVersion } = target;
    const guarded = { ...manifest, metadata: { ...manifest.metadata, uid, resourceVersion } };
    return this.#change(target, this.#client.apply(this.kind, guarded, { fieldManager, force: true }));
  }

  /** Deletes this very version, since a later one may have been adopted, orphaned or taken into use. */
  async delete(object: KubeObject): Promise<DeleteOutcome['outcome']> {
    const result = await this.#client.delete(this.kind, object.metadata, { propagation: 'Background' });
    if (result.outcome === 'terminating') this.#record(result.object);
    else if (result.outcome === 'changed') await this.read(object.metadata);
    else this.#forget(object);
    return result.outcome;
  }

  async #change(target: Identity, request: Promise<KubeObject>): Promise<KubeObject> {
    try {
      return this.#record(await request);
    } catch (error) {
      this.#doubt(target, error);
      if (!hasStatus(error, 404, 409, 422)) throw error;
      // Webhooks and validation use these statuses too. Only an object that has moved shows a lost race.
      const live = (await this.read(target))?.metadata;
      const { uid, resourceVersion = live?.resourceVersion } = target;
      const moved = live?.uid !== uid || live.resourceVersion !== resourceVersion;
      throw moved || error.message.includes('has been modified') ? new Interruption({ state: 'stale' }) : error;
    }
  }

  #doubt(name: Name, error: unknown): void {
    if (!(error instanceof ApiError && error.status < 500)) this.#doubts.set(keyOf(name), Symbol());
  }

  #record(object: KubeObject): KubeObject {
    // Where the watch has passed this version, it may have seen the object go, and must not be undone.
    if (isAfter(object, this.informer.resourceVersion)) this.#store(this.#trim(object));
    return object;
  }

  #forget({ metadata }: KubeObject): void {
    if (this.get(metadata)?.metadata.uid !== metadata.uid) return;
    this.#gone.add(metadata.uid);
    this.#set(keyOf(metadata), undefined);
  }

  #observe(event: InformerEvent): void {
    const { metadata } = event.object;
    const cached = this.get(metadata);
    if (event.type !== 'delete') this.#store(event.object);
    else if (!this.#gone.delete(metadata.uid) && cached?.metadata.uid === metadata.uid) {
      // Losing the label looks like a deletion, and we may have put the label back since.
      if (!isAfter(cached, metadata.resourceVersion)) this.#set(keyOf(metadata), undefined);
    }
    for (const listener of this.#listeners) listener(event);
  }

  /** An object that came and went between two lists is one that no event will ever tell of. */
  #dropUnlisted(): void {
    for (const object of this.#objects.values()) {
      const ahead = isAfter(object, this.informer.resourceVersion);
      if (!ahead && !this.informer.get(object.metadata)) this.#observe({ type: 'delete', object });
    }
  }

  #store(object: KubeObject): void {
    const { metadata } = object;
    if (isAfter(this.get(metadata), metadata.resourceVersion) || this.#gone.has(metadata.uid)) return;
    const selected = !this.#label || metadata.labels?.[this.#label] !== undefined;
    this.#set(keyOf(metadata), selected ? object : undefined);
  }

  #set(key: string, object: KubeObject | undefined): void {
    const previous = this.#objects.get(key);
    const relations = object ? relationsOf(object) : [];
    for (const relation of previous ? relationsOf(previous) : []) {
      const members = this.#related.get(relation);
      if (!relations.includes(relation)) members?.delete(key);
      if (members?.size === 0) this.#related.delete(relation);
    }
    if (!object) return void this.#objects.delete(key);
    this.#objects.set(key, object);
    for (const relation of relations) getOrCreate(this.#related, relation, () => new Map()).set(key, object);
  }

  /** managedFields are often most of an object, and are read live when they matter. */
  #trim({ metadata: whole, ...rest }: KubeObject): KubeObject {
    const metadata = withoutManagedFields(whole);
    const { apiVersion, kind, metadataOnly } = this.kind;
    return metadataOnly ? { apiVersion, kind, metadata } : { ...rest, apiVersion, kind, metadata };
  }
}

/** Versions of one kind are comparable numbers on every server that etcd backs. Where they are not, only the watch counts. */
function isAfter(object: KubeObject | undefined, resourceVersion: string | undefined): boolean {
  return Number(object?.metadata.resourceVersion) > Number(resourceVersion);
}

function isNamespaceTerminating({ reason }: { reason?: string }): boolean {
  return reason === 'NamespaceTerminating';
}
