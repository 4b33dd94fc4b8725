import { hash } from 'node:crypto';
import type { KubeClient } from '../kube/api.ts';
import { hasStatus, tolerating } from '../kube/errors.ts';
import { versionPath } from '../kube/verbs/paths.ts';
import { recordsAt } from '../model/fields.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';

/**
 * A custom kind at the version that it is stored in, if that is served. Any other version's schema may lack a field,
 * which a read then omits and a write erases. Discovery tells everyone, as a hash; few may read the CRD.
 */
export async function asStored<T extends Resource & Partial<ServedResource>>(
  client: KubeClient,
  resource: T,
  signal?: AbortSignal,
): Promise<T> {
  const { group, kind, plural, versions = [] } = resource;
  if (versions.length < 2 || isBuiltInGroup(group)) return resource;
  const listing = await client
    .request({ method: 'GET', path: versionPath(resource), signal })
    .catch(tolerating((error) => hasStatus(error, 403) || hasStatus(error, 404)));
  const stored = recordsAt(listing, 'resources').find(({ name }) => name === plural)?.storageVersionHash;
  const hashOf = (version: string): string =>
    hash('sha256', `${group}/${version}/${kind}`, 'buffer').subarray(0, 8).toString('base64');
  const version = versions.find((it) => hashOf(it) === stored) ?? resource.version;
  return version === resource.version ? resource : { ...resource, version };
}
