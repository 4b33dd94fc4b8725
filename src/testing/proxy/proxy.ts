import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { linesIn } from '../../kube/http/exchange.ts';
import { parseJson, stringifyExactly } from '../../model/exact-json.ts';
import { isRecord } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ControlPlane, Subject } from '../control-plane.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import { sendJson, serveOnLoopback } from '../loopback.ts';
import { type Call, parseCall } from './call.ts';
import { openUpstream, type Upstream } from './upstream.ts';

export type Verdict =
  | 'pass'
  /** Closes the connection; the server never hears of the request. */
  | 'drop-request'
  /** Closes the connection after the server has carried the request out. */
  | 'drop-reply'
  | { delay: number }
  /** Answers in the server's place. `retryAfter` is in seconds. */
  | { status: number; message?: string; reason?: string; retryAfter?: number };

export interface ObjectEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

/** A hook that gives nothing lets it pass. One that takes its time holds the call, or the watch, meanwhile. */
// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks has no return statement
type Answer<T> = T | void | Promise<T | void>;

export interface ProxyHooks {
  onRequest?(call: Call): Answer<Verdict>;
  /** The server has answered a call other than a watch, and the client has not heard yet. */
  onReply?(call: Call, reply: unknown): Answer<'pass' | 'drop-reply'>;
  /** `expire` ends the watch with a 410 in place of the event. */
  onEvent?(call: Call, event: ObjectEvent): Answer<'pass' | 'expire'>;
  /** Leaves an object out of lists and watches. */
  hides?(call: Call, object: KubeObject): boolean;
}

export interface ProxyOptions extends ProxyHooks {
  /** Whom the API server sees. Default: the administrator. */
  as?: Subject;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
}

export interface FaultProxy {
  /** The path of a kubeconfig that leads through the proxy. */
  readonly kubeconfig: string;
  /** Every request so far, in order of arrival. */
  readonly calls: readonly Call[];
  stop(): Promise<void>;
}

/** A loopback proxy to the API server that records each call, and lets hooks delay, refuse or drop it. */
export async function startProxy(plane: ControlPlane, options: ProxyOptions = {}): Promise<FaultProxy> {
  const upstream = await openUpstream(plane, options.as);
  const proxy = await startProxyTo(upstream, plane.directory, options);
  return { ...proxy, stop: () => proxy.stop().finally(upstream.close) };
}

/** The upstream stays open when the proxy stops, so that many proxies can share its connections. */
export async function startProxyTo(upstream: Upstream, directory: string, options: ProxyOptions): Promise<FaultProxy> {
  const token = randomUUID();
  const calls: Call[] = [];
  const { url, ca, stop } = await serveOnLoopback(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return sendJson(response, 401, statusOf({ status: 401 }));
    const body = await buffer(request);
    const call = parseCall(request.method ?? 'GET', request.url ?? '/', jsonIn(body));
    calls.push(call);
    await relay(call, response, options, () => upstream.send(call, request.headers, body));
  });
  const { namespace } = options;
  const kubeconfig = await writeKubeconfig(directory, { server: url, ca, credentials: { token }, namespace });
  return { kubeconfig, calls, stop: () => stop().then(() => rm(kubeconfig, { force: true })) };
}

async function relay(
  call: Call,
  response: ServerResponse,
  hooks: ProxyHooks,
  forward: () => Promise<IncomingMessage>,
): Promise<void> {
  const drop = (what: Call['dropped']): void => {
    call.dropped = what;
    response.destroy();
  };
  const verdict = (await hooks.onRequest?.(call)) ?? 'pass';
  if (verdict === 'drop-request') return drop('request');
  if (typeof verdict === 'object' && 'status' in verdict) {
    call.status = verdict.status;
    if (verdict.retryAfter !== undefined) response.setHeader('retry-after', verdict.retryAfter);
    return sendJson(response, verdict.status, statusOf(verdict));
  }
  if (typeof verdict === 'object') await sleep(verdict.delay);

  // A server that cannot be reached must look the same through the proxy.
  const reply = await forward().catch(() => undefined);
  if (!reply) return drop('request');
  const { statusCode: status = 500 } = reply;
  const {
    'content-length': _length,
    'transfer-encoding': _chunks,
    connection: _connection,
    ...headers
  } = reply.headers;
  call.status = status;
  if (call.verb === 'watch' && status === 200) {
    const hangUp = (): void => void reply.destroy();
    if (response.destroyed) return hangUp();
    response.on('close', hangUp);
    if (verdict === 'drop-reply') return drop('reply');
    response.writeHead(status, headers).flushHeaders();
    return pipeline(eventsOf(reply, call, hooks), response);
  }

  const body = await buffer(reply).catch(() => undefined);
  if (!body) return drop('reply');
  const parsed = hooks.onReply || hooks.hides ? jsonIn(body) : undefined;
  if ((await hooks.onReply?.(call, parsed)) === 'drop-reply' || verdict === 'drop-reply') return drop('reply');
  response.writeHead(status, headers).end(withoutHidden(parsed, call, hooks) ?? body);
}

async function* eventsOf(reply: IncomingMessage, call: Call, hooks: ProxyHooks): AsyncGenerator<string> {
  for await (const line of linesIn(reply)) {
    const event = objectEventIn(line);
    if (event && hooks.hides?.(call, event.object)) continue;
    if (event && (await hooks.onEvent?.(call, event)) === 'expire') {
      const object = statusOf({ status: 410, reason: 'Expired', message: 'too old resource version' });
      return yield `${stringifyExactly({ type: 'ERROR', object })}\n`;
    }
    yield `${line}\n`;
  }
}

function objectEventIn(line: string): ObjectEvent | undefined {
  const event = parseJson(line);
  const isChange = isRecord(event) && event.type !== 'BOOKMARK' && event.type !== 'ERROR';
  return isChange ? (event as unknown as ObjectEvent) : undefined;
}

function withoutHidden(list: unknown, call: Call, { hides }: ProxyHooks): string | undefined {
  if (!hides || !isRecord(list) || !Array.isArray(list.items)) return undefined;
  return stringifyExactly({ ...list, items: list.items.filter((item) => !hides(call, item)) });
}

function jsonIn(body: Buffer): unknown {
  return body.length > 0 ? parseJson(body.toString()) : undefined;
}

const REASONS: Record<number, string> = { 422: 'Invalid', 500: 'InternalError', 504: 'Timeout' };

function statusOf({ status: code, message, reason }: Extract<Verdict, { status: number }>): object {
  return {
    apiVersion: 'v1',
    kind: 'Status',
    status: 'Failure',
    code,
    reason: reason ?? REASONS[code] ?? STATUS_CODES[code]?.replaceAll(' ', ''),
    message: message ?? STATUS_CODES[code],
  };
}
