// The facts for a repair that come from the journal, or that a snapshot leaves out.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { identifyCluster } from '../../execute/cluster.ts';
import type { Graph } from '../../graph/graph.ts';
import { nameKey } from '../../graph/references.ts';
import type { SavedObject } from '../../journal/reader.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { parseJson } from '../../model/exact-json.ts';
import { numberAt } from '../../model/fields.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { type Ref, refOf } from '../../model/ref.ts';
import type { Records } from '../../plan/repair/situation.ts';
import type { Change } from '../change.ts';

const RECENT_RUNS = 5;

export async function gatherRecords(change: Change, graph: Graph, diagnoses: readonly Diagnosis[]): Promise<Records> {
  const { client, journal, signal } = change;
  const repairs = diagnoses.flatMap(({ advice }) => advice.flatMap(({ repair }) => repair ?? []));
  const removed = new Map<string, SavedObject>();
  const appliedReplicas = new Map<string, number>();
  const cluster = repairs.some(({ type }) => type === 'restore') ? await identifyCluster(client) : undefined;
  for (const repair of repairs) {
    if (repair.type === 'restore' && cluster) {
      const copy = await journal.findRemoved(cluster, repair.missing);
      if (copy) removed.set(nameKey(repair.missing), copy);
    }
    if (repair.type === 'scale-up') {
      const resource = graph.resourceOf(repair.workload);
      const replicas = replicasLastApplied(resource && (await client.get(resource, repair.workload, { signal })));
      if (replicas) appliedReplicas.set(nameKey(repair.workload), replicas);
    }
  }
  return { removed, appliedReplicas };
}

/** Tells a target that a recent repair has seen off from a mistyped name, so that to run it again is no error. */
export async function wasRepaired({ client, journal }: Change, target: Ref): Promise<boolean> {
  const runs = await journal.runsOf('fix', await identifyCluster(client));
  const concerns = ({ object }: SavedObject): boolean =>
    nameKey(refOf(object)) === nameKey(target) ||
    (isKind(target, builtin.namespace) && object.metadata.namespace === target.name);
  for (const run of runs.slice(0, RECENT_RUNS)) if ((await journal.read(run)).objects.some(concerns)) return true;
  return false;
}

/** Anyone can edit an annotation, so one that does not parse says nothing. */
function replicasLastApplied(workload: KubeObject | undefined): number | undefined {
  return numberAt(parseJson(workload?.metadata.annotations?.[LAST_APPLIED] ?? ''), 'spec.replicas');
}
