import { explain } from '../diagnose/diagnose.ts';
import { refOf } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import type { StepResult } from '../model/step.ts';
import type { Change } from './change.ts';
import { findingsOf } from './findings.ts';

/** Why the steps whose wait ran out are stuck, as `why` would say it. */
export async function diagnoseStalls(
  results: readonly StepResult[],
  change: Change,
): Promise<Pick<Report, 'findings' | 'gaps'>> {
  const stalled = results.filter(({ outcome }) => outcome.status === 'failed' && outcome.why === 'stalled');
  if (stalled.length === 0) return { findings: [], gaps: [] };
  const outcome = await (await change.inspect()).ask((graph) => {
    const found = stalled.map(({ step }) => graph.find(refOf(step.object)));
    const objects = found.flatMap((presence) => (presence.state === 'present' ? [presence.object] : []));
    return explain(graph, objects, 0);
  });
  return { findings: await findingsOf(outcome.inspector, outcome.result), gaps: outcome.gaps };
}
