import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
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
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      await handle(request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(500, { 'content-type': 'text/plain' }).end(messageOf(error));
    }
  };
  server.on('request', (request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `https://127.0.0.1:${port}`,
    port,
    ca,
    async stop(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(stringifyExactly(body));
}

async function createIdentity(): Promise<KeyPair & { ca: string }> {
  const authority = await createAuthority('unmoor loopback authority');
  return { ...(await issueServerCertificate(authority, { hosts: ['127.0.0.1'] })), ca: authority.cert };
}
