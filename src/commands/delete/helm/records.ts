// Helm's records of a release. They hold the chart's values and Secrets, so no error may quote them.
import { gunzipSync, gzipSync } from 'node:zlib';
import { manifestStream } from '../../../input/manifest-stream.ts';
import type { KubeClient } from '../../../kube/api.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { UnmoorError, UsageError } from '../../../model/errors.ts';
import { parseExactly, stringifyExactly } from '../../../model/exact-json.ts';
import { type Fields, isRecord, recordsAt, stringAt } from '../../../model/fields.ts';
import type { KubeObject, Manifest } from '../../../model/object.ts';
import { describeObject } from '../../../model/ref.ts';
import { hasPassedPreDelete, hooksIn, pastPreDelete } from '../../../plan/helm/hooks.ts';
import { isUninstallRecord, RESOURCE_POLICY, UNINSTALL_ANNOTATION } from '../../../plan/helm/marks.ts';
import type { HelmRelease } from '../../../plan/helm/release.ts';

export interface StoredHelmRelease {
  release: HelmRelease;
  /** The record to add once the pre-delete hooks are over, unless the latest is that one. */
  nextRecord?: Manifest;
}

/** `namespace` is where the records are. */
export async function readHelmRelease(client: KubeClient, name: string, namespace: string): Promise<StoredHelmRelease> {
  if (!/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(name))
    throw new UsageError(`"${name}" is not the name of a Helm release`);
  const records = await recordsOf(client, namespace, name);
  const [latest, ...earlier] = inForce(records).map(decode);
  const revision = latest?.revision ?? {};
  const isUninstalling = stringAt(revision, 'info.status') === 'uninstalling';
  const hooks = {
    'pre-delete': hooksIn(revision, 'pre-delete', readableIn),
    'post-delete': hooksIn(revision, 'post-delete', readableIn),
  };
  const release: HelmRelease = {
    name,
    namespace: stringAt(revision, 'namespace') || namespace,
    records: records.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })),
    manifests: latest?.manifests ?? [],
    earlier: earlier.flatMap(({ manifests }) => manifests),
    hooks,
    deployedAt: Date.parse(stringAt(revision, 'info.last_deployed') ?? ''),
    ...(isUninstalling && { uninstall: hasPassedPreDelete(revision) ? 'past-pre-delete' : 'begun' }),
  };
  const [record] = records;
  const isNeeded = record && !isUninstallRecord(record) && Object.values(hooks).flat().length > 0;
  return { release, nextRecord: isNeeded ? encode(record, pastPreDelete(revision, new Date())) : undefined };
}

/** The last revision that was deployed, and every attempt since, each of which may have left objects. The latest first. */
function inForce(records: readonly KubeObject[]): KubeObject[] {
  const statuses = records.map(({ metadata }) => metadata.labels?.status);
  const settled = statuses.findIndex((status) => status === 'deployed' || status === 'uninstalled');
  return records.slice(0, settled < 0 ? undefined : settled + Number(statuses[settled] === 'deployed'));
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

function decode(record: KubeObject): { revision: Fields; manifests: Manifest[] } {
  try {
    const stored = stringAt(record, 'data.release') ?? '';
    const bytes = Buffer.from(isKind(record, builtin.secret) ? atob(stored) : stored, 'base64');
    const revision = parseExactly(String(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes));
    if (!isRecord(revision) || !stringAt(revision, 'name')) throw new Error('not a release');
    const manifests = manifestsOf(stringAt(revision, 'manifest') ?? '');
    // Nothing says which object was made from a `generateName`.
    return { revision, manifests: manifests.filter(({ metadata }) => metadata.name) };
  } catch {
    throw new UnmoorError(
      'helm',
      `${describeObject(record)} is not a readable Helm release record; nothing was deleted`,
    );
  }
}

/** A record like `latest`, as Helm's own store would write it. */
function encode(latest: KubeObject, revision: Fields & { version: number }): Manifest {
  const { apiVersion, kind, type, metadata } = latest;
  const { modifiedAt: _, ...labels } = metadata.labels ?? {};
  const stored = gzipSync(stringifyExactly(revision)).toString('base64');
  return {
    apiVersion,
    kind,
    metadata: {
      namespace: metadata.namespace,
      name: `sh.helm.release.v1.${labels.name}.v${revision.version}`,
      labels: { ...labels, version: String(revision.version), status: 'uninstalling' },
      annotations: { [UNINSTALL_ANNOTATION]: 'v1' },
    },
    type,
    data: { release: isKind(latest, builtin.secret) ? btoa(stored) : stored },
  };
}

/** A hook that cannot be read matters only if it is to be run. */
function readableIn(text: string): Manifest[] | undefined {
  try {
    return manifestsOf(text);
  } catch {
    return undefined;
  }
}

function manifestsOf(text: string): Manifest[] {
  const documents = [...manifestStream(text, 'release')].map(({ value }) => value);
  return documents.filter(isRecord).flatMap((document) => flatten(document));
}

/** Helm reads the resource policy of a whole document, so that of a List holds for its items. */
function flatten(fields: Fields, inherited?: Record<string, string>): Manifest[] {
  const { apiVersion, kind, metadata = {} } = fields as Partial<Manifest>;
  if (!apiVersion || !kind) throw new Error('not an object');
  const annotations = { ...inherited, ...metadata.annotations };
  if (!Array.isArray(fields.items)) return [{ ...fields, apiVersion, kind, metadata: { ...metadata, annotations } }];
  const policy = RESOURCE_POLICY in annotations ? { [RESOURCE_POLICY]: 'keep' } : undefined;
  return recordsAt(fields, 'items').flatMap((item) =>
    flatten({ apiVersion, kind: kind.replace(/List$/, ''), ...item }, policy),
  );
}
