import { SECOND } from '../../model/duration.ts';
import { parseJson } from '../../model/exact-json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import type { WatchEvent, WatchOptions } from '../api.ts';
import { linesIn } from '../http/exchange.ts';
import { statusError } from '../http/status.ts';
import type { Request, Transport } from '../http/transport.ts';
import { acceptHeader, received } from './objects.ts';
import { collectionPath } from './paths.ts';

type WireEvent = { type: WatchEvent['type'] | 'ERROR'; object: KubeObject };

const SHORTEST_WATCH_SECONDS = 300;
/** A watch that outlives its timeout by this much is on a connection that died silently. */
const OVERRUN = 30 * SECOND;

export async function* watch(
  transport: Transport,
  resource: Resource,
  options: WatchOptions,
): AsyncGenerator<WatchEvent> {
  const { namespace, labelSelector, fieldSelector, resourceVersion, metadataOnly, signal } = options;
  // Spread out, so that watches that began together do not all end together.
  const timeoutSeconds = options.timeoutSeconds || Math.round(SHORTEST_WATCH_SECONDS * (1 + Math.random()));
  const request: Request = {
    method: 'GET',
    path: collectionPath(resource, namespace),
    query: { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds, labelSelector, fieldSelector },
    headers: { ...acceptHeader(metadataOnly), 'accept-encoding': 'identity' },
    streamFor: timeoutSeconds * SECOND + OVERRUN,
    signal,
  };
  for await (const line of linesOf(transport, request, options.onEstablished)) {
    const event = parseJson(line) as WireEvent | undefined;
    if (!event?.object?.metadata) throw transport.unexpected('a watch event that cannot be read');
    const { type, object } = event;
    if (type === 'ERROR') throw statusError(object);
    if (type === 'BOOKMARK') yield { type, resourceVersion: object.metadata.resourceVersion ?? resourceVersion };
    else yield { type, object: received(resource, object, metadataOnly) };
  }
}

async function* linesOf(transport: Transport, request: Request, onEstablished?: () => void): AsyncGenerator<string> {
  const { response, refusal } = await transport.send(request);
  if (refusal) throw refusal;
  onEstablished?.();
  try {
    yield* linesIn(response);
  } catch (cause) {
    throw transport.failure(request, cause);
  }
}
