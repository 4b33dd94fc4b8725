import { DEFAULT_STUCK_AFTER } from '../../diagnose/case.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { leftoversNear, refusedInLogs } from '../../diagnose/helm/leftovers.ts';
import { diagnoseRelease, markedAs, type ReleaseDiagnosis } from '../../diagnose/helm/release.ts';
import type { ReleaseState } from '../../diagnose/helm/state.ts';
import { isAboutRecord, isYoung } from '../../diagnose/helm/stuck.ts';
import type { Graph } from '../../graph/graph.ts';
import { decodeRecord, encodeRevision } from '../../input/helm-record.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { formatDuration } from '../../model/duration.ts';
import { UnmoorError, UsageError } from '../../model/errors.ts';
import { isImportable, type ReleaseName, recordLabelsOf } from '../../model/helm.ts';
import type { LogRecord } from '../../model/log.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, type Ref } from '../../model/ref.ts';
import { stepsOf } from '../../model/step.ts';
import { asFailed, planAdoption, planUnsticking, type ReleaseRepair } from '../../plan/helm/repair.ts';
import type { Inspection, Inspector } from '../../read/inspector.ts';
import type { Proposal, Remarks } from '../agreement.ts';
import type { Change, Conclusion } from '../change.ts';
import { findingsOf } from '../findings.ts';
import { noSuchRelease, refToRelease, releaseCalled } from '../helm-release.ts';
import { markPlanned } from './findings.ts';
import { type FixTargets, namedTargets } from './targets.ts';

export interface HelmFixChoices {
  /** The name of a Helm release whose records are in `namespace`, in place of a target. */
  helmRelease?: string;
  /** Give that release the targets or, if there are none, the leftovers that `why` lists for it. */
  adopt?: boolean;
}

interface Request extends HelmFixChoices, FixTargets {
  force?: boolean;
  finalizers?: string[];
  keep?: boolean;
}

interface Job extends Request {
  release: ReleaseName;
  named: Ref[];
  stuckAfter: number;
  logs: LogRecord[];
}

export function checkHelmChoices({ helmRelease, adopt, target = [], ...others }: Request): void {
  if (helmRelease === undefined) {
    if (adopt) throw new UsageError('--adopt goes with --helm-release');
    return;
  }
  if (target.length > 0 && !adopt) throw new UsageError('with --helm-release, name objects only to --adopt them');
  if (others.keep || others.finalizers?.length || others.selector !== undefined || others.all || others.allNamespaces)
    throw new UsageError('--helm-release does not go with --keep, --finalizer, -l, --all or -A');
}

/** Ends a dead operation, clears its hooks out of the way, and adopts on request. */
export async function fixHelmRelease(
  change: Change,
  request: Request,
  inspector: Inspector,
): Promise<Conclusion | undefined> {
  const { helmRelease = '', target = [], stuckAfter = DEFAULT_STUCK_AFTER } = request;
  const namespace = request.namespace || change.client.destination.namespace;
  const { kinds, suppliedLogs: logs } = inspector.snapshot;
  const named = target.length > 0 ? namedTargets(kinds, target, namespace) : [];
  const release = releaseCalled(inspector, helmRelease, namespace);
  const job = { ...request, release, named: named.map(({ ref }) => ref), stuckAfter, logs };

  const agreed = await change.agree(() => propose(change, job));
  if (!agreed) return undefined;
  const { plan, warnings = [] } = agreed;
  const { finished, results } = await change.run(plan);
  if (change.stopped) return { finished: false, target: agreed.target };
  const hasWritten = results.some(({ outcome }) => outcome.status === 'done' || outcome.status === 'unchanged');
  const after = results.length > 0 ? await remarksOn(await look(change, job), job) : agreed;
  return {
    finished: finished && !plan.spared?.length,
    verified: after.gaps?.length === 0 || hasWritten,
    target: after.target,
    findings: after.findings,
    gaps: after.gaps,
    warnings: hasWritten ? warnings : after.warnings,
  };
}

async function look(change: Change, { release, stuckAfter, logs }: Job): Promise<Inspection<ReleaseDiagnosis>> {
  const inspector = await change.inspect();
  inspector.snapshot.suppliedLogs = logs;
  return inspector.ask((graph) => diagnoseRelease(graph, release, stuckAfter));
}

