import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { InformerEvent } from '../../controller/informer.ts';
import type { Logger } from '../../controller/logger.ts';
import type { WatchPeriods } from '../../controller/watch-periods.ts';
import type { KubeClient } from '../../kube/api.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';
import { type Discovery, resourceName } from '../../model/resource.ts';
import { ClusterReader } from '../../read/cluster-reader.ts';
import { isBuiltInGroup, type KindIndex, kindKey } from '../../snapshot/kinds.ts';
import { WakeTimer } from '../wake-timer.ts';
import { type Significance, significanceOf } from './changes.ts';
import { KindWatch, type WatchContext } from './kind-watch.ts';
import { WatchedSnapshot } from './watched-snapshot.ts';
import { withoutGet } from './without-get.ts';

interface CacheEvents {
  /** One object has changed, and the snapshot shows it. Noise is left out. */
  change: [event: InformerEvent, significance: Significance];
  /** Whole kinds have come or gone, or have become readable or unreadable. */
  reset: [];
}

export interface CacheOptions {
  clients: Record<'watches' | 'reads', KubeClient>;
  periods: WatchPeriods;
  catalogue: Catalogue;
  log: Logger;
  signal: AbortSignal;
}

/** Discovery trails a change to a CRD, so it is read at ever longer intervals after one. */
const REDISCOVERY = { soonest: 250, latest: MINUTE };
/** One kind that never answers must not keep the rest from being judged. */
const LONGEST_START = 30 * SECOND;

/** Watches every kind that the cluster serves, now or later, into one snapshot. */
export class ClusterCache extends EventEmitter<CacheEvents> {
  readonly snapshot: WatchedSnapshot;
  /** For the reads that rules want beyond what is watched. */
  readonly reader: ClusterReader;
  readonly client: KubeClient;

  readonly #watching: Pick<WatchContext, 'client' | 'periods'>;
  readonly #log: Logger;
  readonly #signal: AbortSignal;
  readonly #watches = new Map<string, KindWatch>();
  readonly #rediscovery = new WakeTimer();
  #interval = REDISCOVERY.latest;
  /** Those that the watches were chosen from. A kind that has since proved to mirror another needs no watch. */
  #watchedKinds: KindIndex | undefined;

  constructor(discovery: Discovery, { clients, periods, catalogue, log, signal }: CacheOptions) {
    super();
    const { server, context } = clients.reads.destination;
    this.client = withoutGet(clients.reads);
    this.snapshot = new WatchedSnapshot({ source: 'cluster', server, context }, Date.now(), discovery);
    this.reader = new ClusterReader(this.client, this.snapshot, catalogue, { signal });
    this.#watching = { client: withoutGet(clients.watches), periods };
    this.#log = log;
    this.#signal = signal;
  }

