import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { Bodies, capConnections } from './limits.ts';

test('200 bodies of 6 MB that never end are held to the budget, and a small one is read meanwhile', async () => {
  const bodies = new Bodies();
  const deadline = new AbortController();
  const chunk = Buffer.alloc(6e6);
  const send = (data, signal = new AbortController().signal) => {
    const request = Object.assign(new PassThrough(), { headers: {} });
    request.write(data);
    return { request, body: bodies.read(request, signal) };
  };
  const whole = (data) => {
    const { request, body } = send(data);
    request.end();
    return body.then((it) => (typeof it === 'string' ? it : it.length));
  };
  const flood = Array.from({ length: 200 }, () => send(chunk, AbortSignal.any([deadline.signal])));
  expect([await whole('{}'), await whole(chunk)]).toEqual([2, 'no-room']);
  deadline.abort();
  const ends = await Promise.all(flood.map(({ body }) => body));
  expect(ends).toEqual([...Array(5).fill('too-slow'), ...Array(195).fill('no-room')]);
  for (const { request } of flood) bodies.release(request);
  expect(await whole(chunk)).toBe(6e6);
});

test("connections beyond the cap replace strangers' first, and then the API server's least recent", () => {
  const server = new EventEmitter();
  const vouchFor = capConnections(server, 8);
  const open = new Set();
  const connect = (remotePort) => {
    const socket = Object.assign(new EventEmitter(), { remotePort, destroy: () => open.delete(remotePort) });
    open.add(remotePort);
    server.emit('connection', socket);
    return { socket };
  };
  const first = connect(0);
  vouchFor(first);
  for (let port = 1; port <= 100; port++) connect(port);
  expect([...open]).toEqual([0, 94, 95, 96, 97, 98, 99, 100]);
  for (let port = 101; port <= 200; port++) for (const request of [connect(port), first]) vouchFor(request);
  expect([open.size, open.has(0), open.has(200), open.has(101)]).toEqual([8, true, true, false]);
});
