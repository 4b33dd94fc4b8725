import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { ask, scanned, why } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  object,
  ownedBy,
  pod,
  withConditions,
  withMetadata,
  workload,
} from '../../../test/support/world.ts';
import { scan } from '../diagnose.ts';

const hash = (index) => createHash('sha256').update(`${index}`).digest('hex');
const uuid = (index) => hash(index).replace(/(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
const random = (index) => `oak-${hash(index).slice(0, 8)}`;
const oak = (body?) => object('Tree', 'shop/oak', { spec: {}, ...body });
const FAILING = withConditions(oak(), condition('Ready', 'False'));
const same = () => ({ spec: { colour: 'red' } });
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const loose =
  (kind, body = same, name = random) =>
  (index) =>
    object(kind, `shop/${name(index)}`, body(index));
const owned = (kind, body?, name?) => (index) => ownedBy(loose(kind, body, name)(index), oak());
const fruit = (body?, name?) => owned('Fruit', body, name);
const none = () => ({});
const SWEEP = [{ type: 'cap' }, { type: 'remove-copies' }];

test.each([
  ['equal', oak(), fruit(), 'likely', SWEEP],
  ['equal, under a failing owner', FAILING, fruit(), 'certain', SWEEP],
  ['named by UUIDs', oak(), fruit(same, (index) => `oak-${uuid(index)}`), 'likely', SWEEP],
  [
    'that differ in a request ID',
    oak(),
    fruit((index) => ({ spec: { requestId: uuid(index) } })),
    'likely',
    [{ type: 'cap' }],
  ],
  [
    'under an owner with large numbers that count no objects',
    oak({ spec: { accountId: 123456789012, diskSize: 500, portNumber: 6443 } }),
    fruit(),
    'likely',
    SWEEP,
  ],
  ['of Secrets under a failing owner', FAILING, owned('Secret', none), 'likely', SWEEP],
  [
    'that differ in a random value, under a failing owner',
    FAILING,
    fruit((index) => ({ spec: { bucket: hash(index) } })),
    'possible',
    [],
  ],
  [
    'with no owner and no generateName',
    oak(),
    loose(
      'ConfigMap',
      () => ({ data: { same: 'content' } }),
      (index) => `cache-${hash(index).slice(0, 5)}`,
    ),
    'possible',
    [],
  ],
])('a family of 150 is a runaway: %s', async (_, owner, make, confidence, repairs) => {
  expect(await scanned([owner, ...many(150, make)])).toMatchObject([
    { cause: 'runaway', count: 150, confidence, repairs },
  ]);
});

const finishedJob = (index) => {
  const [name, uid] = [random(index), uuid(index)];
  const labels = {
    'batch.kubernetes.io/controller-uid': uid,
    'batch.kubernetes.io/job-name': name,
    'controller-uid': uid,
    'job-name': name,
  };
  const job = workload('Job', `shop/${name}`, {
    labels,
    metadata: { uid, labels, generateName: 'oak-' },
    status: { completionTime: ago(1) },
  });
  return withConditions(job, condition('Complete', 'True'));
};

test.each([
  ['asked for', oak({ spec: { maxReplicas: 200 } }), fruit()],
  ['named by their owner', oak({ status: { fruits: many(150, random) } }), fruit()],
  ['finished runs', FAILING, fruit(() => ({ ...same(), status: { phase: 'Completed' } }))],
  ['finished Jobs', oak(), finishedJob],
  ['one for each user', FAILING, fruit((index) => ({ subjects: [{ kind: 'User', name: hash(index) }] }))],
  ['each with its own ID', oak(), fruit((index) => ({ spec: { volumeHandle: hash(index) } }))],
  ['each with its own data', oak(), loose('ConfigMap', (index) => ({ data: { text: `page ${index}` } }))],
  ['counted out', oak(), owned('ConfigMap', none, (index) => `shard-${index}`)],
  ['Secrets under a healthy owner', oak(), owned('Secret', () => ({ metadata: { generateName: 'oak-' } }))],
  [
    "Helm's history",
    oak(),
    loose(
      'Secret',
      () => ({ metadata: { labels: { owner: 'helm', name: 'shop' } } }),
      (index) => `sh.helm.release.v1.shop.v${index}`,
    ),
  ],
])('a family of 150 is healthy: %s', async (_, owner, make) => {
  expect(await scanned([owner, ...many(150, make)])).toEqual([]);
});

test('the 120 ready Pods of a Deployment are healthy', async () => {
  const web = withConditions(workload('Deployment', 'shop/web', { replicas: 120 }), condition('Available', 'True'));
  const set = ownedBy(workload('ReplicaSet', 'shop/web-5d8f7c9b6', { replicas: 120 }), web);
  const pods = many(120, (index) =>
    ownedBy(pod(`shop/web-${hash(index).slice(0, 5)}`, { metadata: { generateName: 'web-' } }), set),
  );
  expect(await scanned([web, set, ...pods])).toEqual([]);
});

test.each([
  [99, 'healthy', oak(), []],
  [100, 'healthy', oak(), [{ confidence: 'likely' }]],
  [24, 'failing', FAILING, []],
  [25, 'failing', FAILING, [{ confidence: 'likely' }]],
])('%i copies under a %s owner', async (count, _, owner, expected) => {
  expect(await scanned([owner, ...many(count, fruit())])).toMatchObject(expected);
});

describe('a failing producer above the owner', () => {
  const producer = withConditions(
    oak({ spec: { endpoint: { port: 6443 } } }),
    condition('Ready', 'False'),
    condition('Reconciled', 'False', { message: 'webhook denied the request' }),
  );
  const shim = ownedBy(object('Secret', 'shop/shim'), producer);
  const objects = [producer, shim, ...many(40, (index) => ownedBy(loose('ConfigMap', none)(index), shim))];

  test('is the culprit, with its most telling condition', async () => {
    expect(await why(producer, objects)).toMatchObject([
      {
        cause: 'runaway',
        culprit: 'Tree shop/oak',
        evidence: expect.stringMatching(/^.*Reconciled=False: webhook denied the request/),
      },
    ]);
  });

  test('is not guessed at when the owner cannot be read', async () => {
    const { result, gaps } = await ask(objects, scan, { unreadable: ['Secret'] });
    expect([result, gaps[0].resource]).toEqual([[], 'secrets']);
  });
});

describe('a producer that backs off', () => {
  const tries = (count, make, newest = 10) =>
    many(count, (index) => withMetadata(make(index), { creationTimestamp: ago(newest + 0.005 * 2 ** index) }));
  const withLists = { ...FAILING, spec: { variables: many(9, (index) => ({ name: `v${index}` })), replicas: 3 } };
  const labelled = () => ({ ...same(), metadata: { labels: { tree: 'oak' } } });

  test.each([
    ['13 in half a minute', FAILING, tries(13, fruit()), 'likely'],
    ['18, the last a quarter of an hour ago', FAILING, tries(18, fruit(), 900), 'likely'],
    ['13, under a spec with short lists', withLists, tries(13, fruit()), 'likely'],
    ['13 with no owner, that name it in a label', FAILING, tries(13, loose('Fruit', labelled)), 'likely'],
    ['13 Secrets, which cannot be compared', FAILING, tries(13, owned('Secret', none)), 'possible'],
  ])('is reported with %s', async (_, owner, copies, confidence) => {
    expect(await scanned([owner, ...copies])).toMatchObject([
      { cause: 'runaway', count: copies.length, culprit: 'Tree shop/oak', confidence },
    ]);
  });

  test.each([
    ['9', FAILING, tries(9, fruit())],
    ['13 under a healthy owner', oak(), tries(13, fruit())],
    ['13 that it asks for', { ...FAILING, spec: { replicas: 12 } }, tries(13, fruit())],
    ['one for each item of a list', { ...FAILING, spec: { zones: many(11, String) } }, tries(11, fruit())],
    [
      '13 that differ',
      FAILING,
      tries(
        13,
        fruit((index) => ({ spec: { zone: `zone ${index}` } })),
      ),
    ],
    [
      '13 that are counted out',
      FAILING,
      tries(
        13,
        fruit(same, (index) => `oak-${index}`),
      ),
    ],
    [
      '13 finished runs',
      FAILING,
      tries(
        13,
        fruit(() => ({ ...same(), status: { phase: 'Succeeded' } })),
      ),
    ],
  ])('is not seen in %s', async (_, owner, objects) => {
    expect(await scanned([owner, ...objects])).toEqual([]);
  });
});
