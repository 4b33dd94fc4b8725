// The webhook's HTTPS side and the command line, with no cluster.
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createLogger } from '../../src/controller/logger.ts';
import { mountedCertificate } from '../../src/guard/tls/mounted.ts';
import { WebhookServer } from '../../src/guard/webhook/server.ts';
import { createAuthority, issueServerCertificate } from '../../src/pki/certificates.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { unmoor } from '../support/cli.ts';

const stopping = new AbortController();
const logs = [];
const decisions = [];
let directory;
let authority;
let server;
let port;
let listener;

async function mount(signer) {
  const { cert, key } = await issueServerCertificate(signer, { hosts: ['127.0.0.1'] });
  await writeFile(join(directory, 'tls.crt'), cert);
  await writeFile(join(directory, 'tls.key'), key);
}

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'unmoor-guard-'));
  authority = await createAuthority('first');
  await mount(authority);
  const rule = async ({ object }, deadline) => {
    if (object.metadata.name === 'slow') {
      decisions.push('begun');
      await once(deadline, 'abort');
      return { decision: 'denied', messages: [] };
    }
    if (object.metadata.name === 'fault') throw new Error('a fault in a rule');
    return { decision: object.metadata.name, messages: ['one\nline'] };
  };
  server = new WebhookServer({
    log: createLogger('test', { log: (line) => logs.push(line) }),
    admits: (path) => path === '/validate/token',
    rule,
    onDecision: (decision) => decisions.push(decision),
  });
  listener = await server.listen(0, '127.0.0.1');
  port = listener.port;
  void server.keepCertificate({ ...mountedCertificate(directory), period: 20 }, stopping.signal);
  await eventually(() => server.expiry !== undefined);
});

afterAll(async () => {
  stopping.abort();
  await listener.close();
  await rm(directory, { recursive: true });
});

/** With `unfinished`, the body is never ended, so an answer shows that the server did not wait for it. */
async function post(body, { unfinished = false, ...options } = {}) {
  const call = request({
    host: '127.0.0.1',
    port,
    path: '/validate/token?timeout=3s',
    method: 'POST',
    ca: authority.cert,
    agent: false,
    ...options,
  });
  call.write(body);
  if (!unfinished) call.end();
  const [response] = await once(call, 'response');
  const answer = { status: response.statusCode, ...(await json(response)) };
  call.on('error', () => {}).destroy();
  return answer;
}

function review(name, more = {}) {
  const oldObject = { apiVersion: 'v1', kind: 'Secret', metadata: { name, uid: 'u' } };
  return JSON.stringify({ request: { uid: 'r', operation: 'DELETE', oldObject, ...more } });
}

test('denies with 403 and warns in one line, going by the object when the request has no name', async () => {
  expect((await post(review('denied'))).response).toEqual({
    uid: 'r',
    allowed: false,
    status: { code: 403, reason: 'Forbidden', message: 'one\\nline' },
  });
  expect((await post(review('warned'))).response).toEqual({
    uid: 'r',
    allowed: true,
    warnings: ['unmoor: one\\nline'],
  });
});

test('allows what is not a delete, and what it fails to rule on', async () => {
  expect((await post(review('denied', { operation: 'UPDATE' }))).response).toEqual({ uid: 'r', allowed: true });
  expect((await post(review('fault'))).response).toEqual({ uid: 'r', allowed: true });
});

test('a refusal that its caller did not wait for is counted as unchecked', async () => {
  decisions.length = 0;
  const path = '/validate/token?timeout=30s';
  const call = request({ host: '127.0.0.1', port, path, method: 'POST', ca: authority.cert, agent: false });
  call.on('error', () => {}).end(review('slow'));
  await eventually(() => decisions.includes('begun'));
  call.destroy();
  await eventually(() => expect(decisions).toEqual(['begun', 'unchecked']));
});

test('the deadline runs while the body arrives', async () => {
  const { status } = await post('{', { unfinished: true, path: '/validate/token?timeout=0s' });
  expect([status, decisions.at(-1)]).toEqual([408, 'unchecked']);
});

test.each([
  ['an empty body', '', {}, 400],
  ['broken JSON', '{"data": "hunter2', {}, 400],
  ['no review', '[null]', {}, 400],
  ['no object', review('denied', { oldObject: null }), {}, 400],
  ['another path', '{}', { path: '/' }, 404],
  ['no token', review('denied'), { path: '/validate', unfinished: true }, 404],
  ['another method', '{}', { method: 'PUT' }, 405],
  ['a body announced as too large', '{', { unfinished: true, headers: { 'content-length': 1e9 } }, 413],
  ['a body that grows too large', 'x'.repeat(6 * 1024 * 1024 + 1), { unfinished: true }, 413],
])('refuses %s at once, and goes on serving', async (_, body, options, status) => {
  const answer = await post(body, options);
  expect(answer.status).toBe(status);
  expect(JSON.stringify([answer, logs])).not.toContain('hunter2');
  expect((await post(review('denied'))).response.allowed).toBe(false);
});

test('keeps its certificate while the mounted one is broken, and takes the renewed one', async () => {
  await writeFile(join(directory, 'tls.key'), 'half a key');
  await eventually(() => logs.some((line) => line.includes('no usable tls.crt')));
  expect((await post(review('warned'))).status).toBe(200);
  authority = await createAuthority('second');
  await mount(authority);
  await eventually(() => post(review('warned')));
});

test.each([
  [['--webhook-mode', 'deny'], '--webhook-mode needs --webhook-port'],
  [['--webhook-port', '70000'], 'a port from 0 to 65535'],
  [['--webhook-port', '0', '--tls-lifetime', '1s'], 'at least 10s'],
  [['--webhook-port', '0', '--tls-dir', 'a', '--tls-secret', 'b'], 'cannot be used with'],
  [
    ['--webhook-port', '0', '--tls-dir', '/nonexistent', '--server', 'https://127.0.0.1:1'],
    '/nonexistent: no usable tls.crt',
  ],
])('guard run %j is bad usage', async (flags, message) => {
  expect(await unmoor(['guard', 'run', ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
