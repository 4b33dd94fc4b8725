import type { Readable } from 'node:stream';
import type { Catalogue } from '../catalogue/catalogue.ts';
import { matchesName } from '../catalogue/lookup.ts';
import { EventRecorder } from '../controller/events.ts';
import { startHealthServer } from '../controller/health-server.ts';
import { LeaseLostError, whileLeading } from '../controller/lease.ts';
import { createLogger, type Logger, type LoggerOptions } from '../controller/logger.ts';
import { DEFAULT_PERIODS, type WatchPeriods } from '../controller/watch-periods.ts';
import { loadCatalogue } from '../input/rules.ts';
import type { ConnectOptions, KubeClient } from '../kube/api.ts';
import { connect } from '../kube/connect.ts';
import { untilAborted } from '../kube/pause.ts';
import { GUARD_COMPONENT } from '../model/conventions.ts';
import { ClusterCache } from './cache/cluster-cache.ts';
import { DeletionRecorder } from './deletions.ts';
import { GuardMetrics } from './metrics.ts';
import { Monitor, type MonitorScan } from './monitor/monitor.ts';
import { Reporter } from './monitor/reporter.ts';
import { mountedCertificate } from './tls/mounted.ts';
import { SelfIssuedCertificate } from './tls/self-issued.ts';
import type { CertificateSource } from './tls/source.ts';
import { UNCHECKED } from './webhook/review.ts';
import { WebhookServer } from './webhook/server.ts';
import { WebhookToken } from './webhook/token.ts';
import { Validator } from './webhook/validator.ts';

export interface GuardOptions extends LoggerOptions {
  /** Its namespace is the guard's own, for the Lease and the Secret. The whole cluster is watched. */
  connection: ConnectOptions;
  /** Files that extend the catalogue. */
  rules?: string[];
  /** What `-` in place of a file stands for. */
  stdin?: Readable;
  stuckAfter: number;
  /** Left out: every interface. */
  host?: string;
  metricsPort: number;
  /** How many namespaces may have series of their own. Left out: none. */
  metricsNamespaces?: number;
  events: boolean;
  /** Whether an Event may quote a controller's log. */
  eventsQuoteLogs?: boolean;
  /** Patterns of the API groups that it is not meant to see. */
  ignoredGroups?: readonly string[];
  /** Left out: this replica takes itself for the only one. */
  lease?: string;
  webhook?: WebhookSettings;
  watchPeriods?: WatchPeriods;
  signal: AbortSignal;
}

export interface WebhookSettings {
  port: number;
  mode: 'warn' | 'deny';
  exemptUsers: readonly string[];
  /** The name of its ValidatingWebhookConfiguration. */
  configuration: string;
  certificate: { directory: string } | { secret: string; lifetime: number };
}

type Undo = () => Promise<void>;

/** Apart, so that none queues behind another. */
interface Clients {
  /** With their lists, which may take long. */
  watches: KubeClient;
  /** A scan waits for these, so one that hangs is soon given up. */
  reads: KubeClient;
  /** The Lease, the certificate and the webhook's reads. */
  urgent: KubeClient;
}

