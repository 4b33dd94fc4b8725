// Helm's records of a release. They hold the chart's values and Secrets, so no error may quote them.

import {
  crdsIn,
  type Decoded,
  decodeRecord,
  encodeRevision,
  hasSubcharts,
  hookManifestsIn,
  readableIn,
} from '../../../input/helm-record.ts';
import type { KubeClient } from '../../../kube/api.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { UnmoorError } from '../../../model/errors.ts';
import { type Fields, stringAt } from '../../../model/fields.ts';
import {
  checkReleaseName,
  isUninstallRecord,
  latestFirst,
  RECORD_KINDS,
  UNINSTALL_ANNOTATION,
} from '../../../model/helm.ts';
import type { KubeObject, Manifest } from '../../../model/object.ts';
import { describeObject } from '../../../model/ref.ts';
import { hasPassedPreDelete, hooksIn, pastPreDelete } from '../../../plan/helm/hooks.ts';
import type { HelmRelease } from '../../../plan/helm/release.ts';

export interface StoredHelmRelease {
  release: HelmRelease;
  /** The record to add once the pre-delete hooks are over, unless the latest is that one. */
  nextRecord?: Manifest;
}

/** `namespace` is where the records are. */
export async function readHelmRelease(client: KubeClient, name: string, namespace: string): Promise<StoredHelmRelease> {
  checkReleaseName(name);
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
    unmanaged: [...hookManifestsIn(revision), ...crdsIn(revision)],
    ...(hasSubcharts(revision) && {
      subcharts: { installedAt: Date.parse(stringAt(revision, 'info.first_deployed') ?? '') },
    }),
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
  for (const resource of RECORD_KINDS) {
    try {
      const { items } = await client.list(resource, { namespace, labelSelector: `owner=helm,name=${name}` });
      if (items.length > 0) return items.sort(latestFirst);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      refusal ??= error;
    }
  }
  if (refusal) throw refusal;
  return [];
}

function decode(record: KubeObject): Decoded {
  const decoded = decodeRecord(record);
  if (decoded) return decoded;
  throw new UnmoorError('helm', `${describeObject(record)} is not a readable Helm release record; nothing was deleted`);
}

/** A record like `latest`, as Helm's own store would write it. */
function encode(latest: KubeObject, revision: Fields & { version: number }): Manifest {
  const { apiVersion, kind, type, metadata } = latest;
  const { modifiedAt: _, ...labels } = metadata.labels ?? {};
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
    data: { release: encodeRevision(latest, revision) },
  };
}
