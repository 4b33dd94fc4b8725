import { describe, expect, test } from 'vitest';
import { ask, FORBIDDEN } from '../../test/support/graph.ts';
import { definitionOf, deleted, FINALIZER, object, TREES, webhook } from '../../test/support/world.ts';
import { scan } from '../diagnose/diagnose.ts';
import { diagnoseTarget } from '../diagnose/target.ts';
import { refOf } from '../model/ref.ts';

const forest = (namespaces) =>
  Array.from({ length: namespaces * 4 }, (_, index) =>
    deleted(object('Tree', `plot-${index % namespaces}/tree-${index}`, { spec: {} }), [FINALIZER]),
  );
const policy = (rule) =>
  object('ValidatingAdmissionPolicy', 'rules', {
    spec: { matchConstraints: { resourceRules: [{ operations: ['UPDATE'], ...rule }] } },
  });
const schema = { openAPIV3Schema: { 'x-kubernetes-validations': [{ rule: 'self.spec.height < 10' }] } };
const RULED = definitionOf(forest(1)[0], { versions: [{ name: 'v1', served: true, storage: true, schema }] });
const PODS = { apiGroups: [''], resources: ['pods'] };
const DENIED = { failure: { status: 400, message: 'admission webhook "gate" denied the request: not here' } };
const refusedIn = (namespace, answer) => (read) => read.op === 'probe' && read.namespace === namespace && answer;

async function scanOf(objects, circumstances) {
  const { result, graph, gaps } = await ask(objects, scan, circumstances);
  const reads = graph.snapshot.answers().map(({ read }) => read);
  return { result, gaps, reads, probes: reads.filter(({ op }) => op === 'probe').length };
}

test.for([
  ['three in each of a few namespaces', forest(8), {}, 24],
  ['one for many namespaces', forest(20), {}, 1],
  ['one, if admission is for other kinds', [...forest(20), webhook('gate', { rule: PODS }), policy(PODS)], {}, 1],
  ['one in each, if a webhook has a say', [...forest(20), webhook('gate', { rule: TREES })], {}, 20],
  ['one in each, if a policy has', [...forest(20), policy(TREES)], {}, 20],
  [
    'one in each, if policies cannot be read',
    [...forest(20), policy(PODS)],
    { unreadable: ['ValidatingAdmissionPolicy'] },
    20,
  ],
  ['one in each, if the schema has rules', [...forest(20), RULED], {}, 20],
  ['one in each, if the schema cannot be read', forest(20), { unreadable: ['CustomResourceDefinition'] }, 20],
  ['one in each, if the shared one is refused', forest(20), { reply: refusedIn('plot-0', FORBIDDEN) }, 20],
])('stuck look-alikes get probes: %s', async ([, objects, circumstances, expected]) => {
  expect((await scanOf(objects, circumstances)).probes).toBe(expected);
});

test('a webhook that refuses in one namespace of many is blamed there, and only there', async () => {
  const { result } = await scanOf([...forest(20), webhook('gate')], { reply: refusedIn('plot-13', DENIED) });
  const blocked = result.filter(({ cause }) => cause === 'webhook-blocking').flatMap(({ objects }) => objects);
  expect(blocked.map(({ metadata }) => metadata.namespace)).toEqual(Array(4).fill('plot-13'));
});

test('the Events of many namespaces are one list, or one each for someone who may not list them all', async () => {
  const objects = [...forest(20), object('Event', 'plot-0/news')];
  const lists = ({ reads }) => reads.filter(({ kind, namespace }) => kind === 'Event' && namespace).length;
  expect(lists(await scanOf(objects, {}))).toBe(0);
  const narrow = await scanOf(objects, { reply: (read) => read.kind === 'Event' && !read.namespace && FORBIDDEN });
  expect([lists(narrow), narrow.gaps]).toEqual([20, []]);
});

describe('among look-alikes of which admission refuses one', () => {
  const trees = (odd) =>
    [0, 1, 2, 3, 4].map((index) =>
      deleted(object('Tree', `plot/tree-${index}`, { metadata: { labels: { odd: `${index === odd}` } } }), [FINALIZER]),
    );
  const objectSelector = { matchLabels: { odd: 'true' } };
  const binding = object('ValidatingAdmissionPolicyBinding', 'b', { spec: { matchResources: { objectSelector } } });
  const refusing = (odd) => ({ reply: (read) => read.op === 'probe' && read.name === `tree-${odd}` && DENIED });
  const blockedIn = (diagnoses) =>
    diagnoses.flatMap(({ cause, objects }) =>
      cause === 'webhook-blocking' ? objects.map((it) => it.metadata.name) : [],
    );

  test.for([
    ['a webhook', 0, webhook('gate', { objectSelector })],
    ['a webhook', 4, webhook('gate', { objectSelector })],
    ['a binding', 4, binding],
  ])('scan blames only the one that %s selects, which is number %s', async ([, odd, admitter]) => {
    const { result } = await scanOf([...trees(odd), admitter], refusing(odd));
    expect(blockedIn(result)).toEqual([`tree-${odd}`]);
  });

  test.for([
    [0, []],
    [4, ['tree-4']],
  ])('the one that is asked about gets its own dry run, when number %s is refused', async ([odd, blocked]) => {
    const world = [...trees(odd), webhook('gate')];
    const { result } = await ask(world, (graph) => diagnoseTarget(graph, refOf(world[4])), refusing(odd));
    expect(blockedIn(result)).toEqual(blocked);
  });
});
