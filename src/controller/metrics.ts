import { Counter, Gauge, Histogram, Registry } from 'prom-client';

export interface Metrics {
  registry: Registry;
  passes: Counter<'kind' | 'result'>;
  duration: Histogram<'kind'>;
  requests: Counter<'method' | 'code'>;
  leader: Gauge;
}

/** Each is asked at every scrape, and gives a number for each kind. */
interface Readings {
  queued(): [string, number][];
  cached(): [string, number][];
  staleness(): [string, number][];
}

export function createMetrics(readings: Readings): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const byKind = (read: Readings['queued']) => (): Sample[] => read().map(([kind, value]) => [{ kind }, value]);
  defineGauge(registry, 'unmoor_queue_depth', 'Objects that wait for a worker.', byKind(readings.queued), ['kind']);
  defineGauge(registry, 'unmoor_cached_objects', 'Objects in the cache.', byKind(readings.cached), ['kind']);
  const sinceHeard = 'Time since the API server last showed that the cache is current.';
  defineGauge(registry, 'unmoor_watch_staleness_seconds', sinceHeard, byKind(readings.staleness), ['kind']);
  return {
    registry,
    passes: new Counter({
      name: 'unmoor_reconcile_total',
      help: 'Passes, by result: done, waiting, refused, failing or stale.',
      labelNames: ['kind', 'result'],
      registers,
    }),
    duration: new Histogram({
      name: 'unmoor_reconcile_duration_seconds',
      help: 'How long passes take.',
      labelNames: ['kind'],
      buckets: [0.001, 0.01, 0.05, 0.25, 1, 5, 30, 120],
      registers,
    }),
    requests: new Counter({
      name: 'unmoor_api_requests_total',
      help: "Answers from the API server, without the Lease's.",
      labelNames: ['method', 'code'],
      registers,
    }),
    leader: new Gauge({ name: 'unmoor_leader', help: '1 while this replica does the work.', registers }),
  };
}

export type Sample = [labels: Record<string, string>, value: number];

/** Undefined gives no series, which is not the same as zero. */
export type Series = number | Sample[] | undefined;

/** A gauge that is read at every scrape. */
export function defineGauge(
  registry: Registry,
  name: string,
  help: string,
  read: () => Series,
  labelNames: string[] = [],
): void {
  const collect = (): void => {
    // `reset` would leave a zero in a gauge without labels.
    gauge.remove({});
    const reading = read() ?? [];
    if (typeof reading === 'number') gauge.set(reading);
    else for (const [labels, value] of reading) gauge.set(labels, value);
  };
  const gauge = new Gauge({ name, help, labelNames, registers: [registry], collect });
}
