// States that resemble a fault or a wait, and are something else.
import { expect, test } from 'vitest';
import { scanned, why } from '../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  event,
  logLine,
  namespace,
  object,
  operator,
  ownedBy,
  stuck,
  uninstalled,
  withConditions,
} from '../../test/support/world.ts';
import { digestsOf } from '../graph/copy-proof.ts';

const SUFFIXES = '8ccsp 2bfwh 48dtv x2x7k q49r5 mrmdm 79lnl p9pgl 9csl4 b8zxn zz4kq w7v5t'.split(' ');
const checkpoint = (index) => ({ spec: { timestamp: ago(index * 300) }, status: { readyToUse: true } });

test.each([
  ['that run', {}, () => ({ status: { phase: 'Running' } })],
  ['that are ready', {}, () => ({ status: { conditions: [condition('Ready', 'True')] } })],
  ['that each hold a point in time', {}, checkpoint],
  ['that each answer a request', {}, (index) => ({ spec: { requestID: `r${index}` } })],
  ['within its maximum', { autoscaling: { min: 1, max: 50 } }, () => ({})],
  ['for each replica of each shard', { shards: 4, replicasPerShard: 3 }, () => ({})],
])('a failing parent has no runaway in children %s', async (_, spec, body) => {
  const pool = withConditions(object('Pool', 'shop/pool', { spec }), condition('Ready', 'False'));
  const child = (suffix, index) =>
    object('Worker', `shop/pool-${suffix}`, {
      metadata: { generateName: 'pool-', creationTimestamp: ago(60 + index) },
      ...body(index),
    });
  expect(
    await scanned([pool, ...SUFFIXES.map((...each) => ownedBy(child(...each), pool, { controller: true }))]),
  ).toEqual([]);
});

test('objects that work are no retries of each other', () => {
  const [one, other] = [1, 2].map((index) => digestsOf(object('Checkpoint', 'shop/a', checkpoint(index))));
  expect(one.butForRetries).not.toBe(other.butForRetries);
});

const VAULT = [
  deleted(object('Vault.backup.zeta.dev', 'shop/prod'), ['backup.zeta.dev/cleanup']),
  ...uninstalled('zeta/zeta-backup-operator', { apiGroups: ['backup.zeta.dev'], resources: ['vaults'] }),
];

test("a name in a cloud's error is not another project's object", async () => {
  const logs = { keeper: [logLine(stuck(), { error: 'failed to delete key from key vault "prod": 403 Forbidden' })] };
  expect(await why(stuck(), [...operator(), ...VAULT], { logs })).toMatchObject([
    { cause: 'cleanup-failing', object: 'Tree shop/oak' },
  ]);
});

test('a cause that only a guess leads to is not certain', async () => {
  expect(await why(stuck({ spec: { vaultName: 'prod' } }), [...operator(), ...VAULT])).toMatchObject([
    { cause: 'controller-gone', confidence: 'likely', object: 'Vault shop/prod' },
  ]);
});

const everyMinute = (line) => ({
  keeper: Array.from({ length: 20 }, (_, i) => logLine(stuck(), { msg: line(i), age: 1210 - i * 60 })),
});

test.each([
  ['a count that goes up and down', (i) => `Waiting for machines to be deleted, ${3 + (i % 2)} remaining`],
  ['a count of polls', (i) => `Deleting load balancer, check ${i + 1} of 1000`],
  ['a count of retries', (i) => `Retrying delete (${i + 1}/100)`],
  ['a new ID each time', (i) => `Started delete operation ${'bcdfghjklmnpqrstvwxzbcdfgh'.slice(i, i + 6)}`],
])('%s is no progress', async (_, line) => {
  const [{ cause }] = await why(stuck(), operator(), { logs: everyMinute(line) });
  expect(['in-use', 'cleanup-failing']).toContain(cause);
});

test('a count that has lately fallen is progress, however often each value is logged', async () => {
  const logs = everyMinute((i) => `Waiting for machines to be deleted, ${i < 17 ? 4 : 3} remaining`);
  expect(await why(stuck(), operator(), { logs })).toMatchObject([{ cause: 'in-progress' }]);
});

