import { withImpact } from '../diagnose/advice-impact.ts';
import { DEFAULT_STUCK_AFTER } from '../diagnose/case.ts';
import { explain, type ScanOptions, scan } from '../diagnose/diagnose.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { toFindings } from '../diagnose/findings.ts';
import { standingCaps, unjudgedDeletions } from '../diagnose/reminders.ts';
import { conversionsFailing } from '../diagnose/rules/conversion-failing.ts';
import { everything, namespaceState } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { UnmoorError } from '../model/errors.ts';
import { describeRef, type Ref, refOf } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import type { Read } from '../snapshot/reads.ts';
import type { Inspector, Outcome } from './inspector.ts';

export interface ReportOptions {
  /** Flags to add to each suggested command, so that it reaches the same cluster. */
  connectionArgs?: readonly string[];
}

export class NotFoundError extends UnmoorError {
  constructor(what: string, inspector: Inspector) {
    const where = inspector.isLive
      ? 'does not exist'
      : `is not in the ${inspector.snapshot.origin.source === 'dump' ? 'dump' : 'snapshot'}`;
    super('not-found', `${what} ${where}`);
  }
}

/** Every finding in the cluster or in one namespace. */
export async function scanReport(inspector: Inspector, options: ScanOptions & ReportOptions = {}): Promise<Report> {
  const { namespace } = options;
  const outcome = await inspector.ask((graph) => scan(graph, options));
  if (namespace !== undefined && isNowhere(outcome.graph, namespace))
    throw new NotFoundError(`Namespace ${namespace}`, inspector);
  const warnings = [
    ...unjudgedDeletions(outcome.graph, outcome.result, options),
    ...standingCaps(outcome.graph, options, options.connectionArgs),
  ];
  return { ...(await reportOn(outcome, options)), ...(warnings.length > 0 && { warnings }) };
}

/** The chain from one object to its root causes. */
export async function whyReport(
  inspector: Inspector,
  target: Ref,
  options: ReportOptions & { stuckAfter?: number } = {},
): Promise<Report> {
  const { result, gaps, graph } = await inspector.ask((graph) => diagnoseTarget(graph, target, options.stuckAfter));
  if (!result) throw new NotFoundError(describeRef(target), inspector);
  const found = graph.find(target);
  return {
    ...(await reportOn({ result, gaps, graph, inspector }, options)),
    target: found.state === 'present' ? refOf(found.object) : target,
  };
}

/** Undefined when the target does not exist, and has left nothing behind. */
export function diagnoseTarget(graph: Graph, target: Ref, stuckAfter = DEFAULT_STUCK_AFTER): Diagnosis[] | undefined {
  const found = graph.find(target);
  // Asking now for what is bound to be needed saves a round trip.
  if (found.state === 'unknown') graph.find(target, { whole: true });
  if (found.state === 'present') return explain(graph, [found.object], stuckAfter);
  if (isKind(target, builtin.namespace)) {
    // Its content can still be examined: stranded if the namespace is gone, and readable even if the namespace is not.
    const diagnoses = scan(graph, { namespace: target.name, stuckAfter, atAnyAge: true });
    return isNowhere(graph, target.name) ? undefined : diagnoses;
  }
  const resource = graph.resourceOf(target);
  if (found.state === 'absent' || !resource || graph.snapshot.origin.source === 'dump') return undefined;
  if (graph.failures.size > 0) graph.list(resource, { namespace: target.namespace });
  return conversionsFailing(graph, [resource], target.namespace).map((verdict) => ({ ...verdict, chain: [] }));
}

function isNowhere(graph: Graph, namespace: string): boolean {
  const state = namespaceState(graph, namespace);
  const isMissing = state === 'absent' || (state === 'unknown' && graph.snapshot.origin.source === 'dump');
  return isMissing && everything(graph, namespace).objects.length === 0;
}

export async function reportOn(
  { result, gaps, graph, inspector }: Outcome<Diagnosis[]>,
  { connectionArgs }: ReportOptions = {},
): Promise<Report> {
  // A diagnosis must stay quick, so the impact of its advice is found without listing a kind across all namespaces.
  const isNarrow = (read: Read): boolean =>
    read.op !== 'list' || read.namespace !== undefined || !graph.kinds.get(read.kind)?.namespaced;
  const advised = await inspector.ask((graph) => result.map((diagnosis) => withImpact(graph, diagnosis)), isNarrow);
  return {
    apiVersion: 'unmoor/v1',
    findings: toFindings(graph, advised.result, connectionArgs),
    gaps,
    observedAt: new Date(graph.now).toISOString(),
  };
}
