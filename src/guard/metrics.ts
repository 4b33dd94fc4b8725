import { Counter, Histogram, Registry } from 'prom-client';
import { defineGauge, type Sample, type Series } from '../controller/metrics.ts';
import { deletionRequestedAt } from '../diagnose/case.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { CAUSES, type Cause, isProblem, traitsOf } from '../model/causes.ts';
import { compareText, groupBy, uniqueBy } from '../model/collections.ts';
import { SECOND } from '../model/duration.ts';
import { isTerminating } from '../model/object.ts';
import type { Gap } from '../model/report.ts';
import type { MonitorScan } from './monitor/monitor.ts';

const DECISIONS = ['allowed', 'warned', 'denied', 'overridden', 'unchecked', 'malformed', 'unauthenticated'] as const;

export type AdmissionDecision = (typeof DECISIONS)[number];

/** The causes that a scan can give. The rest are refusals of commands. */
const SCAN_CAUSES = (Object.keys(CAUSES) as Cause[]).filter(
  (cause) => !['refusal', 'answer'].includes(traitsOf(cause).class),
);
const CONFIDENCES = ['certain', 'likely', 'possible'];

/** Each is asked at every scrape. */
interface Readings {
  watched(): { kinds: number; objects: number };
  staleness(): number;
  unseenGroups(): string[];
  isLeader(): boolean;
  certificateExpiry(): number | undefined;
  mostNamespaces?: number;
}

/** No label takes its values from the cluster but `namespace`, which has a limit. So the number of series is bounded. */
export class GuardMetrics {
  readonly registry = new Registry();
  readonly #scans: Histogram;
  readonly #admissions: Counter<'decision'>;
  readonly #admissionTime: Histogram;
  // Until the first scan these give no series, because zero would be an all-clear.
  #diagnoses: Diagnosis[] | undefined;
  #gaps: Gap[] | undefined;

  constructor(readings: Readings) {
    const registers = [this.registry];
    this.#scans = new Histogram({
      name: 'unmoor_scan_duration_seconds',
      help: 'How long scans take, with their extra reads.',
      buckets: [0.01, 0.05, 0.25, 1, 5, 30],
      registers,
    });
    this.#admissions = new Counter({
      name: 'unmoor_admissions_total',
      help: 'Requests to the webhook, by decision.',
      labelNames: ['decision'],
      registers,
    });
    for (const decision of DECISIONS) this.#admissions.inc({ decision }, 0);
    this.#admissionTime = new Histogram({
      name: 'unmoor_admission_duration_seconds',
      help: 'How long the webhook takes to answer.',
      buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2],
      registers,
    });
    this.#defineFindings(readings);
    this.#defineState(readings);
    this.#defineProcess();
  }

  scanned({ found, gaps, duration }: MonitorScan): void {
    this.#diagnoses = found?.diagnoses ?? this.#diagnoses;
    this.#gaps = uniqueBy(gaps, ({ resource }) => resource);
    this.#scans.observe(duration / SECOND);
  }

  admitted(decision: AdmissionDecision, duration: number): void {
    this.#admissions.inc({ decision });
    this.#admissionTime.observe(duration / SECOND);
  }

  #defineFindings({ mostNamespaces }: Readings): void {
    const ofScan = (name: string, help: string, read: (all: Diagnosis[]) => Series, ...labels: string[]): void =>
      this.#gauge(name, help, () => this.#diagnoses && read(this.#diagnoses), labels);
    ofScan('unmoor_findings', 'Root causes: one for each cause and culprit.', countFindings, 'cause', 'confidence');
    ofScan('unmoor_finding_objects', 'Objects that those findings are about.', countByCause, 'cause');
    if (mostNamespaces) {
      const help = 'Objects that problems are about, in the namespaces that have the most.';
      const count = (all: Diagnosis[]): Series => countByNamespace(all, mostNamespaces);
      ofScan('unmoor_namespace_finding_objects', help, count, 'namespace', 'cause');
    }
    ofScan(
      'unmoor_oldest_stuck_deletion_age_seconds',
      'Time since the oldest stuck deletion was asked for; 0 when there is none.',
      (all) => oldestAge(all, Date.now()) / SECOND,
    );
    ofScan(
      'unmoor_collector_backlog_objects',
      'Objects whose owners are gone, and that the garbage collector has yet to reach.',
      (all) => countObjects(all, 'orphan') + countObjects(all, 'stale-owner'),
    );
  }

  #defineState({ watched, staleness, unseenGroups, isLeader, certificateExpiry }: Readings): void {
    const gaps = (): Series => this.#gaps && countGaps(this.#gaps);
    this.#gauge('unmoor_gaps', 'Resources that the guard cannot read.', gaps, ['reason']);
    const unseen = (): Series => this.#gaps && unseenGroups().length;
    this.#gauge('unmoor_unseen_api_groups', 'API groups that the guard should watch, and has no right to.', unseen);
    this.#gauge('unmoor_watched_kinds', 'Kinds whose watch is current.', () => watched().kinds);
    this.#gauge('unmoor_watched_objects', 'Objects of those kinds.', () => watched().objects);
    const sinceHeard = 'Time since the API server was heard on the watch that has been silent longest.';
    this.#gauge('unmoor_watch_staleness_seconds', sinceHeard, () => staleness() / SECOND);
    this.#gauge('unmoor_leader', '1 on the replica that writes Events.', () => Number(isLeader()));
    this.#gauge(
      'unmoor_webhook_certificate_expiry_timestamp_seconds',
      "When the webhook's certificate expires.",
      () => {
        const expiry = certificateExpiry();
        return expiry && expiry / SECOND;
      },
    );
  }

  /** The library's default set samples the event loop a hundred times a second, which an idle guard should not pay for. */
  #defineProcess(): void {
    this.#gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
    const collect = (): void => {
      const { user, system } = process.cpuUsage();
      cpu.reset();
      cpu.inc((user + system) / 1e6);
    };
    const help = 'User and system CPU time.';
    const cpu = new Counter({ name: 'process_cpu_seconds_total', help, registers: [this.registry], collect });
  }

  #gauge(name: string, help: string, read: () => Series, labelNames?: string[]): void {
    defineGauge(this.registry, name, help, read, labelNames);
  }
}

