// The heuristics on plain values, in the shapes that real clusters hold.
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, it, onTestFinished } from 'vitest';
import { referencesOf } from '../../src/graph/references.ts';
import { inspectFiles } from '../../src/read/offline.ts';
import { foldGaps } from '../../src/report/phrases.ts';
import { unmoor } from '../support/cli.ts';
import { binding, role } from '../support/manifests.ts';
import { IN_ANNOTATIONS, IN_FIELDS, IN_TEXT, MARK } from '../support/planted.ts';

const LONG_AGO = '2024-05-01T12:00:00Z';
const FINALIZER = 'orchard.example.com/finalizer';
const object = (apiVersion, kind, name, metadata = {}, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop', uid: `uid-${name}`, ...metadata },
  ...rest,
});
const tree = (name, metadata?, rest = {}) =>
  object('orchard.example.com/v1', 'Tree', name, metadata, { spec: {}, ...rest });
const stuck = (finalizers = [FINALIZER], spec = {}) =>
  tree('oak', { finalizers, deletionTimestamp: LONG_AGO }, { spec });
const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
const findingsOf = async (args, stdin) =>
  (await unmoor([...args, '--from', '-', '-o', 'json'], { stdin })).json().findings;

function workload(name, { account = name, replicas = 1, images = ['app'], namespace = 'ops' } = {}) {
  const containers = images.map((image, index) => ({ name: `c${index}`, image }));
  const template = { spec: { serviceAccountName: account, containers } };
  const spec = { replicas, selector: { matchLabels: { id: name } }, template };
  return object('apps/v1', 'Deployment', name, { namespace }, { spec, status: { readyReplicas: replicas } });
}

function rights(name, account, apiGroups = ['orchard.example.com']) {
  const rules = role({ name }, [{ apiGroups, resources: ['*'], verbs: ['*'] }]);
  return [rules, binding({ name }, rules, { kind: 'ServiceAccount', namespace: 'ops', name: account })];
}

/** One object of each kind that attribution reads, so that the dump counts as complete. */
const BACKGROUND = [
  ...rights('reader', 'reader', ['other.test']),
  object('v1', 'ServiceAccount', 'reader', { namespace: 'ops' }),
  workload('web', { account: 'default', namespace: 'far' }),
  ...['StatefulSet', 'DaemonSet'].map((kind) => ({ ...workload('store', { namespace: 'far' }), kind })),
  role({ namespace: 'far', name: 'r' }, []),
  binding({ namespace: 'far', name: 'r' }, role({ name: 'r' }, []), { kind: 'User', name: 'u' }),
];
const account = (name) => object('v1', 'ServiceAccount', name, { namespace: 'ops' });
const why = (...items) => findingsOf(['why', 'tree/oak'], listOf([...BACKGROUND, ...items]));

