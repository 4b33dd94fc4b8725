import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readAuditLog } from './audit-log.ts';

const TIME = '2026-01-01T12:00:00.123456Z';
const upstream = (username, extra = {}) => ({
  kind: 'Event',
  level: 'Metadata',
  stage: 'ResponseComplete',
  verb: 'delete',
  user: { username },
  userAgent: 'a "quoted\\" } agent',
  objectRef: { resource: 'pods', namespace: 'shop', name: 'web' },
  responseStatus: { code: 200 },
  requestReceivedTimestamp: TIME,
  ...extra,
});
const gke = (method, resourceName, payload = {}, entry = {}) => ({
  protoPayload: {
    methodName: `io.k8s.${method}`,
    resourceName,
    authenticationInfo: { principalEmail: 'ann@example.com' },
    status: {},
    ...payload,
  },
  resource: { labels: { cluster_name: 'east' } },
  timestamp: TIME,
  ...entry,
});
const lines = (entries) => `${entries.map((entry) => JSON.stringify(entry)).join('\n')}\n`;

/** In pieces of seven bytes, so that every token is cut somewhere. */
async function read(content, context?) {
  const bytes = Buffer.from(content);
  const pieces = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, n) => bytes.subarray(7 * n, 7 * n + 7));
  const records = [];
  const problem = await readAuditLog('-', { names: ['web'], context, stdin: Readable.from(pieces) }, (it) =>
    records.push(it),
  );
  return { records, problem, users: records.map(({ user }) => user) };
}

const two = [upstream('ann'), upstream('björn')];

test.each([
  ['JSON lines', lines(two)],
  ['lines with a mark, carriage returns and no end', `\ufeff${lines(two).trim().replace('\n', '\r\n\r\n')}`],
  ['lines with a prefix', lines(two).replace(/^\{/gm, '[pod/api] {')],
  ['an array, as gcloud writes it', JSON.stringify(two, null, 2)],
  ['lines that end in a comma, with numbers as text', lines(two).replaceAll('\n', ',\n').replaceAll('200', '"200"')],
  ['an array on one line', JSON.stringify(two)],
  ["jq's output", two.map((entry) => JSON.stringify(entry, null, 2)).join('\n')],
  ["a webhook's batch", lines([{ kind: 'EventList', items: two }])],
  ['UTF-16', Buffer.from(`\ufeff${JSON.stringify(two, null, 2)}`, 'utf16le')],
  ['gzip files that were joined', Buffer.concat(two.map((entry) => gzipSync(lines([entry]))))],
])('reads %s', async (_, content) => {
  expect(await read(content)).toMatchObject({ users: ['ann', 'björn'], problem: undefined });
});

test.each([
  ['a torn first line', lines(two).slice(50), ['björn'], '1 entry of 2'],
  ['a torn last line', lines(two).slice(0, -50), ['ann'], '1 entry of 2'],
  ['an array that is cut off', JSON.stringify(two).slice(0, -50), ['ann'], '1 entry of 2'],
  ['nothing', '[]\n', [], 'no entries'],
])('says what it could not read of %s', async (_, content, users, words) => {
  expect(await read(content)).toMatchObject({ users, problem: expect.stringContaining(words) });
});

test('refuses what is no audit log, or no file', async () => {
  await expect(read('kind: Pod\n')).rejects.toThrow('is not an audit log');
  await expect(read(lines([{ level: 'info', msg: 'deleting' }]))).rejects.toThrow('is not an audit log');
  await expect(readAuditLog('no-such.log', { names: ['web'] }, () => {})).rejects.toThrow('no such file');
});

test.each([
  ['the first stage', upstream('a', { stage: 'RequestReceived' })],
  ['a refusal', upstream('a', { responseStatus: { code: 403 } })],
  ['a dry run in the query', upstream('a', { requestURI: '/api/v1/namespaces/shop/pods/web?dryRun=All' })],
  ['a dry run in the body', upstream('a', { requestObject: { dryRun: ['All'] } })],
  ["GKE's refusal", gke('core.v1.pods.delete', 'core/v1/namespaces/shop/pods/web', { status: { code: 7 } })],
  [
    "GKE's dry run",
    gke('core.v1.pods.delete', 'core/v1/namespaces/shop/pods/web', {}, { labels: { 'command.gke.io/dryRun': 'All' } }),
  ],
  ['the deletion of a machine', gke('compute.instances.delete', 'projects/p/zones/z/instances/web')],
])('passes over %s', async (_, entry) => {
  expect(await read(lines([entry]))).toMatchObject({ records: [], problem: undefined });
});

describe('GKE', () => {
  test.each([
    ['apps.v1.deployments.delete', 'apps/v1/namespaces/shop/deployments/web', 'delete apps deployments shop web'],
    ['core.v1.pods.eviction.create', 'core/v1/namespaces/shop/pods/web/eviction', 'evict  pods shop web'],
    ['core.v1.pods.deletecollection', 'core/v1/namespaces/shop/pods', 'delete  pods shop '],
    ['core.v1.namespaces.delete', 'core/v1/namespaces/shop', 'delete  namespaces  shop'],
    ['core.v1.namespaces.delete', 'core/v1/namespaces/shop/namespaces/shop', 'delete  namespaces  shop'],
    ['core.v1.nodes.delete', 'core/v1/nodes/web', 'delete  nodes  web'],
  ])('%s of %s', async (method, path, expected) => {
    const [{ verb, object }] = (await read(lines([gke(method, path)]))).records;
    expect([verb, object.group, object.plural, object.namespace, object.name].join(' ')).toBe(expected);
  });

  test("never takes another cluster's entry", async () => {
    const west = { resource: { labels: { cluster_name: 'west' } } };
    const mixed = lines([{}, west].map((entry) => gke('core.v1.nodes.delete', 'core/v1/nodes/web', {}, entry)));
    expect((await read(mixed, 'gke_shop_europe-west1_east')).records).toHaveLength(1);
    expect(await read(mixed, 'gke_shop_us_north')).toMatchObject({
      records: [],
      problem: expect.stringContaining('another'),
    });
    await expect(read(mixed, 'prod')).rejects.toThrow('mixes the clusters east and west');
  });
});
