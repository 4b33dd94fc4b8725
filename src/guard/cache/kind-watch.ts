import type { Backoff } from '../../controller/backoff.ts';
import { Informer, type InformerEvent, type InformerHealth } from '../../controller/informer.ts';
import type { WatchPeriods } from '../../controller/watch-periods.ts';
import type { KubeClient } from '../../kube/api.ts';
import { ApiError, isRefusal } from '../../kube/errors.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { finalizersOf, type KubeObject } from '../../model/object.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import type { Resource } from '../../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../../snapshot/kinds.ts';
import type { ReadFailure } from '../../snapshot/reads.ts';
import type { WatchedSnapshot } from './watched-snapshot.ts';

export interface WatchContext {
  client: KubeClient;
  periods: WatchPeriods;
  snapshot: WatchedSnapshot;
  redact(object: KubeObject): KubeObject;
  onEvent(event: InformerEvent): void;
  /** The kind has become readable, or a gap. */
  onHealth(watch: KindWatch): void;
}

/** Secret, large or numerous, and rarely of interest beyond their metadata. */
const METADATA_ONLY = new Set([
  'Secret',
  'ConfigMap',
  'Endpoints',
  'ControllerRevision.apps',
  'ReplicaSet.apps',
  'EndpointSlice.discovery.k8s.io',
]);
/** In characters of JSON. Scanners keep reports of megabytes in custom objects. */
const LARGEST_BODY = 16_000;

const AFTER_OUTAGE: Backoff = { initial: 250, max: 8 * SECOND };
/** A refusal may be meant to last, and hundreds of kinds may share it. */
const LONGEST_AFTER_REFUSAL = 5 * MINUTE;

/** Keeps one kind current in the snapshot, or marks it as a gap. */
export class KindWatch {
  readonly resource: Resource;
  /** Why the kind cannot be read. */
  failure: ReadFailure | undefined = { status: 0, message: 'it has not been listed yet' };

  readonly #context: WatchContext;
  readonly #informer: Informer;
  readonly #stopping = new AbortController();
  readonly #backoff = { ...AFTER_OUTAGE };
  readonly #metadataOnly: boolean;
  readonly #trimmed = new WeakSet<KubeObject>();
  readonly #finished: Promise<void>;
  /** Ends the informer's current run. The next begins with a list. */
  #run = new AbortController();
  #isTrying = false;
  #refused = { first: 0, last: 0 };

  constructor(resource: Resource, context: WatchContext) {
    this.resource = resource;
    this.#context = context;
    this.#metadataOnly = METADATA_ONLY.has(kindKey(resource));
    this.#informer = new Informer(context.client, resource, {
      metadataOnly: this.#metadataOnly,
      backoff: this.#backoff,
      periods: context.periods,
      keep: (object) => this.#keep(object),
      onEvent: (event) => this.#onEvent(event),
      onHealth: (health) => this.#onHealth(health),
    });
    if (this.failure) context.snapshot.setBroken(kindKey(resource), this.failure);
    this.#finished = this.#follow();
  }

  get isStarting(): boolean {
    return this.#informer.health.state === 'starting';
  }

  /** Zero while the server refuses this kind in particular, which is a gap of another sort and may be meant to last. */
  get staleness(): number {
    const { health, staleness } = this.#informer;
    return health.state === 'failing' && isRefusal(health.error) && health.error.status !== 401 ? 0 : staleness;
  }

  get size(): number {
    return this.failure ? 0 : this.#informer.size;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#run.abort();
    await this.#finished;
    this.#context.snapshot.setUnwatched(kindKey(this.resource));
  }

  /** A conversion webhook that fails breaks no watch until an object changes, but it does break a list. */
  async tryConversion(): Promise<void> {
    if (this.size === 0 || this.#isTrying) return;
    this.#isTrying = true;
    try {
      // Only what is stored in another version is converted, and that may be the last object of all.
      await this.#context.client.list(this.resource, {
        metadataOnly: true,
        compact: true,
        signal: this.#stopping.signal,
      });
    } catch (error) {
      if (isConversionFailure(messageOf(error))) this.#run.abort();
    } finally {
      this.#isTrying = false;
    }
  }

  async #follow(): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      this.#run = new AbortController();
      await this.#informer.run(this.#run.signal);
    }
  }

  /** What has a finalizer stays whole, because the webhook must know what it refers to. */
  #keep(object: KubeObject): KubeObject {
    const kept = this.#context.redact(object);
    const isExpendable = !isBuiltInGroup(this.resource.group) && finalizersOf(kept).length === 0;
    if (!isExpendable || JSON.stringify(kept).length <= LARGEST_BODY) return kept;
    const trimmed = { apiVersion: kept.apiVersion, kind: kept.kind, metadata: kept.metadata };
    this.#trimmed.add(trimmed);
    return trimmed;
  }

  #isWhole(object: KubeObject): boolean {
    return !this.#metadataOnly && !this.#trimmed.has(object);
  }

  #onEvent(event: InformerEvent): void {
    // The events of a first list are taken in one go, when it is complete.
    if (this.failure) return;
    const { snapshot, onEvent } = this.#context;
    if (event.type === 'delete') snapshot.sawRemoved(event.object);
    else snapshot.saw(event.object, this.#isWhole(event.object));
    onEvent(event);
  }

  #onHealth(health: InformerHealth): void {
    const { snapshot, onHealth } = this.#context;
    const kind = kindKey(this.resource);
    const before = this.failure;
    this.failure = health.state === 'failing' ? failureOf(health.error) : undefined;
    if (this.failure) snapshot.setBroken(kind, this.failure);
    else snapshot.setCurrent(kind, [...this.#informer.values()], (object) => this.#isWhole(object));
    Object.assign(this.#backoff, this.#nextBackoff());
    if (before?.status !== this.failure?.status) onHealth(this);
  }

  /** A server that is starting refuses everyone for a moment, so the wait grows with the refusal, not with the outage. */
  #nextBackoff(): Backoff {
    if (![403, 405].includes(this.failure?.status ?? 0)) return AFTER_OUTAGE;
    const now = Date.now();
    const { first, last } = this.#refused;
    this.#refused = { first: now - last > 2 * LONGEST_AFTER_REFUSAL ? now : first, last: now };
    const wait = Math.min(2 * SECOND + now - this.#refused.first, LONGEST_AFTER_REFUSAL);
    return { initial: wait, max: wait };
  }
}

function failureOf(error: unknown): ReadFailure {
  return { status: error instanceof ApiError ? error.status : 0, message: messageOf(error) };
}