describe('the controller of a finalizer', () => {
  const manager = [account('orchard'), ...rights('orchard-manager-role', 'orchard')];

  it('is down though its webhook runs under the same account', async () => {
    const controller = workload('orchard-controller', { account: 'orchard', replicas: 0 });
    expect(
      await why(stuck(), ...manager, controller, workload('orchard-webhook', { account: 'orchard' })),
    ).toMatchObject([{ cause: 'controller-down', culprit: { name: 'orchard-controller' } }]);
  });

  it('may be gone when only its webhook is left, which is never enough for --force', async () => {
    const [finding] = await why(stuck(), ...manager, workload('orchard-webhook', { account: 'orchard' }));
    expect(finding).toMatchObject({ cause: 'controller-gone', confidence: 'possible' });
    expect(finding.remedies.at(-1).command).toContain('--finalizer');
  });

  it('is not a neighbour under the default account', async () => {
    const neighbour = workload('redis', { account: 'default', replicas: 0 });
    expect(
      await why(stuck(), account('default'), ...rights('orchard-manager-role', 'default'), neighbour),
    ).toMatchObject([{ cause: 'controller-gone', confidence: 'possible' }]);
  });

  it('is found as a cluster administrator by the name of its binding', async () => {
    const admin = [account('controller-manager'), ...rights('orchard-admin', 'controller-manager', ['*'])];
    expect(await why(stuck(), ...admin, workload('controller-manager', { replicas: 0 }))).toMatchObject([
      { cause: 'controller-down', confidence: 'likely' },
    ]);
  });

  it('is gone when its Roles went with its namespace, and a binding for its metrics stayed', async () => {
    expect(
      await why(stuck(), ...rights('orchard-proxy-rolebinding', 'controller-manager', ['authentication.k8s.io'])),
    ).toMatchObject([{ cause: 'controller-gone', confidence: 'possible' }]);
  });

  it.each([
    ['a sidecar', 'rbac.vendor.io/finalizer', ['app', 'gcr.io/kubebuilder/kube-rbac-proxy:v0.13.1']],
    ["a registry's host", 'acme.io/finalizer', ['registry.acme.io:5000/app:1']],
    ['a plural of a common word', 'operators.vendor.io/finalizer', ['operator']],
  ])('is not chosen by %s', async (_, finalizer, images) => {
    const [finding] = await findingsOf(
      ['why', 'tree/oak'],
      listOf([stuck([finalizer]), ...manager, workload('keeper', { account: 'orchard', images })]),
    );
    expect(finding.evidence.map(({ source }) => source)).toEqual(['workload', 'rbac', 'object']);
  });

  it("is only possibly the kind's own operator when the finalizer is from another domain", async () => {
    expect(await why(stuck(['backup.vendor.io/hold']), ...manager, workload('orchard', { replicas: 0 }))).toMatchObject(
      [{ cause: 'controller-down', confidence: 'possible', summary: expect.stringContaining('may serve') }],
    );
  });

  it("is not blamed for the Event of another finalizer's controller", async () => {
    const event = { type: 'Warning', message: 'upload failed', source: { component: 'backup-controller' } };
    const findings = await why(
      stuck([FINALIZER, 'backup.vendor.io/hold']),
      object('v1', 'Event', 'e', {}, { ...event, involvedObject: { kind: 'Tree', uid: 'uid-oak' } }),
    );
    expect(findings).toMatchObject([
      { cause: 'cleanup-failing', finalizer: 'backup.vendor.io/hold' },
      { cause: 'unknown', finalizer: FINALIZER },
    ]);
  });
});

