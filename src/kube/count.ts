import { numberAt, recordsAt, stringAt } from '../model/fields.ts';
import type { Resource } from '../model/resource.ts';
import type { KubeClient, ListOptions } from './api.ts';
import { acceptHeader } from './verbs/objects.ts';
import { collectionPath } from './verbs/paths.ts';

/** How many objects there are now, which a consistent list of one also tells. Undefined if the server does not count. */
export async function countObjects(
  client: KubeClient,
  resource: Resource,
  { namespace, signal }: Pick<ListOptions, 'namespace' | 'signal'> = {},
): Promise<{ count: number; resourceVersion: string } | undefined> {
  const [path, headers] = [collectionPath(resource, namespace), acceptHeader(true, 'List')];
  const page = await client.request({ method: 'GET', path, query: { limit: 1 }, headers, signal });
  const rest = stringAt(page, 'metadata.continue') ? numberAt(page, 'metadata.remainingItemCount') : 0;
  const resourceVersion = stringAt(page, 'metadata.resourceVersion');
  if (rest === undefined || !resourceVersion) return undefined;
  return { count: recordsAt(page, 'items').length + rest, resourceVersion };
}
