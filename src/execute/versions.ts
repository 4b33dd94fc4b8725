// A custom kind's preferred version may lack a field of the version that it is stored in. A read then omits that field,
// and a write erases it.

import { hash } from 'node:crypto';
import type { KubeClient } from '../kube/api.ts';
import { isRefusal, isTransient, tolerating } from '../kube/errors.ts';
import { versionPath } from '../kube/verbs/paths.ts';
import { groupBy } from '../model/collections.ts';
import { leavesOf, recordsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import type { Address } from './context.ts';
import { readEach } from './read-each.ts';

export interface Fuller {
  /** At the stored version. */
  resource: Resource;
  /** The object at the version that was asked for. */
  seen: KubeObject;
}

/**
 * The objects whose stored version shows all that theirs does, and more. Any other is best left at its own: the stored
 * version may validate more strictly, and is often the first to be retired.
 */
export async function fullerVersions<T extends Address>(
  client: KubeClient,
  items: readonly T[],
): Promise<Map<T, Fuller>> {
  const fuller = new Map<T, Fuller>();
  const versioned = items.filter(({ resource }) => versionsOf(resource).length > 1 && !isBuiltInGroup(resource.group));
  for (const group of groupBy(versioned, ({ resource }) => `${kindKey(resource)} ${resource.version}`).values()) {
    const { resource: own } = group[0];
    const version = await storageVersionOf(client, own);
    if (!version || version === own.version) continue;
    const resource = { ...own, version };
    const readings = new Map<T, KubeObject | undefined>();
    await readEach(client, group, { metadataOnly: false, found: (item, live) => readings.set(item, live) });
    const asStored = group.map((item) => ({ resource, namespace: item.namespace, name: item.name, item }));
    await readEach(client, asStored, {
      metadataOnly: false,
      found({ item }, stored) {
        const seen = readings.get(item);
        if (seen && stored && hasMoreFields(stored, seen)) fuller.set(item, { resource, seen });
      },
    });
  }
  return fuller;
}

function versionsOf({ versions = [] }: Resource & Partial<ServedResource>): string[] {
  return versions;
}

/** Undefined if it is not served. Discovery tells everyone, as a hash; few may read the CRD. */
async function storageVersionOf(client: KubeClient, resource: Resource): Promise<string | undefined> {
  const { group, kind, plural } = resource;
  // The steps meet these failures too, and know what to do about each.
  const listing = await client
    .request({ method: 'GET', path: versionPath(resource) })
    .catch(tolerating((error) => isRefusal(error) || isTransient(error)));
  const stored = recordsAt(listing, 'resources').find(({ name }) => name === plural)?.storageVersionHash;
  const hashOf = (version: string): string =>
    hash('sha256', `${group}/${version}/${kind}`, 'buffer').subarray(0, 8).toString('base64');
  return versionsOf(resource).find((version) => hashOf(version) === stored);
}

/** By name and not by value, since a controller may write between the two reads. */
function hasMoreFields(stored: KubeObject, seen: KubeObject): boolean {
  const pathsOf = (object: KubeObject): Set<string> =>
    new Set(leavesOf({ ...object, metadata: undefined }).map(({ path }) => path));
  const [all, some] = [pathsOf(stored), pathsOf(seen)];
  return all.size > some.size && [...some].every((path) => all.has(path));
}
