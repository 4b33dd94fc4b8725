import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ask, graphOf, scanned, why } from '../../test/support/graph.ts';
import {
  condition,
  deleted,
  FINALIZER,
  GROUP,
  HOUR,
  logLine,
  namespace,
  object,
  operator,
  ownedBy,
  stuck,
  uninstalled,
  withConditions,
  withMetadata,
} from '../../test/support/world.ts';
import { CLEANUP_ANNOTATION, encodeCleanupStatuses } from '../model/conventions.ts';
import { refOf } from '../model/ref.ts';
import { planRepair } from '../plan/repair/plan.ts';
import { explain, scan } from './diagnose.ts';
import { releaseIn } from './diagnosis.ts';

const PICK = `${GROUP}/pick`;
const FRUITS = { apiGroups: [GROUP], resources: ['fruits'] };
const [OAK, ACORN] = ['Tree shop/oak', 'Fruit shop/acorn'];
const fruit = (body = {}, address = 'shop/acorn', age?) => deleted(object('Fruit', address, body), [PICK], age);
const labelled = (labels, address?) => fruit({ metadata: { labels } }, address);
const ofOak = { spec: { treeRef: { name: 'oak' } } };
const failing = (given, message = 'the pump failed') =>
  withConditions(given, condition('DeleteFailed', 'True', { message }));
const waiting = (message) => withConditions(stuck(), condition('DeletionIsBlocked', 'True', { message }));
const pickerAt = (replicas) => operator('ops/picker', { rule: FRUITS, replicas });
/** The controller of Trees runs, and that of Fruits is down. */
const ORCHARD = [...operator(), ...pickerAt(0)];

describe('the chain goes on to a terminating object', () => {
  test.each([
    ['whose label gives the kind and name', stuck(), labelled({ [`${GROUP}/tree-name`]: 'oak' })],
    ['whose label gives the UID', stuck(), labelled({ anything: stuck().metadata.uid })],
    [
      'in another namespace, whose labels give both',
      stuck(),
      labelled({ [`${GROUP}/owner`]: 'oak', [`${GROUP}/owner-namespace`]: 'shop' }, 'park/acorn'),
    ],
    ['that refers to it', stuck(), fruit(ofOak, undefined, 2 * HOUR)],
    ['that names it in a hidden field', stuck(), fruit({ spec: { treeName: 'oak' } }, undefined, 2 * HOUR)],
    ['that its status names', stuck({ status: { fruitName: 'acorn' } }), fruit({}, undefined, 2 * HOUR)],
    ['that it refers to, deleted in the same second', stuck({ spec: { fruitRef: { name: 'acorn' } } }), fruit()],
    ['that a wait names with its kind', waiting('waiting for Fruit acorn'), fruit()],
    ['that a wait names elsewhere', waiting('waiting for fruits "park/acorn"'), fruit({}, 'park/acorn')],
    ['that an error names alone', failing(stuck(), 'failed: acorn-7 is left'), fruit({}, 'shop/acorn-7')],
  ])('%s', async (_, tree, next) => {
    const expected = [{ cause: 'controller-down', culprit: 'Deployment ops/picker', chain: [OAK] }];
    expect(await why(tree, [...ORCHARD, next])).toMatchObject(expected);
    expect(await scanned([tree, ...ORCHARD, next])).toMatchObject(expected);
  });

  test('that a field of a logged wait names', async () => {
    const logs = { keeper: [logLine(stuck(), { msg: 'waiting for the harvest', fruit: 'shop/acorn', age: 600 })] };
    expect(await why(stuck(), [...ORCHARD, fruit()], { logs })).toMatchObject([{ object: ACORN, chain: [OAK] }]);
  });

  test('that owns a living user', async () => {
    const tree = withMetadata(stuck(), { finalizers: [`in-use.${GROUP}`] });
    const usage = ownedBy(object('Usage', 'shop/u', ofOak), fruit());
    expect(await why(tree, [...ORCHARD, usage, fruit()])).toMatchObject([{ object: ACORN, chain: [OAK] }]);
  });
});

