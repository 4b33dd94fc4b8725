import { collectDefaultMetrics } from 'prom-client';
import type { ConnectOptions, KubeClient } from '../kube/api.ts';
import { connect } from '../kube/connect.ts';
import { groupBy } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import { UsageError } from '../model/errors.ts';
import { groupKindOf } from '../model/ref.ts';
import { type Backoff, DEFAULT_BACKOFF } from './backoff.ts';
import { Caches } from './caches.ts';
import { checkWhenAsked } from './checked-signal.ts';
import type { Controller } from './controller.ts';
import { EventRecorder } from './events.ts';
import { startHealthServer } from './health-server.ts';
import { whileLeading } from './lease.ts';
import { SharedObjects } from './lifecycle/shared-objects.ts';
import { createLogger, type Logger, type LoggerOptions } from './logger.ts';
import { Loop } from './loop.ts';
import { createMetrics } from './metrics.ts';
import { runUntilShutdown, StillRunningError, TIME_TO_HALT } from './shutdown.ts';
import { DEFAULT_PERIODS, type WatchPeriods } from './watch-periods.ts';

export interface OperatorOptions {
  /** Names its Lease and its field manager, and is stored on what it manages: it must not change between releases. */
  name: string;
  controllers: Controller[];
}

export interface Operator {
  readonly name: string;
  /**
   * Resolves after `signal` has aborted and work has stopped. Rejects with `LeaseLostError` if the Lease is lost, and
   * with the code `still-running` if a pass ignores its signal. End the process then.
   */
  run(options?: RunOptions): Promise<void>;
}

export interface RunOptions extends LoggerOptions {
  /** A path, or a `KubeConfig` of `@kubernetes/client-node`. Default: found as kubectl finds it, in a Pod too. */
  kubeconfig?: string | { exportConfig(): string };
  context?: string;
  /** Limits the operator to one namespace. Default: all of them. */
  namespace?: string;
  signal?: AbortSignal;
  /** `false` runs without an election, which is safe only while there is one replica. */
  lease?: false | { namespace?: string; duration?: number };
  /** Serves `/healthz`, `/readyz` and `/metrics`. Default: no server. */
  metrics?: { port: number; host?: string };
  backoff?: Partial<Backoff>;
  /** How soon a dead watch is noticed. */
  watchPeriods?: WatchPeriods;
  /** Milliseconds after which a request of a pass is given up, and its connection taken for dead. Default: 40 s. */
  requestTimeout?: number;
  /** Milliseconds that passes get to finish after `signal`, or after their timeout. Default: 20 s. */
  shutdownGrace?: number;
}

/** The API server gives up on a write after 34 s, slow webhooks included, and its error says more than ours. */
const REQUEST_TIMEOUT = 40 * SECOND;

export function defineOperator({ name, controllers }: OperatorOptions): Operator {
  if (!/^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$/.test(name)) {
    throw new UsageError(`expected an operator name of up to 50 lower-case letters, digits and hyphens, got "${name}"`);
  }
  if (controllers.length === 0) throw new UsageError(`${name} has no controllers`);
  for (const [kind, same] of groupBy(controllers, ({ kind }) => groupKindOf(kind))) {
    if (same.length > 1)
      throw new UsageError(`${name} has two controllers of ${kind}; they would prune each other's work`);
  }
  return { name, run: (options = {}) => run({ name, controllers }, options) };
}

async function run({ name, controllers }: OperatorOptions, options: RunOptions): Promise<void> {
  const { namespace, lease = {}, signal = new AbortController().signal, shutdownGrace: grace = 20 * SECOND } = options;
  const log = createLogger(name, options);
  const halt = new AbortController();
  const backoff = { ...DEFAULT_BACKOFF, ...options.backoff };
  const metrics = createMetrics({
    queued: () => loops.map(({ kind, queue }) => [kind, queue.depth]),
    cached: () => caches.all.map(({ kind, informer }) => [groupKindOf(kind), informer.size]),
    staleness: () =>
      leading ? caches.all.map(({ kind, informer }) => [groupKindOf(kind), informer.staleness / SECOND]) : [],
  });
  const connection = connectionOf(name, options, log);
  const client = await connect({
    ...connection,
    requestTimeout: options.requestTimeout ?? REQUEST_TIMEOUT,
    signal: halt.signal,
    onResponse: ({ method, status }) => metrics.requests.inc({ method, code: status }),
  });
  const caches = new Caches(client, controllers, {
    namespace,
    backoff,
    periods: options.watchPeriods ?? DEFAULT_PERIODS,
    log,
  });
  const base = { name, controllers, namespace, backoff, halt: halt.signal, client, caches, metrics, log };
  const shared = new SharedObjects(base);
  const runtime = {
    ...base,
    shared,
    events: new EventRecorder(client, name, log),
    timeToUnwind: Math.max(grace, TIME_TO_HALT),
    giveUp: () => halt.abort(new StillRunningError()),
  };
  const loops = controllers.map((controller) => new Loop(runtime, controller));
  let leading = false;

  // Caches are filled only now, so that they hold all that the previous leader wrote.
  const lead = async (lost?: AbortSignal): Promise<void> => {
    lost?.addEventListener('abort', () => halt.abort(lost.reason));
    // Every request and every pass asks `halt` before it acts, and so the Lease's clock.
    checkWhenAsked(halt.signal, () => lost?.aborted);
    leading = true;
    metrics.leader.set(1);
    await runUntilShutdown(caches, [...loops, shared.queue], { signal, halt, log, grace });
  };

  const opened: Pick<KubeClient, 'close'>[] = [client];
  try {
    if (options.metrics) {
      collectDefaultMetrics({ register: metrics.registry });
      // A replica that waits for the Lease is ready, or a rolling update would never remove the leader.
      const problems = (): string[] => (leading ? caches.problems() : []);
      const server = await startHealthServer({ ...options.metrics, registry: metrics.registry, problems });
      opened.push(server);
      log.info({ port: server.port }, 'serving metrics');
    }
    if (!lease) return await lead();
    const elector = await connect(connection);
    opened.push(elector);
    const home = lease.namespace ?? elector.destination.namespace;
    await whileLeading(elector, { name, namespace: home, duration: lease.duration, log, signal }, lead);
  } finally {
    await Promise.all(opened.map((resource) => resource.close()));
  }
}

function connectionOf(name: string, { kubeconfig, context, namespace }: RunOptions, log: Logger): ConnectOptions {
  const warned = new Set<string>();
  return {
    ...(typeof kubeconfig === 'object' ? { kubeconfigText: kubeconfig.exportConfig() } : { kubeconfig }),
    context,
    namespace,
    userAgent: name,
    onWarning: (warning) => {
      if (warned.has(warning)) return;
      if (warned.size >= 1000) warned.clear();
      warned.add(warning);
      log.warn({ warning }, 'the API server warns');
    },
  };
}
