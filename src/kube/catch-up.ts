import { SECOND } from '../model/duration.ts';
import type { KubeObject } from '../model/object.ts';
import { namespacedName } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { KubeClient, ListOptions, ObjectList } from './api.ts';
import { countObjects } from './count.ts';

export interface CatchUpOptions extends Pick<ListOptions, 'namespace' | 'metadataOnly' | 'keep' | 'signal'> {
  /** Also takes a watch that the server ends after a silence. If its cache lags, that hides edits. */
  acceptSilence?: boolean;
}

export interface CaughtUp extends ObjectList {
  /** An event or a bookmark reached the server's present version. */
  isProven: boolean;
}

/** A bookmark comes two seconds before a watch ends, and only if the server's cache knows etcd's progress. */
const WATCH_SECONDS = { forBookmark: 3, forSilence: 1 };
/** A watch that ends sooner than this after an event may have had more to say. */
const SILENCE = SECOND / 2;
const PATIENCE = (WATCH_SECONDS.forBookmark + 1) * SECOND;

/**
 * What listing again would give, from the changes since `earlier`. Undefined: that cannot be had, so list again.
 * The watch must reach the server's present version, and the result must have as many objects as the server counts.
 */
export async function catchUp(
  client: KubeClient,
  resource: Resource,
  earlier: ObjectList,
  options: CatchUpOptions,
): Promise<CaughtUp | undefined> {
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
  { keep = (object: KubeObject): KubeObject => object, acceptSilence, ...scope }: CatchUpOptions,
): Promise<CaughtUp | undefined> {
  const objects = new Map(earlier.items.map((object) => [namespacedName(object.metadata), object]));
  let reached = BigInt(earlier.resourceVersion);
  let heardAt = Number.POSITIVE_INFINITY;
  const hear = (): void => {
    heardAt = performance.now();
  };
  const timeoutSeconds = acceptSilence ? WATCH_SECONDS.forSilence : WATCH_SECONDS.forBookmark;
  const watch = { ...scope, resourceVersion: earlier.resourceVersion, timeoutSeconds, onEstablished: hear };
  for await (const event of reached < present ? client.watch(resource, watch) : []) {
    const at = BigInt(event.type === 'BOOKMARK' ? event.resourceVersion : (event.object.metadata.resourceVersion ?? 0));
    if (event.type !== 'BOOKMARK' && at <= present) {
      const key = namespacedName(event.object.metadata);
      if (event.type === 'DELETED') objects.delete(key);
      else objects.set(key, keep(event.object));
      hear();
    }
    reached = at < present ? at : present;
    if (reached === present) break;
  }
  const isProven = reached === present;
  if (!isProven && !(acceptSilence && performance.now() - heardAt >= SILENCE)) return undefined;
  return { items: [...objects.values()], resourceVersion: String(reached), consistent: true, isProven };
}
