import { X509Certificate } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { type Listener, listen } from '../../controller/listen.ts';
import type { Logger } from '../../controller/logger.ts';
import { hasStatus } from '../../kube/errors.ts';
import { TimeoutError } from '../../kube/http/exchange.ts';
import { pause } from '../../kube/pause.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import type { KeyPair } from '../../pki/certificates.ts';
import type { AdmissionDecision } from '../metrics.ts';
import type { CertificateSource } from '../tls/source.ts';
import { Bodies, capConnections } from './limits.ts';
import { type AdmissionResult, ALLOWED, type DeleteAttempt, parseReview, responseTo, UNCHECKED } from './review.ts';

export interface WebhookOptions {
  log: Logger;
  /** Whether the path holds the token that only the API server should know. */
  admits(path: string): boolean;
  rule(deletion: DeleteAttempt, deadline: AbortSignal): AdmissionResult | Promise<AdmissionResult>;
  onDecision(decision: AdmissionDecision, duration: number): void;
}

interface Answer {
  decision: AdmissionDecision;
  status: number;
  body: unknown;
}

/** Of the time that the API server waits. The rest is for the answer to reach it. */
const RULING_SHARE = 0.8;
const RETRY_CERTIFICATE = 2 * SECOND;

/** The HTTPS side of the webhook. Whatever goes wrong in ruling on a deletion, the deletion is allowed. */
export class WebhookServer {
  /** When the certificate expires. Undefined until there is one. */
  expiry: number | undefined;

  readonly #options: WebhookOptions;
  readonly #server: Server;
  readonly #bodies = new Bodies();
  readonly #vouchFor: (request: IncomingMessage) => void;

  constructor(options: WebhookOptions) {
    this.#options = options;
    // The API server must be the one to close an idle connection, or a request could race with the closing.
    const limits = { keepAliveTimeout: 5 * MINUTE, requestTimeout: 10 * SECOND, handshakeTimeout: 10 * SECOND };
    this.#server = createServer(
      { ...limits, connectionsCheckingInterval: 5 * SECOND, noDelay: true },
      (request, response) => void this.#serve(request, response),
    );
    this.#vouchFor = capConnections(this.#server);
  }

  listen(port: number, host?: string): Promise<Listener> {
    return listen(this.#server, 'the webhook', port, host);
  }

  /** Runs until the signal aborts. While the source fails, the last certificate stays in use. */
  async keepCertificate(source: CertificateSource, signal: AbortSignal): Promise<void> {
    let cert = '';
    let lastProblem = '';
    while (!signal.aborted) {
      try {
        const pair = await source.current(signal);
        if (pair.cert !== cert) this.#present(pair);
        cert = pair.cert;
        lastProblem = '';
        await pause(source.period, signal);
      } catch (error) {
        // A conflict means that another replica has just done the same work.
        const isNews = !signal.aborted && !hasStatus(error, 409) && messageOf(error) !== lastProblem;
        if (isNews) this.#options.log.warn({ err: messageOf(error) }, "cannot get the webhook's certificate");
        lastProblem = messageOf(error);
        await pause(Math.min(source.period, RETRY_CERTIFICATE), signal);
      }
    }
  }

  #present(pair: KeyPair): void {
    this.#server.setSecureContext(pair);
    this.expiry = Date.parse(new X509Certificate(pair.cert).validTo);
    this.#options.log.info({ expires: new Date(this.expiry).toISOString() }, 'the webhook has a new certificate');
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const arrived = performance.now();
    const timeout = timeoutOf(request);
    const deadline = new AbortController();
    // For this reason, a read that is cut off makes the client drop its idle connections, which may be as dead.
    const timer = setTimeout(() => deadline.abort(new TimeoutError(timeout)), timeout * RULING_SHARE);
    response.on('close', () => response.writableEnded || deadline.abort());
    const { decision, status, body } = await this.#answer(request, deadline.signal);
    clearTimeout(timer);
    this.#bodies.release(request);
    // After a stall, a request may have waited in the kernel for longer than we know. Then its caller has hung up.
    const isLate = status === 200 && (performance.now() - arrived > timeout || !request.socket?.writable);
    if (isLate) this.#options.log.warn({ ruling: decision }, 'an answer came too late, so the deletion went unchecked');
    const text = JSON.stringify(body);
    const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) };
    response.writeHead(status, headers).end(text);
    this.#options.onDecision(isLate ? 'unchecked' : decision, performance.now() - arrived);
  }

  async #answer(request: IncomingMessage, deadline: AbortSignal): Promise<Answer> {
    const refusal = (status: number, message: string, decision: AdmissionDecision = 'malformed'): Answer => ({
      decision,
      status,
      body: { message },
    });
    if (!this.#options.admits(request.url?.split('?')[0] ?? ''))
      return refusal(404, "expected the path in the webhook's configuration", 'unauthenticated');
    this.#vouchFor(request);
    if (request.method !== 'POST') return refusal(405, 'expected a POST');
    const body = await this.#bodies.read(request, deadline);
    if (body === 'too-large') return refusal(413, 'the body is larger than any review');
    if (body === 'no-room') return refusal(503, 'too many large bodies are in flight', 'unchecked');
    if (body === 'too-slow') return refusal(408, 'the body did not end in time', 'unchecked');
    const review = parseReview(body.toString());
    if (review.type === 'malformed') return refusal(400, review.problem);
    const ruling = review.type === 'deletion' ? await this.#rule(review.deletion, deadline) : ALLOWED;
    return { decision: ruling.decision, status: 200, body: responseTo(review.uid, ruling) };
  }

  async #rule(deletion: DeleteAttempt, deadline: AbortSignal): Promise<AdmissionResult> {
    try {
      return await this.#options.rule(deletion, deadline);
    } catch (error) {
      this.#options.log.warn({ err: messageOf(error) }, 'a deletion was allowed unchecked');
      return UNCHECKED;
    }
  }
}

/** How long the API server says that it will wait. */
function timeoutOf({ url = '' }: IncomingMessage): number {
  return Number(/[?&]timeout=(\d{1,2})s/.exec(url)?.[1] ?? 3) * SECOND;
}
