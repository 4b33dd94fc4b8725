import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { ControlPlane } from '../../src/testing/control-plane.ts';

export interface Meter {
  /** The path of a kubeconfig that leads through it. */
  kubeconfig: string;
  /** What the server has sent since the last call, as it was on the wire. */
  takeBytes(): number;
  stop(): void;
}

/** A TCP relay to the API server that counts. */
export async function startMeter(plane: ControlPlane): Promise<Meter> {
  const { hostname: host, port } = new URL(plane.server);
  let bytes = 0;
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host, port: Number(port), noDelay: true });
    server.on('data', ({ length }) => (bytes += length));
    pipeline(client, server, client, () => {});
  }).listen(0, host);
  await once(relay, 'listening');
  const kubeconfig = join(plane.directory, 'metered.kubeconfig');
  const address = `https://${host}:${(relay.address() as AddressInfo).port}`;
  await writeFile(kubeconfig, (await readFile(plane.kubeconfig, 'utf8')).replace(plane.server, address));
  return {
    kubeconfig,
    takeBytes(): number {
      const taken = bytes;
      bytes = 0;
      return taken;
    },
    stop: () => void relay.close(),
  };
}
