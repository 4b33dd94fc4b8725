// What can stand between a client and a server, all on loopback.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer, request } from 'node:https';
import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { serveOnLoopback } from '../../src/testing/loopback.ts';

/** Passes requests on to the control plane. `intercept` may edit one, delay it, or return 'lose-reply'. */
export function startGateway(plane, intercept) {
  return serveOnLoopback(async (incoming, outgoing) => {
    const body = await buffer(incoming);
    const verdict = await intercept(incoming);
    const { method, headers, url } = incoming;
    const options = { method, headers, ca: plane.authority.cert, agent: false };
    const [answer] = await once(request(plane.server + url, options).end(body), 'response');
    const content = await buffer(answer);
    if (verdict === 'lose-reply') outgoing.destroy();
    else outgoing.writeHead(answer.statusCode, { ...answer.headers, connection: 'keep-alive' }).end(content);
  });
}

/** Joins every tunnel to `port` on loopback, whatever was asked for, and records what that was. */
export function startHttpProxy(port, { keyPair, refuse = false } = {}) {
  const asked = [];
  const server = keyPair ? createHttpsServer(keyPair) : createHttpServer();
  server.on('connect', ({ url, headers }, socket) => {
    asked.push({ target: url, login: atob(headers['proxy-authorization']?.slice('Basic '.length) ?? '') });
    if (refuse) return void socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    join(socket, port);
  });
  return listen(server, asked);
}

export function startSocksProxy(port) {
  const asked = [];
  const serve = async (socket) => {
    const next = async () => (await once(socket, 'data'))[0];
    const wantsLogin = (await next()).subarray(2).includes(2);
    socket.write(Buffer.from([5, wantsLogin ? 2 : 0]));
    let login = '';
    if (wantsLogin) {
      const bytes = await next();
      login = `${bytes.subarray(2, 2 + bytes[1])}:${bytes.subarray(3 + bytes[1])}`;
      socket.write(Buffer.from([1, 0]));
    }
    const bytes = await next();
    const host = bytes[3] === 1 ? bytes.subarray(4, 8).join('.') : bytes.subarray(5, -2);
    asked.push({ target: `${host}:${bytes.readUInt16BE(bytes.length - 2)}`, login });
    socket.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
    join(socket, port);
  };
  return listen(
    createServer((socket) => void serve(socket)),
    asked,
  );
}

/** A load balancer before the control plane, which can fail as real ones do. `asked` has the time of each connection. */
export async function startBalancer(plane) {
  const asked = [];
  const joined = [];
  let dropAfter;
  const server = createServer((socket) => {
    asked.push(performance.now());
    if (dropAfter === undefined) joined.push([socket, join(socket, Number(new URL(plane.server).port))]);
    else setTimeout(() => socket.destroy(), dropAfter);
    socket.on('error', () => {});
  });
  const relay = await listen(server, asked);
  return {
    ...relay,
    server: `https://${relay.address}`,
    /** Closes every connection, and each new one after so many milliseconds. */
    loseBackend(after) {
      dropAfter = after;
      for (const [socket] of joined.splice(0)) socket.destroy();
    },
    findBackend() {
      dropAfter = undefined;
    },
    /** Keeps the present connections open, and forwards nothing more on them. New ones work. */
    forgetConnections() {
      for (const [socket, upstream] of joined.splice(0)) {
        socket.unpipe(upstream);
        upstream.unpipe(socket);
      }
    },
  };
}

function join(socket, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.on('error', () => {}).on('close', () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
  return upstream;
}

async function listen(server, asked) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { address: `127.0.0.1:${server.address().port}`, asked, stop };
}
