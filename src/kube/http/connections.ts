import { once } from 'node:events';
import { Agent, type ClientRequestArgs } from 'node:http';
import { isIP, connect as netConnect, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { SECOND } from '../../model/duration.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import type { Credential } from '../auth/credentials.ts';
import { addressOf } from '../config/proxy.ts';
import { openTunnel } from './tunnel.ts';

export interface Endpoint {
  url: URL;
  /** Left out: the authorities that Node trusts. */
  ca?: string | string[];
  insecure: boolean;
  serverName?: string;
  proxy?: URL;
}

/** Load balancers drop idle connections silently after a minute or so. We let go first. */
const IDLE_LIMIT = 30 * SECOND;
const CONNECT_LIMIT = 15 * SECOND;

/** No connection was made, so nothing was sent. */
export class DialError extends Error {}

/** Keep-alive connections to one server, with one client certificate. */
export class Connections extends Agent {
  readonly #endpoint: Endpoint;
  readonly #secureContext: tls.SecureContext | undefined;
  readonly #dialling = new Set<() => void>();
  /** From a connection whose server was verified. It spares later ones the certificates. */
  #session: Buffer | undefined;
  #retired = false;

  constructor(endpoint: Endpoint, credential: Credential) {
    super({ keepAlive: true, timeout: IDLE_LIMIT });
    this.#endpoint = endpoint;
    // Parsing the certificates for each connection would cost more than its handshake.
    this.#secureContext = endpoint.url.protocol === 'https:' ? secureContextOf(endpoint, credential) : undefined;
  }

  /** Lets the requests in flight finish, and keeps no connection after them. */
  retire(): void {
    this.#retired = true;
    this.dropIdle();
  }

  dropIdle(): void {
    for (const socket of Object.values(this.freeSockets).flat()) socket?.destroy();
  }

  override destroy(): void {
    for (const giveUp of this.#dialling) giveUp();
    super.destroy();
  }

  override keepSocketAlive(socket: Duplex): boolean {
    return !this.#retired && Boolean(super.keepSocketAlive(socket));
  }

  override createConnection(_: ClientRequestArgs, done: (error: Error | null, socket: Duplex) => void): undefined {
    this.#dial().then(
      (socket) => done(null, socket),
      (cause) => (done as (error: Error) => void)(new DialError(messageOf(cause), { cause })),
    );
  }

  async #dial(): Promise<Socket> {
    const { url, proxy, serverName, insecure } = this.#endpoint;
    const first = addressOf(proxy ?? url);
    let socket = netConnect({ ...first, noDelay: true, keepAlive: true, keepAliveInitialDelay: IDLE_LIMIT });
    const giveUp = (): void => void socket.destroy(new Error('timed out'));
    const timer = setTimeout(giveUp, CONNECT_LIMIT);
    this.#dialling.add(giveUp);
    try {
      await ready(socket, 'connect');
      if (proxy?.protocol === 'https:') {
        // kubectl trusts the cluster's authority for the proxy too.
        socket = this.#secure(socket, first.host, insecure);
        await ready(socket, 'secureConnect');
      }
      if (proxy) await openTunnel(socket, proxy, url);
      if (url.protocol === 'http:') return socket;
      socket = this.#secure(socket, serverName ?? addressOf(url).host, insecure, this.#session);
      await ready(socket, 'secureConnect');
      return socket.on('session', (session: Buffer) => (this.#session = session));
    } catch (error) {
      this.#session = undefined;
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
      this.#dialling.delete(giveUp);
    }
  }

  #secure(socket: Socket, name: string, insecure: boolean, session?: Buffer): Socket {
    return tls.connect({
      socket,
      session,
      secureContext: this.#secureContext,
      servername: isIP(name) ? undefined : name,
      rejectUnauthorized: !insecure,
      checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
    });
  }
}

/** The listener stays, so that an error between two steps fails the next step and not the process. */
async function ready(socket: Socket, event: string): Promise<void> {
  socket.on('error', () => socket.destroy());
  await once(socket, event);
}

function secureContextOf({ ca }: Endpoint, { cert, key }: Credential): tls.SecureContext {
  try {
    // kubectl accepts an intermediate authority as the root of trust.
    return tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  } catch (cause) {
    throw new UsageError(`the client certificate or its key cannot be used: ${messageOf(cause)}`, { cause });
  }
}
