// The facts for a repair that come from the journal, or that a snapshot leaves out.

import { identifyCluster } from '../../execute/cluster.ts';
import type { Graph } from '../../graph/graph.ts';
import type { SavedObject } from '../../journal/reader.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { parseJson } from '../../model/exact-json.ts';
import { numberAt } from '../../model/fields.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref } from '../../model/ref.ts';
import { deadReleases } from '../../plan/repair/helm-release.ts';
import type { Records, TargetState } from '../../plan/repair/situation.ts';
import type { Change } from '../change.ts';
import { contentAsFailed } from './helm-release.ts';
import { retiredVersionEdits } from './retired-versions.ts';

const RECENT_RUNS = 5;

export async function gatherRecords(
  change: Change,
  graph: Graph,
  targets: readonly TargetState[],
  stuckAfter?: number,
): Promise<Records> {
  const diagnoses = targets.flatMap((target) => target.diagnoses);
  const { client, journal, signal } = change;
  const advised = diagnoses.flatMap(({ advice }) => advice.flatMap(({ repair }) => repair ?? []));
  const repairs = uniqueBy(advised, (repair) => JSON.stringify(repair));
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
  const migrations = await retiredVersionEdits(
    change,
    graph,
    targets.flatMap(({ target }) => target ?? []),
  );
  const failedRevisions = new Map<string, string>();
  for (const state of deadReleases(graph, diagnoses, stuckAfter)) {
    const content = state.operation && state.revision && (await contentAsFailed(change, state));
    if (content) failedRevisions.set(state.record.metadata.uid, content);
  }
  return { removed, appliedReplicas, migrations, failedRevisions };
}

/** Tells targets that a recent repair has seen off from mistyped names, so that to run it again is no error. */
export async function wasRepaired({ client, journal }: Change, targets: readonly Ref[]): Promise<boolean> {
  const runs = await journal.runsOf('fix', await identifyCluster(client));
  const names = new Set(targets.map(nameKey));
  const namespaces = new Set(targets.filter((it) => isKind(it, builtin.namespace)).map(({ name }) => name));
  const concerns = ({ object }: SavedObject): boolean =>
    names.has(nameKeyOf(object)) || namespaces.has(object.metadata.namespace ?? '');
  for (const run of runs.slice(0, RECENT_RUNS)) if ((await journal.read(run)).objects.some(concerns)) return true;
  return false;
}

/** Anyone can edit an annotation, so one that does not parse says nothing. */
function replicasLastApplied(workload: KubeObject | undefined): number | undefined {
  return numberAt(parseJson(workload?.metadata.annotations?.[LAST_APPLIED] ?? ''), 'spec.replicas');
}