describe('a family of 150', () => {
  const hash = (index) => createHash('sha256').update(`${index}`).digest('hex');
  const uuid = (index) => hash(index).replace(/(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
  const failing = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };
  const ownerReferences = [{ apiVersion: 'orchard.example.com/v1', kind: 'Tree', name: 'oak', uid: 'uid-oak' }];
  const short = (index) => `oak-${hash(index).slice(0, 8)}`;
  const fruit =
    (body, name = short) =>
    (index) =>
      object('orchard.example.com/v1', 'Fruit', name(index), { ownerReferences }, body(index));
  const same = () => ({ spec: { colour: 'red' } });
  const secret = (index) => object('v1', 'Secret', short(index), { ownerReferences });
  const scan = (owner, make) =>
    findingsOf(['scan'], listOf([tree('oak', {}, owner), ...Array.from({ length: 150 }, (_, index) => make(index))]));

  it.each([
    ['named by UUIDs', {}, fruit(same, (index) => `oak-${uuid(index)}`), 'likely'],
    ['that differ in a request ID', {}, fruit((index) => ({ spec: { requestId: uuid(index) } })), 'likely'],
    [
      'under an owner with large numbers that count no objects',
      { spec: { accountId: 123456789012, diskSize: 500, portNumber: 6443 } },
      fruit(same),
      'likely',
    ],
    ['of Secrets under a failing owner', failing, secret, 'likely'],
  ])('is a runaway: %s', async (_, owner, make, confidence) => {
    expect(await scan(owner, make)).toMatchObject([{ cause: 'runaway', count: 150, confidence }]);
  });

  it('is a lead, and not for sweep, when its members differ in a random value under a failing owner', async () => {
    const findings = await scan(
      failing,
      fruit((index) => ({ spec: { bucket: hash(index) } })),
    );
    expect(findings).toMatchObject([{ cause: 'runaway', confidence: 'possible' }]);
    expect(JSON.stringify(findings)).not.toContain('sweep');
  });

  it.each([
    ['asked for', { spec: { maxReplicas: 200 } }, fruit(same)],
    ['finished runs', failing, fruit(() => ({ ...same(), status: { phase: 'Completed' } }))],
    ['one for each user', failing, fruit((index) => ({ subjects: [{ kind: 'User', name: hash(index) }] }))],
    ['each with its own ID', {}, fruit((index) => ({ spec: { volumeHandle: hash(index) } }))],
    ['Secrets under a healthy owner', {}, secret],
  ])('is healthy: %s', async (_, owner, make) => {
    expect(await scan(owner, make)).toEqual([]);
  });
});

describe('what people have at hand', () => {
  const paste = `metadata:\n  name: oak\n  namespace: shop\n  deletionTimestamp: "${LONG_AGO}"\n  finalizers: [a.test/b]\n`;

  it.each([
    [['Tree/oak'], { kind: 'Tree' }],
    [['policies.orchard.test', 'oak'], { kind: 'Policy', apiVersion: 'orchard.test/v1' }],
    [['deploy/oak'], { kind: 'Deployment', apiVersion: 'apps/v1' }],
  ])('a paste of only metadata is what the target %j says', async (target, type) => {
    expect(await findingsOf(['why', ...target], paste)).toMatchObject([{ object: type, finalizer: 'a.test/b' }]);
  });

  it("the controller's log in a cluster-info dump is evidence, as a stream or as a folder", async () => {
    const ready = { conditions: [{ type: 'Ready', status: 'True' }] };
    const pod = object(
      'v1',
      'Pod',
      'p',
      { namespace: 'ops', labels: { id: 'orchard' } },
      { spec: { containers: [{ name: 'c0' }] }, status: ready },
    );
    const objects = listOf([stuck(), workload('orchard'), pod]);
    const log = `==== START logs for container c0 of pod ops/p ====\n{"level":"error","msg":"Reconciler error","name":"oak","error":"roots too deep"}\n==== END logs for container c0 of pod ops/p ====\n`;
    const expected = [{ cause: 'cleanup-failing', summary: expect.stringContaining(': "roots too deep"') }];
    expect(await findingsOf(['scan'], `${objects}\n${log}`)).toMatchObject(expected);

    const folder = mkdtempSync(join(tmpdir(), 'unmoor-dump-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, 'ops/p'), { recursive: true });
    writeFileSync(join(folder, 'ops/p/logs.txt'), log);
    writeFileSync(join(folder, 'objects.json'), objects);
    expect((await unmoor(['scan', '--from', folder, '-o', 'json'])).json().findings).toMatchObject(expected);
  });

  it('a password in a URL stays out of the identifiers that may leak', async () => {
    const text = JSON.stringify(await why(stuck([FINALIZER], { databaseUrl: 'postgres://app:hunter2@db/shop' })));
    expect(text).toContain('spec.databaseUrl = postgres://db"');
    expect(text).not.toContain('hunter2');
  });
});

describe('secrets', () => {
  const failing = IN_TEXT.map((message, index) =>
    tree(
      `t${index}`,
      { finalizers: [`orchard.example.com/f${index}`], deletionTimestamp: LONG_AGO, annotations: IN_ANNOTATIONS },
      { spec: IN_FIELDS, status: { conditions: [{ type: 'DeleteFailed', status: 'True', message }] } },
    ),
  );

  it.each(['text', 'json', 'html', 'mermaid'])('stay out of %s that quotes every planted message', async (format) => {
    const { stdout } = await unmoor(['scan', '--from', '-', '-o', format], { stdin: listOf(failing) });
    expect(stdout).toMatch(new RegExp(`${IN_TEXT.length} problems|"t${IN_TEXT.length - 1}"`));
    expect(stdout).not.toMatch(MARK);
  });

  it('stay out of the replay of a snapshot that was written with them', async () => {
    const sample = JSON.parse(readFileSync(new URL('../samples/snapshot-v1.json', import.meta.url), 'utf8'));
    const [{ object: old }] = sample.entries.filter(({ object }) => object.metadata.deletionTimestamp);
    Object.assign(old.metadata, { annotations: IN_ANNOTATIONS });
    const findings = await findingsOf(['scan', '--stuck-after', '0s'], JSON.stringify(sample));
    expect(JSON.stringify(findings)).toContain('notify-url = https://hooks.test');
    expect(JSON.stringify(findings)).not.toMatch(MARK);
  });

  const secret = (name) => object('v1', 'Secret', name);
  it.each([
    ['secretName', 'gone', { confidence: 'possible', culprit: { kind: 'Secret', name: 'gone' } }],
    ['existingSecret', 'gone', { confidence: 'possible', culprit: { kind: 'Secret', name: 'gone' } }],
    ['webhookSecret', 'zq7x-gone', { confidence: 'possible', culprit: { kind: 'Secret', name: '*' } }],
    ['webhookSecret', 'Zq7x!', { cause: 'unknown' }],
    ['webhookSecret', 'zq7x0b1c2d3e', { cause: 'unknown' }],
    ['webhookSecret', 'present', { cause: 'unknown' }],
  ])('%s: %s is shown as a missing Secret only where it must be a name', async (key, value, expected) => {
    const findings = await findingsOf(
      ['why', 'tree/oak'],
      listOf([stuck([FINALIZER], { [key]: value }), secret('present')]),
    );
    expect(findings).toMatchObject([{ cause: 'dependency-missing', ...expected }]);
    expect(JSON.stringify(findings)).not.toMatch(MARK);
  });

  it('a field that may be a literal refers to the Secret that has its value as a name', async () => {
    const items = [stuck([FINALIZER], { webhookSecret: 'hook', apiSecret: 'zq7x' }), secret('hook')];
    const inspector = await inspectFiles(['-'], Readable.from([Buffer.from(listOf(items))]));
    const { result } = await inspector.ask((graph) => referencesOf(graph, graph.whole(items[0])));
    expect(result).toMatchObject([{ to: { kind: 'Secret', name: 'hook' }, path: 'spec.webhookSecret' }]);
  });
});

it('an active namespace is not called stuck for what it holds', async () => {
  const stdin = listOf([object('v1', 'Namespace', 'shop', { namespace: undefined }), stuck()]);
  expect((await unmoor(['why', 'ns/shop', '--from', '-'], { stdin })).stdout).toMatch(/^Namespace shop has a problem/);
});

it('a deletion of a moment ago, with no known cause, is not yet called stuck', async () => {
  const stdin = listOf([tree('oak', { finalizers: [FINALIZER], deletionTimestamp: new Date().toISOString() })]);
  expect((await unmoor(['why', 'tree/oak', '--from', '-'], { stdin })).stdout).toMatch(
    /^Tree shop\/oak is being deleted/,
  );
});

it('the refusals of a narrow role fold into one line for each verb', () => {
  const gaps = ['secrets', 'leases'].map((resource) => ({
    resource,
    namespace: 'shop',
    reason: `${resource} is forbidden: User "dev" cannot list resource "${resource}" in API group ""`,
  }));
  expect(foldGaps(gaps)).toEqual([{ what: 'secrets and leases in shop', reason: 'User "dev" may not list these' }]);
});
