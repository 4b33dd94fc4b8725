import type { KubeClient } from '../kube/api.ts';
import { untilAborted } from '../kube/pause.ts';
import { groupBy } from '../model/collections.ts';
import { PARENT_LABEL } from '../model/conventions.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { resourceName } from '../model/resource.ts';
import type { Backoff } from './backoff.ts';
import { Cache } from './cache.ts';
import type { Controller } from './controller.ts';
import type { InformerHealth } from './informer.ts';
import type { Kind } from './kind.ts';
import type { Logger } from './logger.ts';
import type { WatchPeriods } from './watch-periods.ts';

export interface CachesOptions {
  namespace?: string;
  backoff: Backoff;
  periods: WatchPeriods;
  log: Logger;
}

/** One cache for each kind that an operator uses, holding as little as its controllers need. */
export class Caches {
  readonly #caches = new Map<string, Cache>();
  readonly #allSynced = new AbortController();
  readonly #log: Logger;

  constructor(client: KubeClient, controllers: readonly Controller[], { log, ...watching }: CachesOptions) {
    this.#log = log;
    const needs = controllers.flatMap(({ kind, watches, shares, children }) => [
      ...[kind, ...watches].map((kind) => ({ kind, onlyChildren: false })),
      ...shares.map((kind) => ({ kind: { ...kind, metadataOnly: true }, onlyChildren: false })),
      ...children.map((kind) => ({ kind, onlyChildren: true })),
    ]);
    for (const [id, same] of groupBy(needs, ({ kind }) => idOf(kind))) {
      const kind = { ...same[0].kind, metadataOnly: same.every(({ kind }) => kind.metadataOnly) };
      const label = same.every(({ onlyChildren }) => onlyChildren) ? PARENT_LABEL : undefined;
      const onHealth = (health: InformerHealth): void => this.#observe(kind, health);
      this.#caches.set(id, new Cache(client, kind, { ...watching, label, onHealth }));
    }
  }

  get all(): Cache[] {
    return [...this.#caches.values()];
  }

  of(kind: Kind): Cache {
    const cache = this.#caches.get(idOf(kind));
    if (!cache) throw new UsageError(`no controller declares ${kind.kind} at ${kind.apiVersion}`);
    return cache;
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.all.map(({ informer }) => informer.run(signal)));
  }

  /** Resolves once every kind has been listed. Until then, an empty cache would pass for an empty cluster. */
  synced(): Promise<void> {
    return untilAborted(this.#allSynced.signal);
  }

  problems(): string[] {
    return this.all.flatMap(({ kind, informer: { health } }) => {
      if (health.state === 'synced') return [];
      return `${resourceName(kind)}: ${health.state === 'failing' ? messageOf(health.error) : 'not listed yet'}`;
    });
  }

  #observe(kind: Kind, health: InformerHealth): void {
    if (health.state === 'failing') {
      this.#log.error({ resource: resourceName(kind), err: messageOf(health.error) }, 'cannot watch');
    } else if (this.all.every(({ informer }) => informer.resourceVersion)) this.#allSynced.abort();
  }
}

function idOf({ apiVersion, kind }: Kind): string {
  return `${apiVersion} ${kind}`;
}
