import { withImpact } from '../diagnose/advice-impact.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { foldAlike, toFindings } from '../diagnose/findings.ts';
import type { Draft, Finding } from '../model/report.ts';
import type { Inspection, Inspector } from '../read/inspector.ts';
import type { Read } from '../snapshot/reads.ts';

/** Diagnoses in the report's form, each piece of advice with its impact. */
export async function findingsOf(inspector: Inspector, diagnoses: readonly Diagnosis[]): Promise<Finding[]> {
  // A diagnosis must stay quick, so of the whole cluster that impact lists only the likes of volumes.
  const isNarrow = (read: Read): boolean =>
    read.op !== 'list' ||
    read.namespace !== undefined ||
    (read.whole && !inspector.snapshot.kinds.get(read.kind)?.namespaced);
  const shown = foldAlike(diagnoses);
  const { result, graph } = await inspector.ask((graph) => shown.map((each) => withImpact(graph, each)), isNarrow);
  return toFindings(graph, result);
}

export async function draftOf({ result, gaps, graph, inspector }: Inspection<Diagnosis[]>): Promise<Draft> {
  return { findings: await findingsOf(inspector, result), gaps, observedAt: new Date(graph.now).toISOString() };
}