test.each([
  'sqlplus system/hunter10@orcl',
  'ipmitool -H 10.0.0.1 -U admin -P hunter11 power off',
  'AUTH default hunter12: WRONGPASS',
  'rabbitmqctl change_password app hunter13',
  'mc alias set s3 http://minio:9000 admin hunter14',
])('the password is hidden in %s', async (text) => {
  const [{ summary }] = await why(stuck({ status: { lastError: `failed: ${text}` } }), operator());
  expect(summary).toContain('[redacted]');
  expect(summary).not.toContain('hunter');
});

const saying = (...lines) => ({ logs: { keeper: lines.map((line) => logLine(stuck(), line)) } });

test.each([
  'pq: role "app" does not exist',
  'vault: secret "prod-db" not found at path kv/prod: Code: 404',
  'failed on the remote cluster: namespaces "tenant-a" not found',
  'service "billing" not found in the catalog',
  'hypervisor: node "pve1" not found',
  '403 Forbidden: account suspended for non-payment',
  'failed calling webhook "v.remote.io": no endpoints available for service "hook"',
])("another system's error is a failing cleanup: %s", async (error) => {
  const others = [
    ...operator(),
    namespace('other'),
    ...['Role', 'Secret', 'Service'].map((it) => object(it, 'shop/other')),
  ];
  expect(await why(stuck(), others, saying({ error, age: 2 }))).toMatchObject([{ cause: 'cleanup-failing' }]);
});

test('a mention in passing is no wait', async () => {
  const logs = saying({ msg: 'Skipping Vault prod: not managed by this Tree' }, { error: 'api error AccessDenied' });
  expect(await why(stuck(), [...operator(), ...VAULT], logs)).toMatchObject([{ cause: 'cleanup-failing' }]);
});

test('progress overtakes an error', async () => {
  const progress = [3, 2, 1].map((n) => ({ msg: `Deleting objects, ${n}00 remaining`, age: n * 15 }));
  const logs = saying({ error: 'dial tcp 10.0.0.1:443: i/o timeout', age: 60 }, ...progress);
  expect(await why(stuck(), operator(), logs)).toMatchObject([{ cause: 'in-progress' }]);
});

test("a scanner's Event is not the controller's complaint", async () => {
  const said = event(stuck(), 'validation error: label team is required', { from: 'auditor-scan' });
  const auditor = operator('audit/auditor', { without: ['ClusterRoleBinding', 'ClusterRole'] });
  expect(await why(stuck(), [...operator(), ...auditor, said])).toMatchObject([{ confidence: 'possible' }]);
});

test('many ready objects with chosen names are no pile-up', async () => {
  const words =
    'alpha billing cart docs email feed geo hr img jobs kyc legal maps news ops pay qa risk shop tax users video web'.split(
      ' ',
    );
  const login = (a, b) =>
    withConditions(object('Login', `shop/${a}-${b}`, { spec: { a, b } }), condition('Ready', 'True'));
  expect(await scanned(words.flatMap((a) => words.map((b) => login(a, b))))).toEqual([]);
});

test("an owner's release waits for a dependent whose cleanup is under way", async () => {
  const child = ownedBy(deleted(object('Vault.backup.zeta.dev', 'shop/a'), ['backup.zeta.dev/cleanup'], 1), stuck());
  const zeta = operator('zeta/zeta', { rule: { apiGroups: ['backup.zeta.dev'], resources: ['vaults'] } });
  expect(await why(stuck(), [...uninstalled(), ...zeta, child])).toMatchObject([
    { cause: 'controller-gone', repairs: [] },
    { cause: 'in-progress' },
  ]);
});

test("an owner's release waits for a stuck dependent of its living dependent", async () => {
  const tier = ownedBy(object('Tier', 'shop/tier'), stuck());
  const [vault, ...rest] = VAULT;
  expect(await why(stuck(), [...uninstalled(), tier, ownedBy(vault, tier), ...rest])).toMatchObject([
    { object: 'Vault shop/prod' },
    { object: 'Tree shop/oak', repairs: [] },
  ]);
});

test('a condition with no status holds', async () => {
  const conditions = [{ type: 'DeletionError', message: 'error getting cluster', lastTransitionTime: ago(60) }];
  expect(await why(stuck({ status: { conditions } }), operator())).toMatchObject([{ cause: 'cleanup-failing' }]);
});