test.each([
  [
    'a living object that it refers to',
    stuck({ spec: { fruitRef: { name: 'acorn' } } }),
    object('Fruit', 'shop/acorn'),
  ],
  ['a living object that refers to it', stuck(), object('Fruit', 'shop/acorn', ofOak)],
  [
    'a living object that a wait is not about the end of',
    waiting('Fruit acorn is not ripe'),
    object('Fruit', 'shop/acorn'),
  ],
  ['one with its name in an unrelated label', stuck(), labelled({ 'app.kubernetes.io/name': 'oak' })],
  ["one with another project's label", stuck(), labelled({ 'forest.test/tree': 'oak' })],
  ['the child of a namesake in another namespace', stuck(), labelled({ [`${GROUP}/tree`]: 'oak' }, 'park/acorn')],
  ['a namesake of what is named', waiting('waiting for Fruit park/acorn'), fruit()],
  ['one whose name is a word of the message', waiting('waiting for rain'), fruit({}, 'shop/rain')],
  ['its own namesake', waiting('shop/oak is blocked'), fruit({}, 'shop/oak')],
  ['its owner', ownedBy(waiting('waiting, as part of Fruit acorn'), fruit()), fruit()],
  ['its namespace', waiting('blocked in Namespace shop'), deleted(namespace('shop'))],
])('no wait for %s', async (_, tree, other) => {
  expect(await why(tree, [...ORCHARD, other])).toMatchObject([
    { object: OAK, chain: [], culprit: expect.toBeOneOf([undefined, 'Deployment ops/keeper']) },
  ]);
});

test.each([
  ['an error names it', failing(stuck(), 'failed to delete: referenced by Fruit acorn'), {}, 'likely'],
  ['the controller names it', waiting('in use by Fruit "acorn"'), {}, 'likely'],
  ['it refers to one that is said to be in use', waiting('the tree is still in use'), ofOak, 'likely'],
  ["it refers to one whose finalizer's name says so", stuck({ finalizers: [`${GROUP}/in-use`] }), ofOak, 'possible'],
])('a living object is the cause when %s', async (_, tree, body, confidence) => {
  expect(await why(tree, [...ORCHARD, object('Fruit', 'shop/acorn', body)])).toMatchObject([
    { cause: 'in-use', confidence, culprit: ACORN, repairs: [] },
  ]);
});

test('a young deletion is not blamed on a living object that its controller has yet to get to', async () => {
  const tree = stuck({ age: 20 });
  const logs = { keeper: [logLine(tree, { msg: 'waiting for Fruit acorn to be deleted', age: 5 })] };
  expect(await why(tree, [...ORCHARD, object('Fruit', 'shop/acorn')], { logs })).toMatchObject([
    { cause: 'in-progress' },
  ]);
});

describe('two objects that refer to each other', () => {
  const [tree, acorn] = [stuck({ spec: { fruitRef: { name: 'acorn' } } }), fruit(ofOak)];

  test.each([tree, acorn])('do not hide a dead controller from $kind', async (target) => {
    expect(await why(target, [tree, acorn, ...operator(), ...uninstalled('ops/picker', FRUITS)])).toMatchObject([
      { cause: 'controller-gone', object: ACORN, repairs: [{ type: 'release', finalizer: PICK }] },
    ]);
  });

  test('are stuck, not in progress, when each declares that it waits for the other', async () => {
    const awaiting = (given, finalizer, other) => {
      const statuses = { [finalizer]: { state: 'waiting', message: 'not yet', on: refOf(other) } };
      return withMetadata(given, { annotations: { [CLEANUP_ANNOTATION]: encodeCleanupStatuses(statuses) } });
    };
    const others = [awaiting(acorn, PICK, tree), ...operator(), ...pickerAt(1)];
    expect(await why(awaiting(tree, FINALIZER, acorn), others)).toMatchObject([
      { cause: 'unknown', summary: expect.stringContaining('waits for it in turn') },
    ]);
  });

  test('each answer for themselves when nothing tells which waits', async () => {
    expect(await scanned([tree, acorn, ...operator(), ...pickerAt(1)])).toMatchObject([
      { cause: 'unknown', object: ACORN, chain: [] },
      { cause: 'unknown', object: OAK, chain: [] },
    ]);
  });
});

