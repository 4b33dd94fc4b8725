import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { ReleaseState } from '../../diagnose/helm/state.ts';
import { isAboutRecord, isYoung, unsettledAmong } from '../../diagnose/helm/stuck.ts';
import type { Graph } from '../../graph/graph.ts';
import { planUnsticking } from '../helm/repair.ts';
import type { Contribution, Situation } from './situation.ts';

/** The releases among these diagnoses on which no Helm is believed to be at work. */
export function deadReleases(graph: Graph, diagnoses: readonly Diagnosis[], stuckAfter?: number): ReleaseState[] {
  const records = diagnoses.filter(isAboutRecord).flatMap(({ objects }) => objects);
  return unsettledAmong(graph, records).filter((state) => !isYoung(state, stuckAfter));
}

/** To adopt leftovers, or to cut a running hook short, the user must name the release. */
export function unstickRelease(graph: Graph, diagnosis: Diagnosis, { options, records }: Situation): Contribution {
  const [state] = deadReleases(graph, [diagnosis], options.stuckAfter);
  if (!state) return {};
  const failed = records.failedRevisions?.get(state.record.metadata.uid);
  if (state.operation && !failed)
    return { spared: [{ action: 'patch', object: state.record, reason: 'its content cannot be read' }] };
  const { waves, spared, warnings } = planUnsticking(graph, state, failed);
  const [steps, checks] = waves.filter((wave) => wave.length > 0);
  return { steps, checks, spared, warnings, isPartial: spared.length > 0 };
}
