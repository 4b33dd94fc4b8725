import { setImmediate as giveWay } from 'node:timers/promises';
import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { InformerEvent } from '../../controller/informer.ts';
import type { Logger } from '../../controller/logger.ts';
import { deletionRequestedAt } from '../../diagnose/case.ts';
import { scan } from '../../diagnose/diagnose.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { pendingSince } from '../../diagnose/helm/state.ts';
import { everything } from '../../graph/contents.ts';
import { isUnschedulable } from '../../graph/drain.ts';
import type { Graph } from '../../graph/graph.ts';
import { pause } from '../../kube/pause.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import type { Gap } from '../../model/report.ts';
import { Inspector } from '../../read/inspector.ts';
import type { Significance } from '../cache/changes.ts';
import type { ClusterCache } from '../cache/cluster-cache.ts';
import { NO_PROBES } from '../cache/watched-snapshot.ts';
import { WakeTimer } from '../wake-timer.ts';
import { Confirmation } from './confirmation.ts';
import { GracePeriod } from './grace-period.ts';

/** What a scan of the whole cluster would say now. */
export interface MonitorScan {
  /** Left out when those of the last scan still stand, or the API server is out of reach. */
  found?: { diagnoses: Diagnosis[]; graph: Graph };
  gaps: Gap[];
  /** Milliseconds that it took. */
  duration: number;
}

type ScanResult = Omit<MonitorScan, 'duration'>;

export interface MonitorOptions {
  catalogue: Catalogue;
  stuckAfter: number;
  /** Milliseconds that confirming one scan's findings may take. */
  readTimeout: number;
  log: Logger;
  onScan(scan: MonitorScan): void;
}

/** Changes come in bursts, and most orphans are collected in less time than this. */
const DEBOUNCE = 300;
/** The pause after a scan, which grows with its cost. */
const REST = { least: SECOND, most: 3 * SECOND, factor: 8 };
/** How long logs, Events and other reads are reused. It doubles while no new deletion gets stuck. */
const READS_LAST = { least: 15 * SECOND, most: 2 * MINUTE };
/** Beyond this many namespaces, one pass over the cluster is cheaper than one for each. */
const FEW = 20;
const GRACE = { least: 2 * SECOND, most: 10 * SECOND };

/**
 * Runs `scan` on the cache whenever the result may have changed. A namespace that was in order, and in which nothing
 * has changed since, is not judged again.
 */
export class Monitor {
  readonly #cache: ClusterCache;
  readonly #options: MonitorOptions;
  readonly #inspector: Inspector;
  readonly #grace: GracePeriod;
  readonly #confirmation: Confirmation;
  readonly #timer = new WakeTimer();

  // These hold namespaces, with the empty string for the cluster's own scope.
  #changed: Set<string> | 'all' = 'all';
  #troubled = new Set<string>();
  /** Where the stuck objects, their culprits and the evidence live. */
  #involved = new Set<string>();

  /** When time alone will next change the result. */
  #dueAt = Number.POSITIVE_INFINITY;
  #gaps: Gap[] = [];
  #stuck = new Set<string>();
  #reads = { since: 0, last: READS_LAST.least };

