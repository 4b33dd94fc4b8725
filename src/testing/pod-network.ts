// The API server reaches Pods and nodes through this proxy. So a webhook's configuration stays as its makers wrote it,
// and works exactly while its Service has an endpoint.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

export const EGRESS_FILE = 'egress.json';
const SOCKET = 'pod-network';
/** An endpoint may not be on loopback. This range is reserved for tests, and nothing ever dials it. */
const POD_RANGE = '198.18.';
let addresses = 0;

export function nextPodAddress(): string {
  addresses++;
  return `${POD_RANGE}${(addresses >> 8) & 255}.${addresses & 255}`;
}

/** Connects a port of any Pod to that port on loopback, and refuses other addresses. Gives the way to stop it. */
export async function startPodNetwork(directory: string): Promise<() => Promise<void>> {
  const server = createServer().on('connect', ({ url = '' }, caller) => {
    const [host = '', port] = url.split(':');
    const refuse = (): void => void caller.end('HTTP/1.1 502 connect: connection refused\r\n\r\n');
    caller.on('error', () => caller.destroy());
    if (host !== '127.0.0.1' && !host.startsWith(POD_RANGE)) return refuse();
    const pod = connect(Number(port), '127.0.0.1').once('error', refuse);
    pod.once('connect', () => {
      pod.off('error', refuse);
      caller.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(caller, pod, caller, () => pod.destroy());
    });
  });
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: SOCKET } } };
  const configuration = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection }],
  };
  await writeFile(join(directory, EGRESS_FILE), JSON.stringify(configuration));
  await once(server.listen(join(directory, SOCKET)), 'listening');
  return async () => void server.close();
}
