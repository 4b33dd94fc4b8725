import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { listen } from '../controller/listen.ts';
import { messageOf } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import { createAuthority, issueServerCertificate, type KeyPair } from '../pki/certificates.ts';

export interface LoopbackServer {
  readonly url: string;
  readonly port: number;
  /** The certificate to trust, in PEM. */
  readonly ca: string;
  stop(): Promise<void>;
}

/** Made once, because an exploration starts hundreds of servers. */
let identity: Promise<KeyPair & { ca: string }> | undefined;

/** An HTTPS server on a free loopback port. If `handle` throws, the answer is a 500 that says why. */
export async function serveOnLoopback(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void> | void,
): Promise<LoopbackServer> {
  identity ??= createIdentity();
  const { ca, ...keyPair } = await identity;
  const server = createServer(keyPair);
  // Closing an idle connection races with the client's next request, which would be a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      await handle(request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(500, { 'content-type': 'text/plain' }).end(messageOf(error));
    }
  };
  server.on('request', (request, response) => void answer(request, response));
  const { port, close } = await listen(server, 'HTTPS', 0, '127.0.0.1');
  return { url: `https://127.0.0.1:${port}`, port, ca, stop: close };
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(stringifyExactly(body));
}

async function createIdentity(): Promise<KeyPair & { ca: string }> {
  const authority = await createAuthority('unmoor loopback authority');
  return { ...(await issueServerCertificate(authority, { hosts: ['127.0.0.1'] })), ca: authority.cert };
}
