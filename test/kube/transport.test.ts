import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { ConnectionError } from '../../src/kube/errors.ts';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { sendJson, serveOnLoopback } from '../../src/testing/loopback.ts';
import { configMap } from '../support/manifests.ts';
import { startHttpProxy } from './relays.ts';

const MAPS = builtin.configMap;
const TARGET = { namespace: 'a', name: 'b', uid: 'c' };
const PING = { method: 'GET', path: '/ping' };
const ok = (_, response) => sendJson(response, 200, { kind: 'Status', metadata: {}, items: [] });
const refuse = (status, body, headers) => (_, response) => response.writeHead(status, headers).end(body);
const reset = (_, response) => response.destroy();
const hang = () => {};

async function open(options) {
  const client = await connect({ env: {}, token: 'token', insecureSkipTlsVerify: true, ...options });
  onTestFinished(client.close);
  return client;
}

/** A server that gives each answer in turn, and the last from then on. */
async function serving(answers, options) {
  const requests = [];
  const server = await serveOnLoopback(async (request, response) => {
    const answer = answers[requests.push(request) - 1] ?? answers.at(-1);
    await text(request);
    answer(request, response);
  });
  onTestFinished(server.stop);
  const connections = () => new Set(requests.map(({ socket }) => socket)).size;
  return { server, requests, connections, client: await open({ server: server.url, ...options }) };
}

test('requests in a row share one connection, DELETEs with bodies and refusals included', async () => {
  const { client, connections } = await serving([refuse(403, 'no'), ok]);
  await expect(client.request(PING)).rejects.toMatchObject({ status: 403 });
  for (let round = 0; round < 20; round++) {
    await client.delete(MAPS, TARGET);
    await client.list(MAPS);
  }
  expect(connections()).toBe(1);
});

test('parallel requests keep to the bound, and share a signal without a warning', async () => {
  const warnings = [];
  const note = (warning) => warnings.push(warning);
  process.on('warning', note);
  onTestFinished(() => process.off('warning', note));
  const { client, connections, requests } = await serving([ok], { connections: 4 });
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 200 }, () => client.delete(MAPS, TARGET, { signal })));
  expect(requests).toHaveLength(200);
  expect(connections()).toBeLessThanOrEqual(4);
  expect(warnings).toEqual([]);
});

test('watches do not hold up other requests, and leaving one closes its connection', async () => {
  const event = `${JSON.stringify({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '2' } } })}\n`;
  const stream = (_, response) => response.write(event);
  const { client, requests } = await serving([stream, stream, ok], { connections: 1 });
  const watches = [1, 2].map(() => client.watch(MAPS, { resourceVersion: '1' }));
  for (const watch of watches) expect((await watch.next()).value).toEqual({ type: 'BOOKMARK', resourceVersion: '2' });
  await client.list(MAPS);
  await watches[0].return();
  await eventually(() => requests[0].socket.destroyed);
  requests[1].socket.destroy();
  await expect(watches[1].next()).rejects.toThrow(ConnectionError);
});

test.for([
  ['its own limit', { requestTimeout: 1000 }, () => undefined],
  ["its caller's", {}, () => AbortSignal.timeout(200)],
])('a request that runs into %s takes the idle connections with it', async ([_, options, deadline]) => {
  const { client, requests } = await serving([ok, ok, ok, hang, ok], options);
  await Promise.all([1, 2, 3].map(() => client.request(PING)));
  await expect(client.request({ ...PING, signal: deadline() })).rejects.toThrow();
  await eventually(() => requests.every(({ socket }) => socket.destroyed), { timeout: 10_000 });
});

test('a read outlasts resets, a cut body and 5xx', async () => {
  const cut = (_, response) => response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy());
  const statuses = [];
  const answers = [reset, cut, refuse(502, '<h1>Bad Gateway</h1>'), refuse(500, 'etcd'), ok];
  const { client } = await serving(answers, { onResponse: ({ status }) => statuses.push(status) });
  expect((await client.list(MAPS)).items).toEqual([]);
  expect(statuses).toEqual([502, 500, 200]);
});

test('retries end, with the plain text of the last refusal', async () => {
  const { client, requests } = await serving([refuse(502, '<html>\n<h1>Bad Gateway</h1></html>')]);
  await expect(client.request(PING)).rejects.toThrow('GET /ping: the server answered 502: Bad Gateway');
  expect(requests).toHaveLength(6);
});

test('a create waits out a 429 for as long as it is told, but does not repeat a 500', async () => {
  const { client, requests } = await serving([
    refuse(429, 'Too many requests', { 'retry-after': '1' }),
    refuse(500, 'etcd'),
  ]);
  const started = performance.now();
  await expect(client.create(MAPS, configMap(TARGET))).rejects.toMatchObject({ status: 500 });
  expect(performance.now() - started).toBeGreaterThan(990);
  expect(requests).toHaveLength(2);
});