  get size(): { kinds: number; objects: number } {
    const current = [...this.#watches.values()].filter(({ failure }) => !failure);
    return { kinds: current.length, objects: current.reduce((sum, { size }) => sum + size, 0) };
  }

  /** The core group is not among them: it is refused its Secrets on purpose. */
  get forbiddenGroups(): string[] {
    const refused = [...this.#watches.values()].filter(({ failure }) => failure?.status === 403);
    return [...new Set(refused.flatMap(({ resource }) => resource.group || []))].sort();
  }

  /** Lets a question see an object of a kind that is not watched, such as the Secret in a request to the webhook. */
  showing<T>(object: KubeObject, question: () => T): T {
    if (this.snapshot.isCurrent(groupKindOf(object))) return question();
    this.snapshot.saw(this.reader.keep(object), true);
    try {
      return question();
    } finally {
      this.snapshot.sawRemoved(object);
    }
  }

  /** Of the watches that it has the rights to, most are broken; or it has no rights at all. */
  get isCutOff(): boolean {
    const allowed = [...this.#watches.values()].filter(({ failure }) => failure?.status !== 403);
    return allowed.filter(({ failure }) => failure).length >= allowed.length / 2;
  }

  /** Milliseconds since the server was heard on the watch that has been silent longest. */
  get staleness(): number {
    return Math.max(0, ...[...this.#watches.values()].map(({ staleness }) => staleness));
  }

  /** What keeps this replica from seeing. An add-on's broken API is not that: it would take every replica out of service. */
  problems(): string[] {
    const failing = [...this.#watches.values()].filter(({ failure, isStarting }) => failure && !isStarting);
    const unanswered = failing.filter(
      ({ failure, resource }) => failure?.status === 0 && isBuiltInGroup(resource.group),
    );
    return (this.isCutOff ? failing : unanswered).map(
      ({ resource, failure }) => `cannot watch ${resourceName(resource)}: ${failure?.message}`,
    );
  }

  /** Runs until the signal aborts. */
  async run(): Promise<void> {
    await this.#watchServedKinds();
    while (!this.#signal.aborted) {
      this.#rediscovery.set(Date.now() + this.#interval);
      await this.#rediscovery.wait(this.#signal);
      this.#interval = Math.min(this.#interval * 3, REDISCOVERY.latest);
      await this.#rediscover();
      this.#tryConversions();
    }
    await Promise.all([...this.#watches.values()].map((watch) => watch.stop()));
  }

  /** Returns once each kind has been listed or has failed. */
  async started(): Promise<void> {
    const deadline = Date.now() + LONGEST_START;
    const isStarting = (): boolean =>
      this.#watches.size === 0 || [...this.#watches.values()].some((watch) => watch.isStarting);
    while (isStarting() && Date.now() < deadline && !this.#signal.aborted) await pause(50, this.#signal);
  }

  async #rediscover(): Promise<void> {
    let discovery: Discovery;
    try {
      discovery = await this.client.discover({ signal: this.#signal });
    } catch (error) {
      if (!this.#signal.aborted) this.#log.warn({ err: messageOf(error) }, 'cannot ask the server for its kinds');
      return;
    }
    if (!isDeepStrictEqual(discovery, this.snapshot.kinds.discovery)) this.snapshot.setDiscovery(discovery);
    if (this.snapshot.kinds === this.#watchedKinds) return;
    await this.#watchServedKinds();
    this.emit('reset');
    // A server that is starting shows its kinds little by little.
    this.#rediscoverSoon();
  }

  #tryConversions(): void {
    for (const watch of this.#watches.values()) {
      const crd = this.snapshot.entry(kindKey(builtin.crd), undefined, resourceName(watch.resource))?.object;
      if (stringAt(crd, 'spec.conversion.strategy') === 'Webhook') void watch.tryConversion();
    }
  }

  async #watchServedKinds(): Promise<void> {
    this.#watchedKinds = this.snapshot.kinds;
    const served = new Map(this.snapshot.kinds.stored.map((resource) => [kindKey(resource), resource]));
    for (const [kind, watch] of this.#watches) {
      const { version, plural, namespaced } = watch.resource;
      const now = served.get(kind);
      if (now?.version === version && now.plural === plural && now.namespaced === namespaced) continue;
      this.#watches.delete(kind);
      await watch.stop();
    }
    const context: WatchContext = {
      ...this.#watching,
      snapshot: this.snapshot,
      redact: this.reader.keep,
      onEvent: (event) => this.#onEvent(event),
      onHealth: (watch) => this.#onHealth(watch),
    };
    for (const [kind, resource] of served) {
      if (!this.#watches.has(kind)) this.#watches.set(kind, new KindWatch(resource, context));
    }
  }

  #onEvent(event: InformerEvent): void {
    const { kinds } = this.snapshot;
    const changesKinds = isKind(event.object, builtin.crd, builtin.apiService);
    if (changesKinds || kinds !== this.#watchedKinds) this.#rediscoverSoon();
    if (kinds.mirrors.has(groupKindOf(event.object))) return;
    const significance = significanceOf(event);
    if (significance !== 'noise') this.emit('change', event, significance);
  }

  #onHealth({ resource, failure }: KindWatch): void {
    // Either the kind is gone, or changes to CRDs may have been missed.
    const mayHaveChanged = failure ? failure.status === 404 : kindKey(resource) === kindKey(builtin.crd);
    if (mayHaveChanged || this.snapshot.kinds !== this.#watchedKinds) this.#rediscoverSoon();
    this.emit('reset');
  }

  #rediscoverSoon(): void {
    this.#interval = REDISCOVERY.soonest;
    this.#rediscovery.set(Date.now() + this.#interval);
  }
}