async function propose(change: Change, job: Job): Promise<Proposal> {
  const seen = await look(change, job);
  const { inspector, result } = seen;
  if (result.isNowhere && job.named.length === 0) throw await noSuchRelease(inspector, job.release);
  const state = result.state && !isYoung(result.state, job.stuckAfter) ? result.state : undefined;
  const failed = state?.operation && (await contentAsFailed(change, state));
  if (state?.operation && !failed)
    throw new UnmoorError(
      'helm',
      `${describeObject(state.record)} has gone, or is not a readable Helm release record; nothing was changed`,
    );
  const { result: parts, gaps } = await inspector.ask((graph): ReleaseRepair[] => [
    ...(state ? [planUnsticking(graph, state, failed, job.force)] : []),
    ...(job.adopt ? [adoption(graph, job, result.record)] : []),
  ]);
  const plan = { waves: parts.flatMap(({ waves }) => waves), spared: parts.flatMap(({ spared }) => spared) };
  const remarks = await remarksOn(seen, job);
  const steps = stepsOf(plan);
  const touched = new Set(steps.map(({ object }) => object.metadata.uid));
  const isSolved = (it: Diagnosis): boolean =>
    isAboutRecord(it)
      ? state !== undefined && parts[0]?.spared.length === 0
      : it.cause === 'release-stuck' && it.objects.every(({ metadata }) => touched.has(metadata.uid));
  const unsolved = result.diagnoses.filter((it) => !isSolved(it));
  return {
    ...remarks,
    findings: steps.length > 0 ? markPlanned(remarks.findings ?? [], unsolved) : remarks.findings,
    plan,
    inspector,
    gaps: [...seen.gaps, ...gaps],
    warnings: steps.length > 0 ? parts.flatMap(({ warnings }) => warnings) : remarks.warnings,
    // A write by Helm while the question was open is a new state of affairs.
    details: steps.flatMap(({ action, object }) =>
      action === 'patch' ? `${object.metadata.uid} ${object.metadata.resourceVersion}` : [],
    ),
  };
}

async function remarksOn({ result, inspector, gaps }: Inspection<ReleaseDiagnosis>, job: Job): Promise<Remarks> {
  const { record, state, diagnoses, notes } = result;
  // What Helm would take over under this very name is in nobody's way here.
  // Nor is a leftover that the chart might want, once the user has said which objects it does want.
  const isInTheWay = ({ cause, confidence, objects: [first] }: Diagnosis): boolean =>
    cause !== 'release-stuck' ||
    first === record ||
    !(isImportable(first, job.release) || (job.named.length > 0 && confidence === 'possible'));
  const tooSoon = `Left alone, since Helm was at work less than ${formatDuration(job.stuckAfter)} ago. If it has stopped, pass --stuck-after 0s.`;
  return {
    target: refToRelease(job.release),
    findings: await findingsOf(inspector, diagnoses.filter(isInTheWay)),
    gaps,
    warnings: state && isYoung(state, job.stuckAfter) ? [tooSoon] : notes,
  };
}

/** If this is no longer the state that was diagnosed, the step's precondition fails. */
export async function contentAsFailed(
  { client, signal }: Change,
  { record }: ReleaseState,
): Promise<string | undefined> {
  const resource = isKind(record, builtin.secret) ? builtin.secret : builtin.configMap;
  const whole = await client.get(resource, record.metadata, { signal });
  const decoded = whole && decodeRecord(whole);
  return decoded && encodeRevision(record, asFailed(decoded.revision));
}

function adoption(graph: Graph, { release, named }: Job, record: KubeObject | undefined): ReleaseRepair {
  const marks = markedAs(graph, release, record);
  const chosen = named.flatMap((ref) => {
    const found = graph.find(ref);
    if (found.state === 'absent') throw new UnmoorError('not-found', `${describeRef(ref)} does not exist`);
    if (found.state === 'unknown' && graph.failures.size > 0)
      throw new UnmoorError('unreadable', `cannot read ${describeRef(ref)}`);
    return found.state === 'present' ? [found.object] : [];
  });
  const refused = refusedInLogs(graph, marks);
  const isTold = named.length > 0 || graph.snapshot.suppliedLogs.length > 0;
  const objects = isTold ? [...chosen, ...refused] : leftoversNear(graph, marks).flatMap((it) => it.objects);
  return planAdoption(graph, marks, record ? recordLabelsOf(record).revision : 0, [...new Set(objects)]);
}
