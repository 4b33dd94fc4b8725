import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import pLimit, { type LimitFunction } from 'p-limit';
import { UsageError } from '../../model/errors.ts';
import { parseJson, stringifyExactly } from '../../model/exact-json.ts';
import { isRecord } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { safeWarning } from '../../secrets/replies.ts';
import { type ConnectOptions, DEFAULT_REQUEST_TIMEOUT, type RawRequest } from '../api.ts';
import { type Credential, Credentials } from '../auth/credentials.ts';
import type { Settings } from '../config/settings.ts';
import { ApiError, ConnectionError } from '../errors.ts';
import { pause } from '../pause.ts';
import { abortable, type Signals } from './abort.ts';
import { Connections } from './connections.ts';
import { exchange, isTimeout, readBody } from './exchange.ts';
import { attemptFailureOf, connectionError } from './failure.ts';
import { type AttemptFailure, mayHaveHappened, parseRetryAfter, retryDelay } from './retry.ts';
import { refusalOf, warningsIn } from './status.ts';

export interface Request extends RawRequest {
  /** Whether sending it twice does no more than sending it once. Default: only if it is a GET. */
  repeatable?: boolean;
  /** A successful answer is left unread, does not count against the bound on requests, and may last this long. */
  streamFor?: number;
  /** In place of the client's `requestTimeout`. */
  timeout?: number;
  onWarning?: (text: string) => void;
}

export interface Reply {
  response: IncomingMessage;
  text: string;
  /** In place of `text`, for a request that accepts it. */
  protobuf?: Buffer;
  refusal?: ApiError;
  /** An earlier attempt may have been carried out, so a refusal may be the echo of our own write. */
  repeated?: boolean;
}

type Attempt = { reply: Reply; failure?: AttemptFailure } | { error: ConnectionError; failure?: AttemptFailure };

const DEFAULT_CONNECTIONS = 32;

/** Carries requests to one server: credentials, connections, limits and retries. */
export class Transport {
  readonly #settings: Settings;
  readonly #options: ConnectOptions;
  readonly #limit: LimitFunction;
  /** What comes before each path, for a server behind a gateway. */
  readonly #prefix: string;
  readonly #credentials: Credentials;
  readonly #closed = new AbortController();
  #pool?: { cert?: string; connections: Connections };
  #hasAnswered = false;

  constructor(settings: Settings, options: ConnectOptions) {
    const { connections = DEFAULT_CONNECTIONS } = options;
    if (!(connections >= 1)) throw new UsageError(`a client needs at least one connection, not ${connections}`);
    this.#settings = settings;
    this.#options = options;
    this.#limit = pLimit(connections);
    this.#prefix = settings.endpoint.url.pathname.replace(/\/+$/, '');
    this.#credentials = new Credentials(settings.credentials, this.#closed.signal);
  }

