import { X509Certificate } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { type Listener, listen } from '../../controller/listen.ts';
import type { Logger } from '../../controller/logger.ts';
import { hasStatus } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import type { KeyPair } from '../../pki/certificates.ts';
import type { AdmissionDecision } from '../metrics.ts';
import type { CertificateSource } from '../tls/source.ts';
import { type AdmissionResult, ALLOWED, type DeleteAttempt, parseReview, responseTo, UNCHECKED } from './review.ts';

export interface WebhookOptions {
  log: Logger;
  /** Whether the path holds the token that only the API server should know. */
  admits(path: string): boolean;
  rule(deletion: DeleteAttempt, timeout: number): AdmissionResult | Promise<AdmissionResult>;
  onDecision(decision: AdmissionDecision, duration: number): void;
}

interface Answer {
  decision: AdmissionDecision;
  status: number;
  body: unknown;
}

/** Twice the largest object that an API server accepts. */
const LARGEST_BODY = 6 * 1024 * 1024;
const RETRY_CERTIFICATE = 2 * SECOND;

/** The HTTPS side of the webhook. Whatever goes wrong in ruling on a deletion, the deletion is allowed. */
export class WebhookServer {
  /** When the certificate expires. Undefined until there is one. */
  expiry: number | undefined;

  readonly #options: WebhookOptions;
  readonly #server: Server;

  constructor(options: WebhookOptions) {
    this.#options = options;
    // The API server must be the one to close an idle connection, or a request could race with the closing.
    const limits = { keepAliveTimeout: 5 * MINUTE, requestTimeout: 10 * SECOND, handshakeTimeout: 10 * SECOND };
    this.#server = createServer(
      { ...limits, noDelay: true },
      (request, response) => void this.#serve(request, response),
    );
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
    const started = performance.now();
    const { decision, status, body } = await this.#answer(request);
    const text = JSON.stringify(body);
    const headers = { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) };
    response.writeHead(status, headers).end(text);
    this.#options.onDecision(decision, performance.now() - started);
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    const refusal = (status: number, message: string): Answer => ({ decision: 'malformed', status, body: { message } });
    if (!this.#options.admits(request.url?.split('?')[0] ?? ''))
      return { ...refusal(404, "expected the path in the webhook's configuration"), decision: 'unauthenticated' };
    if (request.method !== 'POST') return refusal(405, 'expected a POST');
    const text = await bodyOf(request);
    if (text === undefined) return refusal(413, `the body is larger than ${LARGEST_BODY} bytes`);
    const review = parseReview(text);
    if (review.type === 'malformed') return refusal(400, review.problem);
    const ruling = await this.#rule(review.type === 'deletion' ? review.deletion : undefined, timeoutOf(request));
    return { decision: ruling.decision, status: 200, body: responseTo(review.uid, ruling) };
  }

  async #rule(deletion: DeleteAttempt | undefined, timeout: number): Promise<AdmissionResult> {
    try {
      return deletion ? await this.#options.rule(deletion, timeout) : ALLOWED;
    } catch (error) {
      this.#options.log.warn({ err: messageOf(error) }, 'a deletion was allowed unchecked');
      return UNCHECKED;
    }
  }
}

/** Half of the time that the API server says it will wait, which leaves the rest for the answer to reach it. */
function timeoutOf({ url = '' }: IncomingMessage): number {
  const seconds = /[?&]timeout=(\d{1,2})s/.exec(url)?.[1] ?? 3;
  return (Number(seconds) * SECOND) / 2;
}

/** Undefined as soon as it is known to be too large. The rest is discarded, since a reset could lose the answer. */
function bodyOf(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve) => {
    if (Number(request.headers['content-length']) > LARGEST_BODY) resolve(undefined);
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > LARGEST_BODY) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
  });
}
