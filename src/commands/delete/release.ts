// Helm's record of a release. It holds the chart's values and Secrets, so no error may quote it.
import { gunzipSync } from 'node:zlib';
import type { Graph } from '../../graph/graph.ts';
import { helmReleaseOf } from '../../graph/signals.ts';
import { manifestsIn } from '../../input/manifests.ts';
import type { KubeClient } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { UnmoorError, UsageError } from '../../model/errors.ts';
import { recordsAt, stringAt, stringsAt } from '../../model/fields.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { describeObject, describeRef, type Ref } from '../../model/ref.ts';
import { refIn } from './manifests.ts';
import { type Found, findTargets } from './targets.ts';

export interface Release {
  name: string;
  namespace: string;
  /** One for each revision, without its content. Empty when there is no such release. */
  records: KubeObject[];
  /** Of the latest revision. Metadata only. */
  manifests: Manifest[];
  /** Of the revisions before it whose objects no upgrade has cleared away. */
  earlier: Manifest[];
  hasDeleteHooks: boolean;
}

export interface FoundRelease extends Found {
  kept: { object: KubeObject; reason: string; isKnownToHelm: boolean }[];
}

interface Entry {
  manifest: Manifest;
  ref: Ref;
}

const KEEP = 'helm.sh/resource-policy';

export async function readRelease(client: KubeClient, name: string): Promise<Release> {
  if (!/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(name))
    throw new UsageError(`"${name}" is not the name of a Helm release`);
  const { namespace } = client.destination;
  const records = await recordsOf(client, namespace, name);
  const [latest, ...earlier] = inForce(records).map(decode);
  return {
    name,
    namespace,
    records: records.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })),
    manifests: latest?.manifests ?? [],
    earlier: earlier.flatMap(({ manifests }) => manifests),
    hasDeleteHooks: latest?.hasDeleteHooks ?? false,
  };
}

/** The release's objects in the cluster, and those of them that must stay. */
export function findRelease(graph: Graph, release: Release, remembered: readonly KubeObject[]): FoundRelease {
  const id = `${release.namespace}/${release.name}`;
  const entryOf = (manifest: Manifest): Entry => ({ manifest, ref: refIn(graph.kinds, manifest, release.namespace) });
  // A revision that failed may never have made the object that now bears the name.
  const isForeign = ({ ref }: Entry): boolean => {
    const found = graph.find(ref);
    return found.state === 'present' && helmReleaseOf(found.object) !== id;
  };
  const entries = [...release.manifests.map(entryOf), ...release.earlier.map(entryOf).filter((it) => !isForeign(it))];
  const kept = uniqueBy(entries, ({ ref }) => `${ref.apiVersion} ${describeRef(ref)}`).flatMap(({ manifest, ref }) => {
    const found = graph.find(ref);
    if (found.state !== 'present') return [];
    const { object } = found;
    const owner = helmReleaseOf(object) ?? id;
    if (isKept(manifest) || isKept(object))
      return [{ object, reason: `${KEEP}: keep`, isKnownToHelm: isKept(manifest) }];
    return owner === id ? [] : [{ object, reason: `it now belongs to release ${owner}`, isKnownToHelm: false }];
  });
  const staying = new Set(kept.map(({ object }) => object.metadata.uid));
  const { targets, unread } = findTargets(graph, { type: 'named', refs: entries.map(({ ref }) => ref) }, remembered);
  const gone = remembered.filter((it) => helmReleaseOf(it) === id && !graph.snapshot.entryWithUid(it.metadata.uid));
  return {
    targets: [...targets.filter(({ metadata }) => !staying.has(metadata.uid)), ...gone],
    absent: [],
    unread,
    kept,
  };
}

/** The last revision that was deployed, and every attempt since, each of which may have left objects. The latest first. */
function inForce(records: readonly KubeObject[]): KubeObject[] {
  const statuses = records.map(({ metadata }) => metadata.labels?.status);
  const settled = statuses.findIndex((status) => status === 'deployed' || status === 'uninstalled');
  return records.slice(0, settled < 0 ? undefined : settled + Number(statuses[settled] === 'deployed'));
}

function isKept({ metadata }: Manifest): boolean {
  return metadata.annotations?.[KEEP]?.trim().toLowerCase() === 'keep';
}

/** The latest first, from whichever of Helm's two stores in the cluster has any. */
async function recordsOf(client: KubeClient, namespace: string, name: string): Promise<KubeObject[]> {
  let refusal: unknown;
  for (const resource of [builtin.secret, builtin.configMap]) {
    try {
      const { items } = await client.list(resource, { namespace, labelSelector: `owner=helm,name=${name}` });
      const revision = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);
      if (items.length > 0) return items.sort((a, b) => revision(b) - revision(a));
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusal ??= error;
    }
  }
  if (refusal) throw refusal;
  return [];
}

function decode(record: KubeObject): Pick<Release, 'manifests' | 'hasDeleteHooks'> {
  try {
    const stored = stringAt(record, 'data.release') ?? '';
    const bytes = Buffer.from(isKind(record, builtin.secret) ? atob(stored) : stored, 'base64');
    const release: unknown = JSON.parse(String(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes));
    if (!stringAt(release, 'name')) throw new Error('not a release');
    const events = recordsAt(release, 'hooks').flatMap((hook) => stringsAt(hook, 'events'));
    return {
      manifests: [...manifestsIn(stringAt(release, 'manifest') ?? '', 'release')].map(
        ({ manifest: { apiVersion, kind, metadata } }) => ({ apiVersion, kind, metadata }),
      ),
      hasDeleteHooks: events.some((event) => event === 'pre-delete' || event === 'post-delete'),
    };
  } catch {
    throw new UnmoorError(
      'helm',
      `${describeObject(record)} is not a readable Helm release record; nothing was deleted`,
    );
  }
}
