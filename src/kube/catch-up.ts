import { SECOND } from '../model/duration.ts';
import type { KubeObject } from '../model/object.ts';
import { namespacedName } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { KubeClient, ListOptions, ObjectList } from './api.ts';
import { countObjects } from './count.ts';

export type CatchUpOptions = Pick<ListOptions, 'namespace' | 'metadataOnly' | 'keep' | 'signal'>;

/** A bookmark comes two seconds before a watch ends. */
const WATCH_SECONDS = 3;
const PATIENCE = (WATCH_SECONDS + 1) * SECOND;

/**
 * What listing again would give, from the changes since `earlier`. Undefined: that cannot be had, so list again.
 * The watch must reach the server's present version, because a cache that lags is as silent as a kind that is quiet.
 * And the result must have as many objects as the server counts.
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
    const present = await countObjects(client, resource, bounded);
    if (!present || BigInt(present.resourceVersion) < BigInt(earlier.resourceVersion)) return undefined;
    const list = await replay(client, resource, earlier, BigInt(present.resourceVersion), bounded);
    return list?.items.length === present.count ? list : undefined;
  } catch {
    // Whatever is really wrong, the list will meet it too. The deadline is named here to keep it from being collected.
    if (!deadline.aborted) options.signal?.throwIfAborted();
    return undefined;
  }
}

async function replay(
  client: KubeClient,
  resource: Resource,
  earlier: ObjectList,
  present: bigint,
  { keep = (object: KubeObject): KubeObject => object, ...scope }: CatchUpOptions,
): Promise<ObjectList | undefined> {
  const objects = new Map(earlier.items.map((object) => [namespacedName(object.metadata), object]));
  let reached = BigInt(earlier.resourceVersion);
  const watch = { ...scope, resourceVersion: earlier.resourceVersion, timeoutSeconds: WATCH_SECONDS };
  for await (const event of reached < present ? client.watch(resource, watch) : []) {
    reached = BigInt(event.type === 'BOOKMARK' ? event.resourceVersion : (event.object.metadata.resourceVersion ?? 0));
    if (event.type !== 'BOOKMARK' && reached <= present) {
      const key = namespacedName(event.object.metadata);
      if (event.type === 'DELETED') objects.delete(key);
      else objects.set(key, keep(event.object));
    }
    if (reached >= present) break;
  }
  if (reached < present) return undefined;
  return { items: [...objects.values()], resourceVersion: String(present), consistent: true };
}
