import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { messageOf, UnmoorError } from '../model/errors.ts';

export interface Listener {
  readonly port: number;
  /** Cuts every connection, those that are still in their TLS handshake too. */
  close(): Promise<void>;
}

/** Port 0 takes any free port, and no host means every interface. `what` completes "cannot serve …". */
export async function listen(server: Server, what: string, port: number, host?: string): Promise<Listener> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(port, host), 'listening').catch((cause) => {
    throw new UnmoorError('listen', `cannot serve ${what} on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
