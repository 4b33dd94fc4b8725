import { explain } from '../diagnose/diagnose.ts';
import { refOf } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import type { StepResult } from '../model/step.ts';
import type { Inspector } from '../read/inspector.ts';
import { type ReportOptions, reportOn } from '../read/investigate.ts';

/** Why the steps whose wait ran out are stuck, as `why` would say it. `inspect` must give a fresh inspector. */
export async function diagnoseStalls(
  results: readonly StepResult[],
  inspect: () => Promise<Inspector>,
  options: ReportOptions,
): Promise<Pick<Report, 'findings' | 'gaps'>> {
  const stalled = results.filter(({ outcome }) => outcome.status === 'failed' && outcome.why === 'stalled');
  if (stalled.length === 0) return { findings: [], gaps: [] };
  const outcome = await (await inspect()).ask((graph) => {
    const found = stalled.map(({ step }) => graph.find(refOf(step.object)));
    const objects = found.flatMap((presence) => (presence.state === 'present' ? [presence.object] : []));
    return explain(graph, objects, 0);
  });
  const { findings, gaps } = reportOn(outcome, options);
  return { findings, gaps };
}
