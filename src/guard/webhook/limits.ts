// Bounds on what callers can make the webhook hold: about 64 MiB of bodies, and 512 connections.

import type { Server, Socket } from 'node:net';
import type { Readable } from 'node:stream';

type Request = Readable & { headers: { 'content-length'?: string } };

const MIB = 1024 * 1024;
/** Twice the largest object that an API server accepts. */
const LARGEST_BODY = 6 * MIB;
/** Most reviews fit in this, and so never depend on what others have left. */
const OWN_BYTES = 64 * 1024;
const SHARED_BYTES = 32 * MIB;
const MOST_CONNECTIONS = 512;

/** Reads the bodies of requests, within one budget. */
export class Bodies {
  readonly #borrowed = new Map<Request, number>();
  #left = SHARED_BYTES;

  /** It gives up as soon as it can. The rest is then discarded, since a reset could lose the answer. */
  read(request: Request, deadline: AbortSignal): Promise<Buffer | 'too-large' | 'no-room' | 'too-slow'> {
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const end = (problem?: 'too-large' | 'no-room' | 'too-slow'): void => {
        request.off('data', take).off('end', end).resume();
        resolve(problem ?? Buffer.concat(chunks));
        chunks.length = 0;
      };
      const take = (chunk: Buffer): void => {
        size += chunk.length;
        if (size > LARGEST_BODY) end('too-large');
        else if (this.#borrow(request, size - OWN_BYTES)) chunks.push(chunk);
        else end('no-room');
      };
      request.on('data', take).on('end', end);
      deadline.addEventListener('abort', () => end('too-slow'));
      if (Number(request.headers['content-length']) > LARGEST_BODY) end('too-large');
    });
  }

  /** Call it once the request has been answered: what was parsed takes room too. */
  release(request: Request): void {
    this.#left += this.#borrowed.get(request) ?? 0;
    this.#borrowed.delete(request);
  }

  #borrow(request: Request, total: number): boolean {
    if (total <= 0) return true;
    this.release(request);
    if (total > this.#left) return false;
    this.#left -= total;
    this.#borrowed.set(request, total);
    return true;
  }
}

/**
 * A connection beyond the cap takes the place of the oldest, since to turn it away would let idle ones lock the API
 * server out. The function that is returned marks a request's connection as the API server's: those go last.
 */
export function capConnections(server: Server, most = MOST_CONNECTIONS): (request: { socket: Socket }) => void {
  const [strangers, known] = [new Map<string, Socket>(), new Map<string, Socket>()];
  // A request shows only the TLS socket, which has the address of the one beneath it.
  const peerOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;
  const forget = (peer: string): boolean => strangers.delete(peer) || known.delete(peer);
  server.on('connection', (socket) => {
    if (strangers.size + known.size >= most) {
      // Some room is always kept for strangers, because every connection begins as one.
      const [[oldest, itsSocket] = []] = strangers.size > most / 4 ? strangers : known;
      if (oldest) forget(oldest);
      itsSocket?.destroy();
    }
    const peer = peerOf(socket);
    strangers.set(peer, socket);
    socket.on('close', () => (strangers.get(peer) ?? known.get(peer)) === socket && forget(peer));
  });
  return (request) => {
    const peer = peerOf(request.socket);
    const socket = strangers.get(peer) ?? known.get(peer);
    forget(peer);
    if (socket) known.set(peer, socket);
  };
}
