import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { ago, object } from '../../test/support/world.ts';
import { scan } from '../diagnose/diagnose.ts';
import { integerOf } from '../model/exact-json.ts';
import { refOf } from '../model/ref.ts';
import { stateOf } from '../plan/sweep/copies.ts';
import { planSweep } from '../plan/sweep/plan.ts';
import { digestsOf } from './copy-proof.ts';

const SIZE = 120;
const idOf = (index) => createHash('sha256').update(`${index}`).digest('hex').slice(0, 8);
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const FAILING = { conditions: [{ type: 'Ready', status: 'False' }] };

/** `make` gives what a member has beyond its name and owner. `seen` is what a snapshot shows of one. */
function sweep(status, make, { kind = 'Fruit', seen = (member) => member } = {}) {
  const owner = object('Tree', 'shop/oak', { status });
  const members = Array.from({ length: SIZE }, (_, index) => {
    const { metadata, ...body } = make(idOf(index), index);
    const common = {
      ownerReferences: [refOf(owner)],
      resourceVersion: `${index}`,
      creationTimestamp: ago(900 - index),
    };
    return object(kind, `shop/oak-${idOf(index)}`, { ...body, metadata: { ...common, ...metadata } });
  });
  const graph = graphOf([owner, ...members.map(seen)]);
  const digests = new Map(members.map((member) => [stateOf(member), digestsOf(member)]));
  const { plan } = planSweep(graph, { namespace: 'shop', duplicates: graph.resourceOf(members[0]), digests });
  return { deleted: plan.waves.flat().length, found: scan(graph) };
}

const same = () => ({ spec: { colour: 'red' } });
const ownerless =
  (metadata = {}) =>
  () => ({ ...same(), metadata: { ownerReferences: [], ...metadata } });
const retried = (id, index) => ({ spec: { requestId: id }, metadata: { annotations: { 'a.io/attempt': `${index}` } } });

test.each([
  ['equal, with one owner', READY, same, {}],
  ['equal, with one generateName', READY, ownerless({ generateName: 'oak-' }), {}],
  ['equal and ownerless, from a failing producer', FAILING, ownerless(), {}],
  ['retries of a failing producer', FAILING, retried, {}],
  ['at different stages', READY, (id) => ({ ...same(), status: { conditions: [{ type: 'A', message: id }] } }), {}],
  ['with addresses from the server', READY, (id) => ({ spec: { clusterIP: id } }), { kind: 'Service' }],
])('copies go: %s', (_, status, make, options) => {
  expect(sweep(status, make, options).deleted).toBe(SIZE);
});

test.each([
  ['equal, with no common origin', READY, ownerless()],
  ['retries of a producer that is well', READY, retried],
  [
    'retries of a producer that is ready, and not asleep',
    { conditions: [...READY.conditions, { type: 'Hibernated', status: 'False' }] },
    retried,
  ],
])('none goes: %s', (_, status, make) => {
  expect(sweep(status, make).deleted).toBe(0);
});

const LEGITIMATE = [
  ['a selector with its ID', 'Service', (id) => ({ spec: { selector: { tenant: id } } })],
  ['a host with its name', 'Fruit', (id) => ({ spec: { host: `oak-${id}.example.com` } })],
  ['a label with its ID', 'Fruit', (id) => ({ ...same(), metadata: { labels: { tenant: id } } })],
  ['data with its ID', 'ConfigMap', (id) => ({ data: { tenant: id } })],
  ['data under the name of a retry', 'ConfigMap', (id) => ({ data: { nonce: id } })],
  ['a role of its own', 'ServiceAccount', (id) => ({ metadata: { annotations: { 'iam/role': `arn:role/${id}` } } })],
  ['a node of its own', 'Fruit', (_, index) => ({ spec: { nodeName: `node-${index}` } })],
  ['a result of its own', 'Fruit', (_, index) => ({ ...same(), status: { score: index } })],
  ['an image of its own', 'Fruit', (_, index) => ({ spec: { image: `web:${index}` } })],
  ['an image and a number', 'Fruit', (_, i) => ({ spec: { image: `web:${i}` }, metadata: { name: `web-${i + 1}` } })],
];

describe.each(LEGITIMATE)('each with %s', (_, kind, make) => {
  test('is no runaway under a healthy owner', () => {
    expect(sweep(READY, make, { kind })).toEqual({ deleted: 0, found: [] });
  });

  test.each([
    ['a revision that has kept pace', { ...READY, revision: SIZE }],
    ['a failing owner', FAILING],
  ])('is at most a lead under %s', (_, status) => {
    const { deleted, found } = sweep(status, make, { kind });
    expect([deleted, found.filter(({ confidence }) => confidence !== 'possible')]).toEqual([0, []]);
  });
});

test.each([
  ['the scheduler', [], SIZE],
  ['its creator', [{ manager: 'oak', fieldsV1: { 'f:spec': { 'f:nodeName': {} } } }], 0],
])('Pods that differ in a node that %s chose', (_, managedFields, deleted) => {
  const make = (id) => ({ metadata: { managedFields }, spec: { nodeName: id } });
  expect(sweep(READY, make, { kind: 'Pod' }).deleted).toBe(deleted);
});

test('revisions with their own images are no runaway', () => {
  expect(sweep({ ...READY, revision: SIZE }, LEGITIMATE.at(-1)[2]).found).toEqual([]);
});

test('every copy is compared, on what a snapshot does not show', () => {
  const seen = (member) => ({ ...member, spec: {}, metadata: { ...member.metadata, annotations: {} } });
  const make = (_, index) => ({
    spec: { key: index === 0 ? 'own' : 'common' },
    metadata: { annotations: index === 50 ? { note: 'keep' } : {} },
  });
  expect(sweep(FAILING, make, { seen }).deleted).toBe(SIZE - 2);
});

test('objects that differ in the last digits of a 64-bit integer are no copies', () => {
  expect(sweep(READY, (_, index) => ({ spec: { id: integerOf(9223372036854775001n + BigInt(index)) } })).deleted).toBe(
    0,
  );
});
