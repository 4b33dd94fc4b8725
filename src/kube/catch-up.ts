import { SECOND } from '../model/duration.ts';
import { numberAt, recordsAt, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { namespacedName } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { KubeClient, ListOptions, ObjectList } from './api.ts';
import { acceptHeader } from './verbs/objects.ts';
import { collectionPath } from './verbs/paths.ts';

export type CatchUpOptions = Pick<ListOptions, 'namespace' | 'metadataOnly' | 'keep' | 'signal'>;

/** The shortest watch that a server grants. */
const WATCH_SECONDS = 1;
/** A watch that ends sooner than this after an event may have had more to say. */
const QUIET = SECOND / 2;
const PATIENCE = 3 * SECOND;

/**
 * What listing again would give, from the changes since `earlier`. Undefined: that cannot be had, so list again.
 *
 * A quiet watch gets no bookmark, so nothing in it says that it has caught up. It must either pass the server's present
 * version or be ended by the server after a silence, and the result must have as many objects as the server counts.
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
    return list.items.length === present.count ? list : undefined;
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
): Promise<ObjectList> {
  const objects = new Map(earlier.items.map((object) => [namespacedName(object.metadata), object]));
  let reached = BigInt(earlier.resourceVersion);
  while (reached < present) {
    let heardAt = performance.now();
    const watch = { ...options, resourceVersion: String(reached), timeoutSeconds: WATCH_SECONDS };
    for await (const event of client.watch(resource, {
      ...watch,
      onEstablished: () => (heardAt = performance.now()),
    })) {
      const at = BigInt(
        event.type === 'BOOKMARK' ? event.resourceVersion : (event.object.metadata.resourceVersion ?? 0),
      );
      if (event.type !== 'BOOKMARK' && at <= present) {
        const key = namespacedName(event.object.metadata);
        if (event.type === 'DELETED') objects.delete(key);
        else objects.set(key, keep(event.object));
        heardAt = performance.now();
      }
      reached = at < present ? at : present;
      if (reached === present) break;
    }
    if (performance.now() - heardAt >= QUIET) break;
  }
  return { items: [...objects.values()], resourceVersion: String(reached), consistent: true };
}
