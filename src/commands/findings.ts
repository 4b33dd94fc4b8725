import { withImpact } from '../diagnose/advice-impact.ts';
import { explain } from '../diagnose/diagnose.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { foldAlike, toFindings } from '../diagnose/findings.ts';
import { withinWhatIsShown } from '../diagnose/pasted/excerpts.ts';
import { withoutStandIns } from '../diagnose/pasted/stand-ins.ts';
import { refOf } from '../model/ref.ts';
import type { Draft, Finding, Report } from '../model/report.ts';
import type { StepResult } from '../model/step.ts';
import type { Inspection, Inspector } from '../read/inspector.ts';
import type { Read } from '../snapshot/reads.ts';
import type { Change } from './change.ts';

/** Diagnoses in the report's form, each piece of advice with its impact. */
export async function findingsOf(inspector: Inspector, diagnoses: readonly Diagnosis[]): Promise<Finding[]> {
  // A diagnosis must stay quick, so of the whole cluster that impact lists only the likes of volumes.
  const isNarrow = (read: Read): boolean =>
    read.op !== 'list' ||
    read.namespace !== undefined ||
    (read.whole && !inspector.snapshot.kinds.get(read.kind)?.namespaced);
  const shown = foldAlike(diagnoses);
  const { result, graph } = await inspector.ask((graph) => shown.map((each) => withImpact(graph, each)), isNarrow);
  return toFindings(
    graph,
    result.map((each) => withinWhatIsShown(graph, each)),
  ).map(withoutStandIns);
}

export async function draftOf({ result, gaps, graph, inspector }: Inspection<Diagnosis[]>): Promise<Draft> {
  const { origin, lacks } = inspector.snapshot;
  const cluster = origin.source === 'cluster' ? { server: origin.server, context: origin.context } : undefined;
  const observedAt = new Date(graph.now).toISOString();
  return { findings: await findingsOf(inspector, result), gaps, cluster, observedAt, warnings: lacks.warnings };
}

/** Why the steps whose wait ran out are stuck, as `why` would say it. */
export async function diagnoseStalls(
  results: readonly StepResult[],
  change: Change,
): Promise<Pick<Report, 'findings' | 'gaps'>> {
  const stalled = results.filter(({ outcome }) => outcome.status === 'failed' && outcome.why === 'stalled');
  if (stalled.length === 0) return { findings: [], gaps: [] };
  const outcome = await change.ask((graph) => {
    const objects = stalled.flatMap(({ step }) => graph.get(refOf(step.object)) ?? []);
    return explain(graph, objects, 0);
  });
  return { findings: await findingsOf(outcome.inspector, outcome.result), gaps: outcome.gaps };
}