test('a list whose token expires with no successor starts again', async () => {
  const page = (name, token) => (_, response) =>
    sendJson(response, 200, { metadata: { continue: token, resourceVersion: name }, items: [{ metadata: { name } }] });
  const { client } = await serving([page('old', 'next'), refuse(410, 'Gone'), page('new')]);
  expect(await client.list(MAPS)).toMatchObject({
    items: [{ metadata: { name: 'new' } }],
    resourceVersion: 'new',
    consistent: true,
  });
});

test.each([
  ['a login page', refuse(200, '<html>', { 'content-type': 'text/html' })],
  ['other JSON', (_, response) => sendJson(response, 200, { hello: 'world' })],
])('%s is not taken for an empty list, an object or a deletion', async (_, answer) => {
  const { client } = await serving([answer]);
  for (const call of [
    () => client.list(MAPS),
    () => client.discover(),
    () => client.get(MAPS, TARGET),
    () => client.delete(MAPS, TARGET),
  ]) {
    await expect(call()).rejects.toThrow(/is it a Kubernetes API server\?/);
  }
});

test('logs come back as text, even when they look like JSON', async () => {
  const { client, requests } = await serving([refuse(200, '{"level":"é"}\n')]);
  expect(await client.logs(TARGET, { container: 'main', previous: true, tailLines: 0 })).toBe('{"level":"é"}\n');
  expect(requests[0].url).toBe('/api/v1/namespaces/a/pods/b/log?container=main&previous=true&tailLines=0');
});

test('a timeout is not retried, and says what it waited for', async () => {
  const { client, server, requests } = await serving([hang], { requestTimeout: 200 });
  await expect(client.request(PING)).rejects.toThrow(
    `no answer from ${server.url} to GET /ping: timed out after 200ms`,
  );
  expect(requests.length).toBeLessThanOrEqual(1);
});

test('an abort ends requests that are in flight, queued or waiting to retry, and frees their places', async () => {
  const throttle = refuse(429, '', { 'retry-after': '50' });
  const { client, requests } = await serving([throttle, hang, ok], { connections: 1 });
  const abort = new AbortController();
  const calls = [1, 2, 3].map(() => client.request({ ...PING, signal: abort.signal }).catch((reason) => reason));
  await eventually(() => requests.length === 2);
  abort.abort('enough');
  expect(await Promise.all(calls)).toEqual(['enough', 'enough', 'enough']);
  await client.request(PING);
  expect(requests).toHaveLength(3);
});

test('closing ends a watch and refuses what follows', async () => {
  const { client, requests } = await serving([(_, response) => response.flushHeaders()]);
  const watching = client
    .watch(MAPS, { resourceVersion: '1' })
    .next()
    .catch((error) => error);
  await eventually(() => requests.length === 1);
  await client.close();
  expect((await watching).message).toBe('the client is closed');
  await expect(client.request(PING)).rejects.toThrow('the client is closed');
});

test('a refused connection names the server and the cause', async () => {
  const { client, server } = await serving([ok]);
  await server.stop();
  await expect(client.discover()).rejects.toThrow(`cannot connect to ${server.url}: connection refused`);
});

test('gzip is asked for beyond loopback only', async () => {
  const zipped = refuse(200, gzipSync('{"a":1}'), { 'content-encoding': 'gzip', 'content-type': 'application/json' });
  const { client, server, requests } = await serving([ok, zipped]);
  const proxy = await startHttpProxy(server.port);
  onTestFinished(proxy.stop);
  const far = await open({ server: `https://api.localhost:${server.port}`, env: { HTTPS_PROXY: proxy.address } });
  await client.request(PING);
  expect(await far.request(PING)).toEqual({ a: 1 });
  expect(requests.map(({ headers }) => headers['accept-encoding'])).toEqual([undefined, 'gzip']);
});

test('plain http works, as for kubectl proxy, and carries no credential', async () => {
  const server = createServer((request, response) => sendJson(response, 200, request.headers));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const headers = await (await open({ server: `http://${host}` })).request(PING);
  expect(headers.host).toBe(host);
  expect(headers).not.toHaveProperty('authorization');
});

test('nothing is sent for a name that would address something else, or without a UID', async () => {
  const { client, requests } = await serving([ok]);
  for (const bad of ['', '.', '..', 'a/b', '%2e%2e', undefined]) {
    await expect(client.delete(MAPS, { ...TARGET, name: bad })).rejects.toThrow(/not a valid ConfigMap name/);
    await expect(client.delete(MAPS, { ...TARGET, namespace: bad })).rejects.toThrow(/namespace/);
  }
  await expect(client.list(MAPS, { namespace: '' })).rejects.toThrow(/not a valid namespace/);
  await expect(client.request({ method: 'DELETE', path: '/api/v1/namespaces/a/pods/..' })).rejects.toThrow(/API path/);
  await expect(client.request({ method: 'DELETE', path: '/api/v1/namespaces/a/pods/' })).rejects.toThrow(/API path/);
  await expect(client.delete(MAPS, { ...TARGET, uid: '' })).rejects.toThrow(/without its UID/);
  await expect(client.patch(MAPS, { ...TARGET, uid: '' }, { type: 'merge', body: {} })).rejects.toThrow(
    /without its UID/,
  );
  expect(requests).toEqual([]);
});