  /** The last answer, which may be a refusal. */
  async send(request: Request): Promise<Reply> {
    if (this.#options.readOnly && request.method !== 'GET' && !request.query?.dryRun)
      throw new UsageError(`this client is read-only, and will not ${request.method} ${request.path}`);
    const { repeatable = request.method === 'GET' } = request;
    const signals = this.#signalsOf(request);
    const work = (): Promise<Attempt> => this.#authenticated(request, signals);
    const history = { retries: 0, waited: 0 };
    let repeated = false;
    for (;;) {
      const attempt = await (request.streamFor === undefined ? abortable(this.#limit(work), signals) : work());
      const { failure } = attempt;
      const delay = failure && retryDelay(failure, repeatable, history);
      if (!failure || delay === undefined) {
        if ('error' in attempt) throw attempt.error;
        return repeated ? { ...attempt.reply, repeated } : attempt.reply;
      }
      repeated ||= mayHaveHappened(failure);
      history.retries++;
      history.waited += delay;
      // Requests that were refused together should not come back together.
      await pause(delay * (1 + Math.random() / 4), ...signals);
    }
  }

  /** The answer as a Kubernetes object; a refusal is thrown. */
  objectIn(reply: Reply): KubeObject {
    const object = this.parse<KubeObject>(reply);
    if (isRecord(object.metadata)) return object;
    throw this.unexpected('JSON that is not a Kubernetes object');
  }

  async json<T>(request: Request): Promise<T> {
    return this.parse<T>(await this.send(request));
  }

  parse<T>({ refusal, text, response }: Reply): T {
    if (refusal) throw refusal;
    const value = parseJson(text);
    if (typeof value === 'object' && value !== null) return value as T;
    throw this.unexpected(`${response.headers['content-type'] ?? 'something'} that is not a JSON object`);
  }

  unexpected(what: string): ConnectionError {
    const { server } = this.#settings.destination;
    return new ConnectionError(`${server} answered with ${what}; is it a Kubernetes API server?`);
  }

  /** What to throw when a request, or the reading of its answer, has failed. An abort throws its own reason. */
  failure(request: Request, cause: unknown): ConnectionError {
    // What cut off this connection without a word has probably cut off the idle ones too.
    if (isTimeout(cause)) this.#pool?.connections.dropIdle();
    for (const signal of this.#signalsOf(request)) signal?.throwIfAborted();
    return connectionError(this.#settings, request, cause);
  }

  close(): void {
    this.#closed.abort(new ConnectionError('the client is closed'));
    this.#pool?.connections.destroy();
  }

  /** One attempt, and a second if a 401 can be answered with a fresh credential. */
  async #authenticated(request: Request, signals: Signals): Promise<Attempt> {
    for (const signal of signals) signal?.throwIfAborted();
    const credential = this.#credentials.ready ?? (await abortable(this.#credentials.current(), signals));
    const attempt = await this.#attempt(request, credential, signals);
    if (!('reply' in attempt) || attempt.reply.refusal?.status !== 401) return attempt;
    const fresh = await abortable(this.#credentials.replacementFor(credential), signals);
    return fresh ? this.#attempt(request, fresh, signals) : attempt;
  }

  async #attempt(request: Request, credential: Credential, signals: Signals): Promise<Attempt> {
    const body = request.body === undefined ? undefined : Buffer.from(stringifyExactly(request.body));
    const target = this.#targetOf(request, credential, body);
    const timeout = request.streamFor ?? request.timeout ?? this.#options.requestTimeout ?? DEFAULT_REQUEST_TIMEOUT;
    const started = performance.now();
    let reply: Reply;
    try {
      const response = await exchange(target, body, { timeout, signals });
      const streams = request.streamFor !== undefined && response.statusCode === 200;
      const bytes = streams ? undefined : await readBody(response);
      const isProtobuf = response.headers['content-type']?.includes('protobuf');
      reply = isProtobuf ? { response, text: '', protobuf: bytes } : { response, text: bytes?.toString() ?? '' };
    } catch (cause) {
      return { error: this.failure(request, cause), failure: attemptFailureOf(cause, this.#hasAnswered) };
    }
    return this.#judge(request, reply, performance.now() - started);
  }

  #judge(request: Request, reply: Reply, latency: number): Attempt {
    const { statusCode: status = 0, headers } = reply.response;
    this.#hasAnswered = true;
    this.#options.onResponse?.({ method: request.method, path: pathOf(request), status, latency });
    const isWrite = request.method !== 'GET' && !request.query?.dryRun;
    for (const warning of headers.warning ? warningsIn(headers.warning) : [])
      for (const { onWarning } of [this.#options, request]) onWarning?.(safeWarning(warning, request), { isWrite });
    if (status >= 200 && status < 300) return { reply };
    const refusal =
      status === 401
        ? new ApiError(status, 'Unauthorized', this.#settings.unauthorized)
        : refusalOf(status, reply.text, request);
    const retryAfter = parseRetryAfter(headers['retry-after']);
    return {
      reply: { ...reply, refusal },
      failure: { type: 'refusal', status, message: refusal.message, latency, retryAfter },
    };
  }

  #targetOf(request: Request, credential: Credential, body: Buffer | undefined): RequestOptions {
    const headers = Object.assign({}, this.#settings.headers);
    if (credential.authorization) headers.authorization = credential.authorization;
    if (body) {
      headers['content-type'] = 'application/json';
      // Without a length, Node sends the body of a DELETE unframed, and the server never sees its preconditions.
      headers['content-length'] = body.length;
    }
    return {
      method: request.method,
      path: this.#prefix + pathOf(request),
      agent: this.#connectionsFor(credential),
      headers: Object.assign(headers, request.headers),
      // The connections know it. Left out, Node works it out again for each request.
      servername: '',
    };
  }

  /** A connection keeps the identity that it was opened with, so a new certificate needs new ones. */
  #connectionsFor(credential: Credential): Connections {
    if (!this.#pool || this.#pool.cert !== credential.cert) {
      const connections = new Connections(this.#settings.endpoint, credential);
      this.#pool?.connections.retire();
      this.#pool = { cert: credential.cert, connections };
    }
    return this.#pool.connections;
  }

  #signalsOf(request: Request): Signals {
    return [request.signal, this.#options.signal, this.#closed.signal];
  }
}

function pathOf({ path, query }: Request): string {
  let result = path;
  for (const key in query) {
    const value = query[key];
    if (value !== undefined)
      result += `${result.includes('?') ? '&' : '?'}${encodeURIComponent(key)}=${encodeURIComponent(value)}`;
  }
  return result;
}
