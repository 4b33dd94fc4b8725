// The engine on plain values: what a dump can and cannot prove.
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { scanContexts } from '../../src/commands/scan/contexts.ts';
import { referencesOf } from '../../src/graph/references.ts';
import { parseSelector } from '../../src/graph/selector-text.ts';
import { inspectFiles } from '../../src/read/offline.ts';
import { resolveKind } from '../../src/read/targets.ts';
import { unmoor } from '../support/cli.ts';

const LONG_AGO = '2024-05-01T12:00:00Z';
const object = (apiVersion, kind, name, metadata = {}, rest = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop', uid: `uid-${name}`, ...metadata },
  ...rest,
});
const widget = (name, metadata?, rest?) => object('shop.test/v1', 'Widget', name, metadata, rest);
const ownedBy = (name, extra = {}) => ({
  apiVersion: 'shop.test/v1',
  kind: 'Widget',
  name,
  uid: `uid-${name}`,
  ...extra,
});
const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
const inspect = (items) => inspectFiles(['-'], Readable.from([Buffer.from(listOf(items))]));
const ask = (args, items) =>
  unmoor([...args, '--from', '-', '-o', 'json'], { stdin: typeof items === 'string' ? items : listOf(items) });
const causes = async (args, items) => (await ask(args, items)).json().findings.map(({ cause }) => cause);