function countGaps(gaps: readonly Gap[]): Sample[] {
  const forbidden = gaps.filter(({ type }) => type === 'forbidden').length;
  return [
    [{ reason: 'forbidden' }, forbidden],
    [{ reason: 'failing' }, gaps.length - forbidden],
  ];
}

function countFindings(diagnoses: readonly Diagnosis[]): Sample[] {
  return SCAN_CAUSES.flatMap((cause) =>
    CONFIDENCES.map((confidence): Sample => {
      const found = diagnoses.filter((each) => each.cause === cause && each.confidence === confidence);
      return [{ cause, confidence }, found.length];
    }),
  );
}

function countByCause(diagnoses: readonly Diagnosis[]): Sample[] {
  return SCAN_CAUSES.map((cause) => [{ cause }, countObjects(diagnoses, cause)]);
}

/** No namespace can have the name `_other`. It takes in the cluster's own objects too. */
export function countByNamespace(diagnoses: readonly Diagnosis[], most: number): Sample[] {
  const found = diagnoses.filter(isProblem).flatMap(({ cause, objects }) =>
    objects.map((object) => {
      const { name, namespace } = object.metadata;
      return { cause, object, namespace: isKind(object, builtin.namespace) ? name : namespace };
    }),
  );
  const ranked = [...groupBy(found, ({ namespace }) => namespace ?? '')]
    .filter(([name]) => name)
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || compareText(a, b));
  const named = new Set(ranked.slice(0, most).map(([name]) => name));
  const labelled = found.map(({ namespace = '', ...rest }) => ({
    ...rest,
    namespace: named.has(namespace) ? namespace : '_other',
  }));
  return [...groupBy(labelled, ({ namespace, cause }) => `${namespace} ${cause}`).values()].map((group) => {
    const [{ namespace, cause }] = group;
    return [{ namespace, cause }, new Set(group.map(({ object }) => object)).size];
  });
}

function countObjects(diagnoses: readonly Diagnosis[], cause: string): number {
  return new Set(diagnoses.flatMap((diagnosis) => (diagnosis.cause === cause ? diagnosis.objects : []))).size;
}

function oldestAge(diagnoses: readonly Diagnosis[], now: number): number {
  return diagnoses
    .filter(isProblem)
    .flatMap(({ chain, objects }) => [...chain, ...objects].filter(isTerminating))
    .reduce((oldest, object) => Math.max(oldest, now - deletionRequestedAt(object)), 0);
}
