import { type IncomingMessage, type RequestOptions, request } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { onAbort, type Signals } from './abort.ts';

/** Each chunk is a trip to the thread pool and back, which waits for whatever else is being parsed. */
const UNZIPPED_CHUNK = 256 * 1024;

export class TimeoutError extends Error {
  readonly limit: number;

  constructor(limit: number) {
    super('timed out');
    this.limit = limit;
  }
}

/** Our own limit ran out, or that of a caller's `AbortSignal.timeout`. */
export function isTimeout(cause: unknown): boolean {
  return cause instanceof TimeoutError || (cause instanceof DOMException && cause.name === 'TimeoutError');
}

interface Limits {
  /** Milliseconds until the end of the answer; zero for no limit. */
  timeout: number;
  signals: Signals;
}

/** Sends one request. The limits go on applying while its answer is read. */
export function exchange(options: RequestOptions, body: Buffer | undefined, limits: Limits): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let incoming: IncomingMessage | undefined;
    const stop = (reason: unknown): void => {
      finish();
      reject(reason);
      (incoming ?? outgoing).destroy(reason as Error);
    };
    const finish = (): void => {
      forget();
      clearTimeout(timer);
    };
    for (const signal of limits.signals) signal?.throwIfAborted();
    const outgoing = request(options, (response) => {
      incoming = response;
      resolve(response);
    });
    const forget = onAbort(limits.signals, stop);
    const timer =
      limits.timeout > 0 ? setTimeout(() => stop(new TimeoutError(limits.timeout)), limits.timeout) : undefined;
    // As text, the body goes out in one write with the headers. Latin-1 leaves the bytes of both as they are.
    outgoing.on('error', reject).on('close', finish).end(body?.toString('latin1'), 'latin1');
  });
}

export async function readBody(response: IncomingMessage): Promise<Buffer> {
  // Listeners cost less than iterating over the stream, which counts in thousands of small requests.
  const bytes = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    response
      .on('data', (chunk: Buffer) => chunks.push(chunk))
      .on('end', () => resolve(Buffer.concat(chunks)))
      .on('error', reject);
    if (response.destroyed) reject(response.errored);
  });
  return response.headers['content-encoding'] === 'gzip'
    ? promisify(gunzip)(bytes, { chunkSize: UNZIPPED_CHUNK })
    : bytes;
}

/** The lines of a stream that are not empty. Unlike `readline`, it reads no faster than they are taken. */
export async function* linesIn(response: IncomingMessage): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines.filter(Boolean);
  }
  if (unfinished) yield unfinished;
}
