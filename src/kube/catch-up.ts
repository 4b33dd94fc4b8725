import { SECOND } from '../model/duration.ts';
import { numberAt, recordsAt, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { namespacedName } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { KubeClient, ListOptions, ObjectList } from './api.ts';
import { acceptHeader } from './verbs/objects.ts';
import { collectionPath } from './verbs/paths.ts';

export type CatchUpOptions = Pick<ListOptions, 'namespace' | 'metadataOnly' | 'keep' | 'signal'>;

/** The shortest watch that gets a bookmark, which the server sends two seconds before the end. */
const WATCH_SECONDS = 3;
const PATIENCE = (WATCH_SECONDS + 1) * SECOND;

/**
 * What listing again would give, from the changes since `earlier`. Undefined: that cannot be had, so list again.
 *
 * A cache that lags is as silent as one with nothing to tell. So an event or a bookmark must reach the server's present
 * version, and the result must have as many objects as the server counts.
 */
export async function catchUp(
  client: KubeClient,
  resource: Resource,
  earlier: ObjectList,
  options: CatchUpOptions,
): Promise<ObjectList | undefined> {
  const deadline = AbortSignal.timeout(PATIENCE);
  const bounded = { ...options, signal: AbortSignal.any([deadline, options.signal ?? deadline]) };
  try {
    const present = await presentOf(client, resource, bounded);
    if (!present || present.version < BigInt(earlier.resourceVersion)) return undefined;
    const list = await replay(client, resource, earlier, present.version, bounded);
    return list?.items.length === present.count ? list : undefined;
  } catch {
    // Whatever is really wrong, the list will meet it too. The deadline is named here to keep it from being collected.
    if (!deadline.aborted) options.signal?.throwIfAborted();
    return undefined;
  }
}

/** A consistent read of one object also tells how many there are. */
async function presentOf(
  client: KubeClient,
  resource: Resource,
  { namespace, signal }: CatchUpOptions,
): Promise<{ version: bigint; count: number } | undefined> {
  const [path, headers] = [collectionPath(resource, namespace), acceptHeader(true, 'List')];
  const page = await client.request({ method: 'GET', path, query: { limit: 1 }, headers, signal });
  const rest = stringAt(page, 'metadata.continue') ? numberAt(page, 'metadata.remainingItemCount') : 0;
  const version = stringAt(page, 'metadata.resourceVersion');
  if (rest === undefined || !version) return undefined;
  return { version: BigInt(version), count: recordsAt(page, 'items').length + rest };
}

async function replay(
  client: KubeClient,
  resource: Resource,
  earlier: ObjectList,
  present: bigint,
  { keep = (object: KubeObject): KubeObject => object, ...options }: CatchUpOptions,
): Promise<ObjectList | undefined> {
  const { resourceVersion } = earlier;
  if (BigInt(resourceVersion) === present) return earlier;
  const objects = new Map(earlier.items.map((object) => [namespacedName(object.metadata), object]));
  for await (const event of client.watch(resource, { ...options, resourceVersion, timeoutSeconds: WATCH_SECONDS })) {
    const at = BigInt(event.type === 'BOOKMARK' ? event.resourceVersion : (event.object.metadata.resourceVersion ?? 0));
    if (event.type !== 'BOOKMARK' && at <= present) {
      const key = namespacedName(event.object.metadata);
      if (event.type === 'DELETED') objects.delete(key);
      else objects.set(key, keep(event.object));
    }
    if (at >= present) return { items: [...objects.values()], resourceVersion: String(present), consistent: true };
  }
  return undefined;
}