describe('a dump', () => {
  it('has as orphans exactly the objects whose owners are all absent, in any order', async () => {
    const owners = fc.array(fc.uniqueArray(fc.integer({ min: 0, max: 15 }), { maxLength: 3 }), {
      minLength: 1,
      maxLength: 10,
    });
    const property = fc.asyncProperty(owners, fc.boolean(), async (lists, reversed) => {
      const items = lists.map((list, index) =>
        widget(`w${index}`, { ownerReferences: list.map((owner) => ownedBy(`w${owner}`)) }),
      );
      const expected = lists.filter((list) => list.length > 0 && list.every((owner) => owner >= lists.length)).length;
      const { findings } = (await ask(['scan'], reversed ? items.toReversed() : items)).json();
      expect(findings.map(({ cause, count }) => [cause, count])).toEqual(expected ? [['orphan', expected]] : []);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('always gives a terminating object a finding, however its owners are tangled', async () => {
    const owners = fc.array(fc.uniqueArray(fc.integer({ min: 0, max: 5 }), { maxLength: 3 }), {
      minLength: 6,
      maxLength: 6,
    });
    const property = fc.asyncProperty(
      owners,
      fc.array(fc.constantFrom('foregroundDeletion', 'a.test/b', ''), { minLength: 6, maxLength: 6 }),
      async (lists, finalizers) => {
        const items = lists.map((list, index) => {
          const finalizer = finalizers[index] || (index === 0 && 'foregroundDeletion');
          const ownerReferences = list.map((owner) => ownedBy(`w${owner}`, { blockOwnerDeletion: true }));
          return widget(`w${index}`, {
            ownerReferences,
            ...(finalizer && { finalizers: [finalizer], deletionTimestamp: LONG_AGO }),
          });
        });
        expect(await causes(['why', 'widget/w0'], items)).not.toEqual([]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it('does not call a catalogued controller gone when it holds no Deployments', async () => {
    const stuck = widget('a', { finalizers: ['finalizer.keda.sh'], deletionTimestamp: LONG_AGO });
    expect(await causes(['scan'], [stuck])).toEqual(['unknown']);
    expect(await causes(['scan'], [stuck, object('apps/v1', 'Deployment', 'web', {}, { spec: {} })])).toEqual([
      'unknown',
    ]);
  });

  it("falls back on a namespace's conditions when it holds nothing else", async () => {
    const namespace = (type, message) =>
      object(
        'v1',
        'Namespace',
        'shop',
        { namespace: undefined, deletionTimestamp: LONG_AGO },
        { spec: { finalizers: ['kubernetes'] }, status: { conditions: [{ type, status: 'True', message }] } },
      );
    const why = async (...condition) => (await ask(['why', 'ns', 'shop'], [namespace(...condition)])).json().findings;
    expect(
      await why(
        'NamespaceDeletionDiscoveryFailure',
        'unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale',
      ),
    ).toMatchObject([{ cause: 'api-unavailable', culprit: { name: 'v1beta1.metrics.k8s.io' } }]);
    expect(
      await why('NamespaceDeletionContentFailure', 'failed calling webhook "a.b.test": no endpoints'),
    ).toMatchObject([{ cause: 'webhook-blocking' }]);
    expect(
      await why(
        'NamespaceContentRemaining',
        'Some resources are remaining: configmaps. has 1 resource instances, widgets.shop.test has 2 resource instances',
      ),
    ).toMatchObject([
      {
        cause: 'unknown',
        remedies: [{ command: expect.stringContaining('kubectl get configmaps,widgets.shop.test -n shop') }],
      },
    ]);
  });

  it('folds thousands of like findings into one', async () => {
    const items = Array.from({ length: 3000 }, (_, index) =>
      widget(
        `w${index}`,
        { finalizers: ['a.test/b'], deletionTimestamp: LONG_AGO },
        { spec: { secretName: `s${index}` } },
      ),
    );
    const { findings } = (await ask(['scan'], [...items, object('v1', 'Secret', 'other')])).json();
    expect(findings).toMatchObject([{ cause: 'dependency-missing', confidence: 'possible', count: 3000 }]);
  });

  it.each([
    ['metadata:\n  name: a\n', 'has no kind'],
    [
      'apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  finalizers: b\n',
      'metadata.finalizers of Pod "a" is not a list',
    ],
    ['apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  deletionTimestamp: yesterday\n', 'is not a time'],
    ['{"apiVersion":"unmoor/v1","kind":"Snapshot","version":99}', 'upgrade unmoor'],
    ['{"apiVersion":"unmoor/v1","kind":"Snapshot","version":1}', 'damaged at server'],
  ])('is refused, with its line, when it is %j', async (text, problem) => {
    expect(await ask(['scan'], text)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(new RegExp(`:1: .*${problem}`)),
    });
  });

  it('says so when it lacks the target, or has it twice', async () => {
    const items = [widget('a'), widget('a', { namespace: 'other', uid: 'u2' })];
    expect(await ask(['why', 'widget/b'], items)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not in the dump'),
    });
    expect(await ask(['why', 'widget/a'], items)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('choose one with -n'),
    });
  });
});

it('a kind that fits two groups is an error that lists both', async () => {
  const { kinds } = (await inspect([object('v1', 'Service', 'a'), object('serving.test/v1', 'Service', 'b')])).snapshot;
  expect(() => resolveKind(kinds, 'service')).toThrow('services.v1. or services.serving.test');
  expect(
    ['svc', 'services.v1.', 'Service.serving.test', 'services.v1.serving.test'].map(
      (name) => resolveKind(kinds, name).group,
    ),
  ).toEqual(['', '', 'serving.test', 'serving.test']);
});

it('references are found by convention, and lookalikes are not', async () => {
  const spec = {
    owner: { apiVersion: 'other.test/v1', kind: 'Gone', name: 'g' },
    widgetRefs: [{ name: 'w2' }, { name: 'w3', namespace: 'far' }],
    auth: { passwordSecretRef: { name: 's1', key: 'p' }, tlsSecretName: 's2' },
    template: {
      spec: { serviceAccountName: 'runner', volumes: [{ name: 'v', configMap: { name: 'c', optional: true } }] },
    },
    gitRef: 'main',
    cloud: { kind: 'Bucket', name: 'b' },
  };
  const referrer = widget('w1', {}, { spec });
  const { result } = await (await inspect([referrer])).ask((graph) => referencesOf(graph, referrer));
  expect(result.map(({ to, optional }) => `${to.kind} ${to.namespace}/${to.name}${optional ? '?' : ''}`)).toEqual([
    'Gone shop/g',
    'Widget shop/w2',
    'Widget far/w3',
    'Secret shop/s1',
    'Secret shop/s2',
    'ServiceAccount shop/runner',
    'ConfigMap shop/c?',
  ]);
});

it('selectors are read as kubectl reads them', () => {
  const matches = (text) => parseSelector(text)(widget('a', { labels: { app: 'shop', env: 'dev' } }));
  expect(['app=shop', 'app==shop,tier!=db', 'env in (dev, test),!tier', 'app'].map(matches)).toEqual([
    true,
    true,
    true,
    true,
  ]);
  expect(['app=web', 'env notin (dev)', '!app', 'tier'].map(matches)).toEqual([false, false, false, false]);
  expect(() => matches('app=(shop')).toThrow('not a label selector');
});

it('says which deletions a scan left out for their age', async () => {
  const fromNow = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
  const items = [
    widget('young', { deletionTimestamp: fromNow(-10), finalizers: ['shop.test/cleanup'] }),
    object('v1', 'Pod', 'stopping', { deletionTimestamp: fromNow(590), deletionGracePeriodSeconds: 600 }),
  ];
  const result = await ask(['scan'], items);
  expect([result.code, result.json().warnings]).toEqual([
    0,
    ['Not judged: 1 deletion younger than 5m, that of Widget shop/young. --stuck-after 0s judges every deletion.'],
  ]);
  expect((await ask(['scan', '--stuck-after', '0s'], items)).json().warnings).toBeUndefined();
  const fleet = await scanContexts(['east'], ['east'], async () => result.json());
  expect(fleet.warnings).toEqual([expect.stringMatching(/^\[east\] Not judged/)]);
});
