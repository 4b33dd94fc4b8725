// Helm's releases, as their records show them.

import { isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import {
  isHelmRecord,
  latestFirst,
  RECORD_KINDS,
  type ReleaseName,
  type Revision,
  recordLabelsOf,
} from '../model/helm.ts';
import type { KubeObject } from '../model/object.ts';
import { namespacedName } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { revisionRead } from '../snapshot/reads.ts';
import { jointTrust } from './confidence.ts';
import { gitOpsManaging } from './git-ops.ts';
import type { Graph, Listing } from './graph.ts';

/** The record of the last revision of each release among these objects. */
export function latestAmong(objects: readonly KubeObject[]): KubeObject[] {
  const records = objects.filter(isHelmRecord).sort(latestFirst);
  const releases = groupBy(records, (record) => `${record.kind} ${namespacedName(recordLabelsOf(record))}`);
  return [...releases.values()].map(([latest]) => latest);
}

/** The same for the whole cluster. */
export function latestRecords(graph: Graph): Listing {
  return graph.memo(latestRecords, '', () => {
    const hint = { labelSelector: 'owner=helm,status!=superseded' };
    const { objects, trust } = graph.listAll(RECORD_KINDS, { hint });
    return { objects: latestAmong(objects), trust };
  });
}

/** The records of a release, the latest first, from whichever of Helm's two stores has any. */
export function recordsOf(graph: Graph, { namespace, name }: ReleaseName, kinds = RECORD_KINDS): Listing {
  const listings: Listing[] = [];
  for (const kind of kinds) {
    const { releases, trust } = releasesIn(graph, kind, namespace);
    const records = releases.get(name) ?? [];
    if (records.length > 0) return { objects: records, trust };
    listings.push({ objects: [], trust });
  }
  return { objects: [], trust: jointTrust(listings) };
}

function releasesIn(
  graph: Graph,
  kind: Resource,
  namespace: string,
): Pick<Listing, 'trust'> & { releases: Map<string, KubeObject[]> } {
  return graph.memo(releasesIn, `${kind.kind} ${namespace}`, () => {
    const { objects, trust } = graph.list(kind, { namespace, hint: { labelSelector: 'owner=helm' } });
    const records = objects.filter(isHelmRecord).sort(latestFirst);
    return { releases: groupBy(records, (record) => recordLabelsOf(record).name), trust };
  });
}

export function isLatest(graph: Graph, record: KubeObject): boolean {
  const kinds = RECORD_KINDS.filter((kind) => isKind(record, kind));
  return recordsOf(graph, recordLabelsOf(record), kinds).objects[0]?.metadata.name === record.metadata.name;
}

export function revisionIn(graph: Graph, record: KubeObject): Revision | undefined {
  const answer = graph.ask(revisionRead(record));
  if (answer?.failure) graph.failures.add(answer);
  return answer?.revision;
}

/** The latest record of the release whose marks an object has. A GitOps tool may keep it in another namespace. */
export function recordBehind(graph: Graph, release: ReleaseName, marked: KubeObject): Listing {
  const atHome = release.namespace ? recordsOf(graph, release) : { objects: [], trust: 'certain' as const };
  const [latest] = atHome.objects;
  if (latest) return { objects: [latest], trust: atHome.trust };
  if (gitOpsManaging(graph, [marked]).length === 0) return atHome;
  const everywhere = latestRecords(graph);
  const objects = everywhere.objects.filter(
    (record) =>
      recordLabelsOf(record).name === release.name &&
      (revisionIn(graph, record)?.namespace ?? release.namespace) === release.namespace,
  );
  return { objects, trust: jointTrust([atHome, everywhere]) };
}

/** Whether the release whose marks an object has is still installed. */
export function standingOf(graph: Graph, release: ReleaseName, marked: KubeObject): 'alive' | 'gone' | 'unknown' {
  const { objects, trust } = recordBehind(graph, release, marked);
  if (objects.some((record) => recordLabelsOf(record).status !== 'uninstalled')) return 'alive';
  return trust ? 'gone' : 'unknown';
}
