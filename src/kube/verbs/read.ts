import { setImmediate } from 'node:timers/promises';
import { builtin } from '../../model/builtins.ts';
import { parseJson } from '../../model/exact-json.ts';
import { stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import type { GetOptions, ListOptions, LogOptions, Name, ObjectList } from '../api.ts';
import type { Reply, Request, Transport } from '../http/transport.ts';
import { acceptHeader, received, saysGone } from './objects.ts';
import { PageSize } from './page-size.ts';
import { collectionPath, objectPath } from './paths.ts';
import { COMPACT_LIST, decodeMetadataPage } from './protobuf.ts';

interface Page {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: KubeObject[] | null;
}

const MOST_RESTARTS = 2;
/** Most lists put their own metadata before their items. */
const LEADING_TOKEN = /^[^[]*"continue":"([\w=-]+)"/;
const HEAD_LENGTH = 4096;

export async function get(
  transport: Transport,
  resource: Resource,
  name: Name,
  { metadataOnly, signal }: GetOptions = {},
): Promise<KubeObject | undefined> {
  const path = objectPath(resource, name);
  const reply = await transport.send({ method: 'GET', path, headers: acceptHeader(metadataOnly), signal });
  if (saysGone(reply.refusal, resource, name)) return undefined;
  return received(resource, transport.objectIn(reply), metadataOnly);
}

export async function list(transport: Transport, resource: Resource, options: ListOptions = {}): Promise<ObjectList> {
  const { metadataOnly, keep = (object: KubeObject): KubeObject => object } = options;
  let result: ObjectList = { items: [], resourceVersion: '', consistent: true };
  let token: string | undefined;
  let restarts = 0;
  let ahead: { token: string; reply: Promise<Reply> } | undefined;
  const size = new PageSize(options);
  const fetchPage = async (from: string | undefined): Promise<Reply> => {
    // Time in which this process was busy says nothing of the server.
    const started = performance.nodeTiming.idleTime;
    const reply = await transport.send(pageRequest(resource, options, size.limit, from));
    if (!reply.refusal) size.adapt(performance.nodeTiming.idleTime - started);
    return reply.refusal && reply.refusal.status >= 500 && size.retreat() ? fetchPage(from) : reply;
  };
  for (;;) {
    const reply = await (ahead && ahead.token === token ? ahead.reply : fetchPage(token));
    ahead = undefined;
    if (token && reply.refusal?.status === 410) {
      // The server usually offers a token that goes on from the same key, at a later moment.
      const offered = stringAt(parseJson(reply.text), 'metadata.continue');
      if (offered && offered !== token) result.consistent = false;
      else if (restarts++ < MOST_RESTARTS) result = { items: [], resourceVersion: '', consistent: true };
      else throw reply.refusal;
      token = result.consistent ? undefined : offered;
      continue;
    }
    const compact = reply.protobuf && decodeMetadataPage(reply.protobuf);
    const next = compact ? compact.metadata.continue : LEADING_TOKEN.exec(reply.text.slice(0, HEAD_LENGTH))?.[1];
    if (next) {
      // The server prepares the next page while we parse this one. Its failure is met when that page is awaited.
      ahead = { token: next, reply: fetchPage(next) };
      ahead.reply.catch(() => {});
      await setImmediate();
    }
    const page = compact ? { ...compact, items: compact.items() as KubeObject[] } : transport.parse<Page>(reply);
    // Taking any other object for an empty list would make everything of this kind look deleted.
    if (page.items === undefined && !stringAt(page, 'kind')?.endsWith('List')) throw transport.unexpected('no list');
    for (const item of page.items ?? []) result.items.push(keep(received(resource, item, metadataOnly)));
    options.onPage?.(page.items?.length ?? 0);
    // The first page's, so that a watch from it misses no change to the early pages.
    result.resourceVersion ||= page.metadata?.resourceVersion ?? '';
    token = page.metadata?.continue;
    if (!token) return result;
  }
}

export async function logs(transport: Transport, pod: Name, options: LogOptions = {}): Promise<string> {
  const { container, previous, tailLines, limitBytes, timestamps, signal } = options;
  const path = objectPath(builtin.pod, pod, 'log');
  const query = { container, previous, tailLines, limitBytes, timestamps };
  const headers = { accept: 'application/json, */*' };
  const { refusal, text } = await transport.send({ method: 'GET', path, query, headers, signal });
  if (refusal) throw refusal;
  return text;
}

function pageRequest(resource: Resource, options: ListOptions, limit: number, token: string | undefined): Request {
  const { namespace, labelSelector, fieldSelector, metadataOnly, signal } = options;
  const headers = acceptHeader(metadataOnly, 'List');
  if (metadataOnly && options.compact) headers.accept = `${COMPACT_LIST},${headers.accept}`;
  return {
    method: 'GET',
    path: collectionPath(resource, namespace),
    query: { labelSelector, fieldSelector, limit, continue: token },
    headers,
    timeout: options.pageTimeout,
    signal,
  };
}
