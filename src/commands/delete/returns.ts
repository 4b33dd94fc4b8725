// Who made the objects that came back during a delete.
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { toFindings } from '../../diagnose/findings.ts';
import { wouldReturn } from '../../diagnose/rules/would-return.ts';
import type { Graph } from '../../graph/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Finding } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';
import type { Change } from '../change.ts';

/** Many objects that return together have few producers between them. */
const MOST_EXPLAINED = 10;

export async function explainReturns(
  change: Change,
  returned: readonly KubeObject[],
): Promise<{ findings: Finding[]; warnings: string[] }> {
  if (returned.length === 0) return { findings: [], warnings: [] };
  const question = (graph: Graph): Finding[] => toFindings(graph, returnsOf(graph, returned.slice(0, MOST_EXPLAINED)));
  const findings = change.stopped ? [] : (await change.ask(question)).result;
  const managers = returned.flatMap(({ metadata }) => metadata.managedFields?.map((it) => `"${it.manager}"`) ?? []);
  const by = managers.length > 0 ? ` Written by ${listed([...new Set(managers)])}.` : '';
  return {
    findings,
    warnings: [`Created again during the run, and left alone: ${listed(returned.map(describeObject))}.${by}`],
  };
}

/** Each is judged as it was seen, if it has been replaced yet again. */
export function returnsOf(graph: Graph, objects: readonly KubeObject[]): Diagnosis[] {
  return objects.flatMap((object) => wouldReturn(graph, graph.get(refOf(object)) ?? object).diagnosis ?? []);
}