/** Runs the guard until the signal aborts. It rejects only if it cannot start. */
export async function runGuard(options: GuardOptions): Promise<void> {
  const catalogue = await loadCatalogue(options.rules ?? [], options.stdin);
  const undo: Undo[] = [];
  try {
    const open = async (limit?: number): Promise<KubeClient> => {
      const { requestTimeout = limit } = options.connection;
      const client = await connect({
        ...options.connection,
        connections: 8,
        requestTimeout,
        userAgent: GUARD_COMPONENT,
      });
      undo.push(() => client.close());
      return client;
    };
    const { watchPeriods = DEFAULT_PERIODS } = options;
    const { slack } = watchPeriods;
    const clients = { watches: await open(), reads: await open(slack), urgent: await open(slack) };
    await serve({ ...options, watchPeriods }, catalogue, clients, undo);
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

async function serve(
  options: GuardOptions & { watchPeriods: WatchPeriods },
  catalogue: Catalogue,
  clients: Clients,
  undo: Undo[],
): Promise<void> {
  const { stuckAfter, host, lease, webhook, signal, eventsQuoteLogs = false, ignoredGroups = [] } = options;
  const { watchPeriods: periods } = options;
  const { watches, reads, urgent } = clients;
  const log = createLogger(GUARD_COMPONENT, options);
  const certificate = webhook && (await certificateSource(webhook, urgent, signal));
  const cache = new ClusterCache(await watches.discover({ signal }), { clients, periods, catalogue, log, signal });

  let isLeader = lease === undefined;
  let latest: MonitorScan | undefined;
  const reporter = new Reporter(log, new EventRecorder(reads, GUARD_COMPONENT, log), eventsQuoteLogs);
  const unseenGroups = (): string[] =>
    cache.forbiddenGroups.filter((group) => !ignoredGroups.some((pattern) => matchesName(pattern, group)));
  const recordEvents = (): void => {
    if (options.events && isLeader && latest?.found) reporter.recordEvents(latest.found.graph, latest.found.diagnoses);
  };
  const onScan = (scan: MonitorScan): void => {
    if (!latest) log.info(cache.size, 'watching');
    latest = scan;
    validator?.prepare();
    metrics.scanned(scan);
    reporter.logGaps(scan.gaps);
    reporter.logUnseenGroups(unseenGroups());
    if (scan.found) reporter.logFindings(scan.found.graph, scan.found.diagnoses);
    recordEvents();
  };
  const onLeadership = (leads: boolean): void => {
    isLeader = leads;
    recordEvents();
  };

  const validator = webhook && new Validator(cache, urgent, { ...webhook, catalogue, log });
  const deletions = new DeletionRecorder(cache.snapshot, options.events ? reads : undefined, log);
  if (webhook) cache.on('change', (event) => deletions.saw(event));
  const token = webhook && new WebhookToken(urgent, webhook.configuration, log);
  const server =
    validator &&
    token &&
    new WebhookServer({
      log,
      admits: (path) => token.admits(path),
      rule: (deletion, deadline) =>
        deletions.noting(deletion, () => (latest ? validator.rule(deletion, deadline) : UNCHECKED)),
      onDecision: (decision, duration) => metrics.admitted(decision, duration),
    });
  const metrics: GuardMetrics = new GuardMetrics({
    watched: () => cache.size,
    staleness: () => cache.staleness,
    unseenGroups,
    isLeader: () => isLeader,
    certificateExpiry: () => server?.expiry,
    mostNamespaces: options.metricsNamespaces,
  });
  const problems = (): string[] => [
    ...(latest ? [] : ['the first scan has not finished']),
    ...(server && server.expiry === undefined ? ['the webhook has no certificate'] : []),
    ...(server?.expiry !== undefined && server.expiry <= Date.now() ? ["the webhook's certificate has expired"] : []),
    ...(token && !token.isKnown ? ['the webhook has no token'] : []),
    ...cache.problems(),
  ];
  const health = await startHealthServer({ port: options.metricsPort, host, registry: metrics.registry, problems });
  undo.push(health.close);
  const admission = webhook && (await server?.listen(webhook.port, host));
  if (admission) undo.push(admission.close);
  log.info({ server: reads.destination.server, metricsPort: health.port, webhookPort: admission?.port }, 'listening');

  await Promise.all([
    cache.run(),
    new Monitor(cache, { catalogue, stuckAfter, readTimeout: periods.slack, log, onScan }).run(signal),
    certificate && server?.keepCertificate(certificate, signal),
    token?.run(signal),
    webhook && deletions.run(signal),
    lease !== undefined && campaign(urgent, lease, onLeadership, log, signal),
  ]);
}

async function certificateSource(
  { certificate, configuration }: WebhookSettings,
  client: KubeClient,
  signal: AbortSignal,
): Promise<CertificateSource> {
  if ('secret' in certificate) {
    const secret = { namespace: client.destination.namespace, name: certificate.secret };
    return new SelfIssuedCertificate(client, { ...certificate, configuration, secret });
  }
  const source = mountedCertificate(certificate.directory);
  // A mistyped folder will not fix itself.
  await source.current(signal);
  return source;
}

/** Every replica watches, scans and admits. Only Events need a leader, so losing the Lease ends nothing else. */
async function campaign(
  client: KubeClient,
  name: string,
  onLeadership: (leads: boolean) => void,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const lead = async (lost: AbortSignal): Promise<void> => {
    onLeadership(true);
    await untilAborted(AbortSignal.any([lost, signal]));
    onLeadership(false);
  };
  while (!signal.aborted) {
    try {
      await whileLeading(client, { namespace: client.destination.namespace, name, log, signal }, lead);
    } catch (error) {
      if (!(error instanceof LeaseLostError)) throw error;
      log.warn(error.message);
    }
  }
}