describe('an outer object with a trouble of its own', () => {
  const child = ownedBy(fruit(), stuck());

  test.each([
    ['a failure', failing(stuck()), operator(), 'cleanup-failing'],
    ['a dead controller', stuck(), uninstalled(), 'controller-gone'],
  ])('%s comes after the inner cause, and is offered no release', async (_, tree, keeper, cause) => {
    expect(await why(tree, [failing(child), ...keeper, ...pickerAt(1)])).toMatchObject([
      { cause: 'cleanup-failing', object: ACORN, repairs: [{ type: 'release', finalizer: PICK }] },
      { cause, object: OAK, repairs: [] },
    ]);
  });

  test('an error that names an object with no trouble of its own is not explained by it', async () => {
    const tree = failing(stuck(), 'failed to water Fruit acorn');
    const findings = await why(tree, [fruit({}, undefined, 5), ...operator(), ...pickerAt(1)]);
    expect(findings).toMatchObject([{ cause: 'cleanup-failing', object: OAK }, { cause: 'in-progress' }]);
  });

  test.each([
    ['leaves it while the inner cause would stay', [failing(child), ...pickerAt(1)], [], [], [FINALIZER, PICK]],
    [
      'releases it after the inner finalizer',
      [child, ...uninstalled('ops/picker', FRUITS)],
      [PICK],
      [PICK, FINALIZER],
      [],
    ],
    ['releases it once it waits for nothing', [], [FINALIZER], [FINALIZER], []],
  ])('fix --force %s', async (_, others, now, planned, spared) => {
    const { result } = await ask([stuck(), ...uninstalled(), ...others], (graph) => {
      const found = graph.find(refOf(stuck()));
      if (found.state !== 'present') return undefined;
      const diagnoses = explain(graph, [found.object]);
      return planRepair(graph, {
        targets: [{ state: 'terminating', target: found.object, diagnoses }],
        diagnoses,
        options: { force: true, finalizers: [] },
        records: { removed: new Map(), appliedReplicas: new Map() },
        history: { changes: 0, tried: new Set(), treated: new Map(), nudged: new Map(), quietFor: 0, isOverdue: false },
      });
    });
    const released = (waves = []) => waves.flat().flatMap(({ finalizer }) => finalizer ?? []);
    expect(released(result.next.waves)).toEqual(now);
    expect(released(result.plan.waves)).toEqual(planned);
    expect(result.plan.spared.map(({ reason }) => reason.split(' ')[0]).sort()).toEqual(spared);
  });
});

test('several finalizers with one cause are one problem, with a release for each', async () => {
  const finalizers = [FINALIZER, `${GROUP}/uproot`];
  const tree = stuck({ finalizers });
  const logs = { keeper: [logLine(tree, { error: 'the pump failed' })] };
  expect(await why(tree, operator(), { logs })).toMatchObject([
    { cause: 'cleanup-failing', count: 1, finalizers, repairs: finalizers.map((finalizer) => ({ finalizer })) },
  ]);
});

test('whatever refers to what, every dead controller shows, and every chain ends in a way out', () => {
  const index = fc.nat(4);
  const shape = fc.record({
    spec: index,
    status: fc.option(index),
    parent: fc.option(index),
    age: fc.nat(2),
    isFruit: fc.boolean(),
  });
  const property = fc.property(fc.array(shape, { minLength: 5, maxLength: 5 }), (shapes) => {
    const kindAt = (at) => (shapes[at].isFruit ? 'Fruit' : 'Tree');
    const pointing = (at) => (at === null ? {} : { otherRef: { kind: kindAt(at), name: `n${at}` } });
    const objects = shapes.map(({ spec, status, parent, age, isFruit }, at) => {
      const labels = parent === null ? {} : { [`${GROUP}/parent`]: `n${parent}` };
      const body = { metadata: { labels }, spec: pointing(spec), status: pointing(status) };
      return deleted(object(kindAt(at), `shop/n${at}`, body), [isFruit ? PICK : FINALIZER], HOUR + age);
    });
    const graph = graphOf([...objects, ...operator(), ...uninstalled('ops/picker', FRUITS)]);
    const diagnoses = scan(graph);
    const dead = diagnoses.filter(({ cause }) => cause === 'controller-gone').flatMap((it) => it.objects);
    expect(dead).toHaveLength(shapes.filter(({ isFruit }) => isFruit).length);
    for (const each of objects) expect(explain(graph, [graph.whole(each)]).some(releaseIn)).toBe(true);
  });
  fc.assert(property, { numRuns: 20 });
});
