// What a dump can and cannot prove, and what people have at hand, through the command line.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { unmoor } from '../../test/support/cli.ts';
import { IN_ANNOTATIONS, IN_FIELDS, IN_TEXT, MARK } from '../../test/support/planted.ts';
import {
  ago,
  condition,
  deleted,
  GROUP,
  HOUR,
  lease,
  namespace,
  object,
  operator,
  ownedBy,
  pod,
  stuck,
  uninstalled,
  withConditions,
  workload,
} from '../../test/support/world.ts';
import { scanContexts } from '../commands/scan/contexts.ts';

const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
const run = (args, input) =>
  unmoor([...args, '--from', '-'], { stdin: typeof input === 'string' ? input : listOf(input) });
const inJson = (args, input) => run([...args, '-o', 'json'], input);
const findingsOf = async (args, input) => (await inJson(args, input)).json().findings;

const tree = (name, body?) => object('Tree', `shop/${name}`, body);
const under = (owners, dependent) =>
  owners.reduce((it, owner) => ownedBy(it, tree(`t${owner}`), { blockOwnerDeletion: true }), dependent);
const ownerLists = (max, size) => fc.array(fc.uniqueArray(fc.nat(max), { maxLength: 3 }), size);

describe('a dump', () => {
  test('has as orphans exactly the objects whose owners are all absent, in any order', async () => {
    const property = fc.asyncProperty(
      ownerLists(15, { minLength: 1, maxLength: 10 }),
      fc.boolean(),
      async (lists, reversed) => {
        const items = lists.map((owners, index) => under(owners, tree(`t${index}`)));
        const expected = lists.filter((list) => list.length > 0 && list.every((owner) => owner >= lists.length)).length;
        const findings = await findingsOf(['scan'], reversed ? items.toReversed() : items);
        expect(findings.map(({ cause, count }) => [cause, count])).toEqual(expected ? [['orphan', expected]] : []);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('always gives a terminating object a finding, however its owners are tangled', async () => {
    const six = { minLength: 6, maxLength: 6 };
    const finalizerLists = fc.array(fc.constantFrom('foregroundDeletion', 'a.test/b', ''), six);
    const property = fc.asyncProperty(ownerLists(5, six), finalizerLists, async (lists, finalizers) => {
      const items = lists.map((owners, index) => {
        const finalizer = finalizers[index] || (index === 0 && 'foregroundDeletion');
        const item = under(owners, tree(`t${index}`));
        return finalizer ? deleted(item, [finalizer]) : item;
      });
      expect(await findingsOf(['why', 'tree/t0'], items)).not.toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test.each([
    ['no Deployments', []],
    ['those of one namespace', [workload('Deployment', 'shop/web')]],
  ])('does not call a catalogued controller gone when it holds %s', async (_, others) => {
    expect(await findingsOf(['scan'], [stuck({ finalizers: ['finalizer.keda.sh'] }), ...others])).toMatchObject([
      { cause: 'unknown' },
    ]);
  });

  describe('that holds each kind that attribution reads', () => {
    const background = [
      ...operator('far/reader', {
        rule: { apiGroups: ['other.test'], resources: ['*'] },
        status: { readyReplicas: 1 },
        without: ['Pod'],
      }),
      ...['StatefulSet', 'DaemonSet'].map((kind) => workload(kind, 'far/store')),
      object('Role', 'far/r', { rules: [] }),
      object('RoleBinding', 'far/r', { roleRef: { kind: 'Role', name: 'r' }, subjects: [] }),
    ];
    const manager = operator('ops/orchard', { without: ['Deployment'] });
    const underIt = (name, replicas) =>
      workload('Deployment', `ops/orchard-${name}`, {
        account: 'orchard',
        replicas,
        status: { readyReplicas: replicas },
      });
    const unproven = { cause: 'controller-gone', remedies: [{}, { command: expect.stringContaining('--finalizer') }] };

    test.each([
      [
        'is down',
        [...manager, underIt('controller', 0), underIt('webhook', 1)],
        { cause: 'controller-down', culprit: { name: 'orchard-controller' } },
      ],
      ['has left only its webhook', [...manager, underIt('webhook', 1)], { ...unproven, confidence: 'possible' }],
      ['has left only its binding, which is never enough for --force', uninstalled('ops/orchard'), unproven],
    ])('shows a controller that %s', async (_, others, expected) => {
      expect(await findingsOf(['why', 'tree/oak'], [stuck(), ...background, ...others])).toMatchObject([expected]);
    });
  });

  test.each([
    [
      'NamespaceDeletionDiscoveryFailure',
      'unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale',
      'api-unavailable',
    ],
    ['NamespaceDeletionContentFailure', 'failed calling webhook "a.b.test": no endpoints', 'webhook-blocking'],
    ['NamespaceContentRemaining', 'Some resources are remaining: configmaps. has 1 resource instances', 'unknown'],
  ])('falls back on the condition %s when it holds only the namespace', async (type, message, cause) => {
    const shop = withConditions(deleted(namespace('shop')), condition(type, 'True', { message }));
    expect(await findingsOf(['why', 'ns', 'shop'], [shop])).toMatchObject([
      { cause, evidence: expect.arrayContaining([expect.objectContaining({ source: 'condition' })]) },
    ]);
  });

  test('folds thousands of like findings into one', async () => {
    const items = Array.from({ length: 3000 }, (_, index) =>
      deleted(tree(`t${index}`, { spec: { secretName: `s${index}` } }), ['a.test/b']),
    );
    expect(await findingsOf(['scan'], [...items, object('Secret', 'shop/other')])).toMatchObject([
      { cause: 'dependency-missing', confidence: 'possible', count: 3000 },
    ]);
  });

  test.each([
    ['metadata:\n  name: a\n', 'has no kind'],
    [
      'apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  finalizers: b\n',
      'metadata.finalizers of Pod "a" is not a list',
    ],
    ['apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  deletionTimestamp: yesterday\n', 'is not a time'],
    ['{"apiVersion":"unmoor/v1","kind":"Snapshot","version":99}', 'upgrade unmoor'],
    ['{"apiVersion":"unmoor/v1","kind":"Snapshot","version":1}', 'damaged at server'],
  ])('is refused, with its line, when it is %j', async (text, problem) => {
    expect(await inJson(['scan'], text)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(new RegExp(`:1: .*${problem}`)),
    });
  });

  test('says so when it lacks the target, or has it twice', async () => {
    const items = [tree('a'), object('Tree', 'park/a')];
    expect(await inJson(['why', 'tree/b'], items)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not in the dump'),
    });
    expect(await inJson(['why', 'tree/a'], items)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('choose one with -n'),
    });
  });
});

describe('what people have at hand', () => {
  const paste = `metadata:\n  name: oak\n  namespace: shop\n  deletionTimestamp: "${ago(HOUR)}"\n  finalizers: [a.test/b]\n`;

  test.each([
    [['Tree/oak'], { kind: 'Tree' }],
    [['policies.orchard.test', 'oak'], { kind: 'Policy', apiVersion: 'orchard.test/v1' }],
    [['deploy/oak'], { kind: 'Deployment', apiVersion: 'apps/v1' }],
  ])('a paste of only metadata is what the target %j says', async (target, type) => {
    expect(await findingsOf(['why', ...target], paste)).toMatchObject([{ object: type, finalizer: 'a.test/b' }]);
  });

  test("the controller's log in a cluster-info dump is evidence, as a stream or as a folder", async () => {
    const objects = listOf([
      stuck(),
      workload('Deployment', 'ops/orchard', { account: 'orchard' }),
      pod('ops/p', { metadata: { labels: { id: 'orchard' } } }),
    ]);
    const log = `==== START logs for container main of pod ops/p ====\n{"level":"error","msg":"Reconciler error","name":"oak","error":"roots too deep"}\n==== END logs for container main of pod ops/p ====\n`;
    const expected = [{ cause: 'cleanup-failing', summary: expect.stringContaining(': "roots too deep"') }];
    expect(await findingsOf(['scan'], `${objects}\n${log}`)).toMatchObject(expected);

    const folder = mkdtempSync(join(tmpdir(), 'unmoor-dump-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, 'ops/p'), { recursive: true });
    writeFileSync(join(folder, 'ops/p/logs.txt'), log);
    writeFileSync(join(folder, 'objects.json'), objects);
    expect((await unmoor(['scan', '--from', folder, '-o', 'json'])).json().findings).toMatchObject(expected);
  });
});

describe('secrets', () => {
  const failing = IN_TEXT.map((message, index) => {
    const item = deleted(tree(`t${index}`, { metadata: { annotations: IN_ANNOTATIONS }, spec: IN_FIELDS }), [
      `${GROUP}/f${index}`,
    ]);
    return withConditions(item, condition('DeleteFailed', 'True', { message }));
  });

  test.each(['text', 'json', 'html', 'mermaid'])('stay out of %s that quotes every planted message', async (format) => {
    const { stdout } = await run(['scan', '-o', format], failing);
    expect(stdout).toMatch(new RegExp(`${IN_TEXT.length} problems|"t${IN_TEXT.length - 1}"`));
    expect(stdout).not.toMatch(MARK);
  });

  test('stay out of the replay of a snapshot that was written with them', async () => {
    const sample = JSON.parse(readFileSync(new URL('../../test/samples/snapshot-v1.json', import.meta.url), 'utf8'));
    const [{ object: old }] = sample.entries.filter(({ object }) => object.metadata.deletionTimestamp);
    Object.assign(old.metadata, { annotations: IN_ANNOTATIONS });
    const findings = await findingsOf(['scan', '--stuck-after', '0s'], JSON.stringify(sample));
    expect(JSON.stringify(findings)).toContain('notify-url = https://hooks.test');
    expect(JSON.stringify(findings)).not.toMatch(MARK);
  });
});

test.each([
  [
    'an active namespace is not called stuck for what it holds',
    'ns/shop',
    [namespace('shop'), stuck()],
    /^Namespace shop has a problem/,
  ],
  [
    'a deletion of a moment ago, with no known cause, is not yet called stuck',
    'tree/oak',
    [stuck({ age: 1 }), lease('kube-node-lease/worker', 'worker', 0)],
    /^Tree shop\/oak is being deleted/,
  ],
])('%s', async (_, target, items, opening) => {
  expect((await run(['why', target], items)).stdout).toMatch(opening);
});

test('a scan says which deletions it left out for their age', async () => {
  const stopping = pod('shop/stopping', {
    metadata: { deletionTimestamp: ago(-590), deletionGracePeriodSeconds: 600 },
  });
  // A node's Lease dates the dump.
  const items = [stuck({ age: 10 }), stopping, lease('kube-node-lease/worker', 'worker', 0)];
  const result = await inJson(['scan'], items);
  expect([result.code, result.json().warnings]).toEqual([
    0,
    ['Not judged: 1 deletion younger than 5m, that of Tree shop/oak. --stuck-after 0s judges every deletion.'],
  ]);
  expect((await inJson(['scan', '--stuck-after', '0s'], items)).json().warnings).toBeUndefined();
  const several = await scanContexts(['east'], ['east'], async () => result.json());
  expect(several.warnings).toEqual([expect.stringMatching(/^\[east\] Not judged/)]);
});
