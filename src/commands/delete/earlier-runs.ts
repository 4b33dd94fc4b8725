import { type ClusterIdentity, isSameCluster, type RunHeader } from '../../journal/format.ts';
import type { Journal } from '../../journal/journal.ts';
import type { SavedObject } from '../../journal/reader.ts';
import { getOrCreate } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Memory } from '../../plan/teardown/scope.ts';

export const DELETE_COMMAND = 'delete';

/** An interrupted teardown is one of the last few. Reading every run would slow each delete down for good. */
const MOST_RUNS = 10;
const LINKING_ANNOTATIONS = /^(meta\.helm\.sh\/|unmoor\.dev\/parent$|kubernetes\.io\/service-account\.)/;

export function recentTeardowns(runs: readonly RunHeader[], cluster: ClusterIdentity): RunHeader[] {
  return runs
    .filter((run) => run.command === DELETE_COMMAND && isSameCluster(run.cluster, cluster))
    .slice(0, MOST_RUNS);
}

/** The objects that recent teardowns on this cluster set out to delete, reduced to what links them to each other. */
export async function readEarlierRuns(
  journal: Journal,
  cluster: ClusterIdentity,
): Promise<Required<Pick<Memory, 'remembered' | 'orphaned'>>> {
  const { runs } = await journal.list();
  let saved: SavedObject[] = [];
  for (const { run } of recentTeardowns(runs, cluster)) {
    // A later record of the same object may show it already detached.
    const first = new Map<string, KubeObject>();
    const keep = (object: KubeObject): KubeObject => getOrCreate(first, object.metadata.uid, () => linksOf(object));
    saved = saved.concat((await journal.read(run, { keep })).objects.filter(({ intent }) => intent !== 'change'));
  }
  // Of several tries to delete one owner, only the last can have detached anything.
  const orphaned = saved
    .toReversed()
    .flatMap(({ object, orphans }) => (orphans ? [[object.metadata.uid, orphans] as const] : []));
  return { remembered: saved.map(({ object }) => object), orphaned: new Map(orphaned) };
}

function linksOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, labels, ownerReferences, finalizers } = metadata;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => LINKING_ANNOTATIONS.test(key));
  return {
    apiVersion,
    kind,
    metadata: {
      namespace,
      name,
      uid,
      labels,
      ownerReferences,
      finalizers,
      annotations: Object.fromEntries(annotations),
    },
  };
}