  constructor(cache: ClusterCache, options: MonitorOptions) {
    this.#cache = cache;
    this.#options = options;
    this.#inspector = new Inspector(cache.snapshot, options.catalogue, cache.reader);
    this.#grace = new GracePeriod(clamp(options.stuckAfter, GRACE));
    this.#confirmation = new Confirmation(cache.snapshot, cache.client, options.readTimeout);
    cache.on('change', (event, significance) => this.#onChange(event, significance));
    cache.on('reset', () => this.#review('all', DEBOUNCE));
  }

  async run(signal: AbortSignal): Promise<void> {
    await this.#cache.started();
    while (!signal.aborted) {
      const started = performance.now();
      try {
        await this.#assess();
      } catch (error) {
        if (signal.aborted) return;
        this.#options.log.error({ err: messageOf(error) }, 'a scan failed');
        this.#review('all', READS_LAST.least);
      }
      await pause(clamp((performance.now() - started) * REST.factor, REST), signal);
      await this.#timer.wait(signal);
    }
  }

  #onChange({ type, object }: InformerEvent, significance: Significance): void {
    const scope = scopeOf(object.metadata);
    if (significance === 'health' && !this.#involved.has(scope)) return;
    // What is cluster-scoped can own or contain objects anywhere, and a claim anywhere may wait for a released volume.
    const reachesAll = scope === '' && (type === 'delete' || stringAt(object, 'status.phase') === 'Released');
    this.#review(reachesAll ? 'all' : [scope], DEBOUNCE);
  }

  #review(scopes: string[] | 'all', delay: number): void {
    this.#mark(scopes);
    this.#timer.set(Date.now() + delay);
  }

  #mark(scopes: string[] | 'all'): void {
    if (scopes === 'all') this.#changed = 'all';
    else if (this.#changed !== 'all') for (const scope of scopes) this.#changed.add(scope);
  }

  async #assess(): Promise<void> {
    const now = Date.now();
    this.#cache.snapshot.advanceTo(now);
    const outcome = this.#cache.isCutOff
      ? await this.#inspector.ask(everything)
      : ((await this.#glance(now)) ?? (await this.#scan(now)));
    // A time that has passed is left to the end of the outage, which calls for a scan of its own.
    if (!this.#cache.isCutOff) this.#timer.set(this.#dueAt);
    this.#options.onScan({ ...outcome, duration: Date.now() - now });
  }

  /** The usual case: nothing is stuck, and the few namespaces that changed are still in order. Undefined otherwise. */
  async #glance(now: number): Promise<ScanResult | undefined> {
    const changed = this.#changed === 'all' ? [''] : [...this.#changed];
    const isLocal = changed.length <= FEW && changed.every((scope) => scope !== '' && !this.#troubled.has(scope));
    if (!isLocal || this.#stuck.size > 0 || now >= this.#dueAt) return undefined;
    this.#changed = new Set();
    const { stuckAfter } = this.#options;
    for (const namespace of changed) {
      const { result, graph } = await this.#inspector.ask((each) => scan(each, { namespace, stuckAfter }));
      if (result.length > 0) {
        this.#mark(changed);
        return undefined;
      }
      this.#dueAt = Math.min(this.#dueAt, this.#deletions(everything(graph, namespace).objects, now).nextAt);
      // The webhook has the same thread.
      await giveWay();
    }
    if (this.#cache.snapshot.answers().length > 0) this.#dueAt = Math.min(this.#dueAt, now + READS_LAST.most);
    return { gaps: this.#gaps };
  }

  async #scan(now: number): Promise<ScanResult> {
    const { snapshot } = this.#cache;
    const { stuckAfter } = this.#options;
    const objects = snapshot.allEntries().map(({ object }) => object);
    const deletions = this.#deletions(objects, now);
    this.#expireReads(deletions.stuck, now);
    const filter = this.#takeFilter();
    const { result, gaps, graph } = await this.#inspector.ask((each) => scan(each, { stuckAfter, filter }));
    const { lasting, nextAt } = this.#grace.sift(result, now);
    const confirmed = await this.#confirmation.sift(lasting);
    if (confirmed.hasDoubts) this.#review('all', clamp(stuckAfter, GRACE));
    this.#gaps = [...gaps.filter(({ reason }) => reason !== NO_PROBES.message), ...confirmed.gaps];
    this.#remember(result, this.#gaps);
    // Silence counts too: a Lease lapses, and progress stops, without any event.
    const isWaiting = result.length > 0 || objects.some(isUnschedulable) || snapshot.answers().length > 0;
    this.#dueAt = Math.min(nextAt, deletions.nextAt, isWaiting ? this.#reads.since + this.#reads.last : nextAt);
    return { found: { diagnoses: confirmed.diagnoses, graph }, gaps: this.#gaps };
  }

  /** The UIDs of the deletions that are past the threshold, and when the next one will be. */
  #deletions(objects: readonly KubeObject[], now: number): { stuck: Set<string>; nextAt: number } {
    const stuck = new Set<string>();
    let nextAt = Number.POSITIVE_INFINITY;
    // Any namespace can block a drain, so a cordoned Node is watched as closely as a stuck deletion.
    for (const node of objects.filter(isUnschedulable)) stuck.add(node.metadata.uid);
    for (const object of objects.filter(isTerminating)) {
      const threshold = deletionRequestedAt(object) + this.#options.stuckAfter;
      if (threshold <= now) stuck.add(object.metadata.uid);
      else nextAt = Math.min(nextAt, threshold);
    }
    // A Helm operation, too, becomes a finding by its silence alone.
    for (const object of objects) {
      const threshold = (pendingSince(object) ?? Number.NaN) + this.#options.stuckAfter;
      if (threshold > now) nextAt = Math.min(nextAt, threshold);
    }
    return { stuck, nextAt };
  }

  #expireReads(stuck: Set<string>, now: number): void {
    // Logs that were read before a deletion began say nothing about it.
    const hasNews = [...stuck].some((uid) => !this.#stuck.has(uid));
    const isNothingKept = this.#stuck.size === 0 && this.#cache.snapshot.answers().length === 0;
    this.#stuck = stuck;
    if (hasNews) this.#reads.last = READS_LAST.least;
    if (!isNothingKept && now < this.#reads.since + this.#reads.last) return;
    this.#cache.snapshot.expireReads();
    if (!isNothingKept) this.#changed = 'all';
    const last = hasNews || isNothingKept ? READS_LAST.least : clamp(this.#reads.last * 2, READS_LAST);
    this.#reads = { since: now, last };
  }

  #takeFilter(): ((object: KubeObject) => boolean) | undefined {
    const changed = this.#changed;
    this.#changed = new Set();
    if (changed === 'all') return undefined;
    const scopes = new Set([...changed, ...this.#troubled]);
    return (object) => isTerminating(object) || isUnschedulable(object) || scopes.has(scopeOf(object.metadata));
  }

  #remember(diagnoses: readonly Diagnosis[], gaps: readonly Gap[]): void {
    this.#troubled = new Set(
      [...diagnoses.flatMap(({ objects }) => objects.map(({ metadata }) => metadata)), ...gaps].map(scopeOf),
    );
    const concerned = diagnoses
      .filter(({ objects, chain }) => isTerminating(chain[0] ?? objects[0]) || isUnschedulable(objects[0]))
      .flatMap(({ objects, chain, culprit, evidence }) => [
        ...[...objects, ...chain].map(({ metadata }) => metadata),
        ...[culprit, ...evidence.map(({ object }) => object)].filter((ref) => ref !== undefined),
      ]);
    this.#involved = new Set(concerned.map(scopeOf));
  }
}

function scopeOf({ namespace = '' }: { namespace?: string }): string {
  return namespace;
}

function clamp(value: number, { least, most }: { least: number; most: number }): number {
  return Math.min(most, Math.max(least, value));
}
