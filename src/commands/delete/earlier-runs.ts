import type { ClusterIdentity } from '../../journal/format.ts';
import type { Journal } from '../../journal/journal.ts';
import type { SavedObject } from '../../journal/reader.ts';
import { getOrCreate } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Memory } from '../../plan/teardown/scope.ts';

export const DELETE_COMMAND = 'delete';

/** An interrupted teardown is one of the last few. Reading every run would slow each delete down for good. */
export const RECENT_TEARDOWNS = 10;
const LINKING_ANNOTATIONS = /^(meta\.helm\.sh\/|unmoor\.dev\/parent$|kubernetes\.io\/service-account\.)/;

/** The objects that recent teardowns on this cluster set out to delete, reduced to what links them to each other. */
export async function readEarlierRuns(
  journal: Journal,
  cluster: ClusterIdentity,
): Promise<Required<Pick<Memory, 'remembered' | 'runs' | 'orphaned'>>> {
  const runs: SavedObject[][] = [];
  for (const run of (await journal.runsOf(DELETE_COMMAND, cluster)).slice(0, RECENT_TEARDOWNS)) {
    // A later record of the same object may show it already detached.
    const first = new Map<string, KubeObject>();
    const keep = (object: KubeObject): KubeObject => getOrCreate(first, object.metadata.uid, () => linksOf(object));
    runs.push((await journal.read(run, { keep })).objects.filter(({ intent }) => intent !== 'change'));
  }
  const saved = runs.flat();
  // Of several tries to delete one owner, only the last can have detached anything.
  const orphaned = saved
    .toReversed()
    .flatMap(({ object, orphans }) => (orphans ? [[object.metadata.uid, orphans] as const] : []));
  const objectsOf = (some: SavedObject[]): KubeObject[] => some.map(({ object }) => object);
  return { remembered: objectsOf(saved), runs: runs.map(objectsOf), orphaned: new Map(orphaned) };
}

function linksOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { namespace, name, uid, labels, ownerReferences, finalizers } = metadata;
  const linking = Object.entries(metadata.annotations ?? {}).filter(([key]) => LINKING_ANNOTATIONS.test(key));
  const annotations = Object.fromEntries(linking);
  return { apiVersion, kind, metadata: { namespace, name, uid, labels, ownerReferences, finalizers, annotations } };
}
