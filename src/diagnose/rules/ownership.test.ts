import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { deleted, FINALIZER, GROUP, object, ownedBy, stuck, withMetadata } from '../../../test/support/world.ts';

const owner = object('Tree', 'shop/oak');
const secret = (name = 'seed') => object('Secret', `shop/${name}`);
const owned = ownedBy(secret(), owner);
const other = object('Tree', 'shop/elm');
const successor = withMetadata(owner, { uid: 'new' });
const ORPHAN = {
  cause: 'orphan',
  confidence: 'certain',
  culprit: 'Tree shop/oak',
  repairs: [{ type: 'remove-orphans' }],
};
const STALE = {
  cause: 'stale-owner',
  confidence: 'certain',
  culprit: 'Tree shop/oak',
  culpritUid: 'new',
  repairs: [{ type: 'adopt' }],
};
const invalid = (fate) => ({
  cause: 'invalid-owner',
  confidence: 'certain',
  summary: expect.stringContaining(fate),
  repairs: [],
});

test.each([
  ['is alive', [owned, owner], []],
  ['is terminating', [owned, stuck({ age: 1 })], []],
  ['is gone', [owned], [ORPHAN]],
  ['is gone, and another lives', [ownedBy(owned, other)], []],
  ['is gone, and the dependent is on its way', [deleted(owned, [FINALIZER], 1)], []],
  ['was re-created', [owned, successor], [STALE]],
  ['was re-created, and deleted again', [owned, deleted(successor, [FINALIZER], 1)], [{ ...STALE, repairs: [] }]],
  ['was re-created, and another lives', [ownedBy(owned, other), successor], []],
  [
    'is in another namespace',
    [ownedBy(object('Secret', 'park/seed'), owner), owner],
    [{ ...invalid('will delete'), culprit: 'Tree shop/oak' }],
  ],
  [
    'is namespaced, and the dependent is not',
    [ownedBy(object('ClusterRole', 'wider'), owner), owner],
    [invalid('never collect')],
  ],
  [
    'is named at a version that is not served',
    [ownedBy(secret(), owner, { apiVersion: `${GROUP}/v1beta1` }), owner],
    [invalid('never collect')],
  ],
  [
    'is of a kind that is not served',
    [ownedBy(secret(), object('Gone.other.test', 'shop/x'))],
    [invalid('never collect')],
  ],
])('an owner that %s', async (_, objects, expected) => {
  expect(await scanned([other, ...objects])).toMatchObject(expected);
});

test.each([
  ['its owner cannot be read', { unreadable: ['Tree'] }],
  [
    'its owner was created just after the owners were listed',
    { reply: ({ op, name }) => op === 'get' && name === 'oak' && { found: [owner] } },
  ],
  ['it was collected just after it was listed', { reply: ({ op }) => op === 'get' && { found: [] } }],
])('nothing is an orphan when %s', async (_, circumstances) => {
  expect(await scanned([owned, other], circumstances)).toEqual([]);
});

test('many orphans are one finding, with the time that the garbage collector needs', async () => {
  const orphans = Array.from({ length: 120 }, (_, index) => ownedBy(secret(`s-${index}`), owner));
  expect(await scanned([other, ...orphans])).toMatchObject([
    { ...ORPHAN, count: 120, summary: expect.stringContaining('about 6s'), commands: ['unmoor sweep -n shop'] },
  ]);
});

test('a question about one dependent, or about the new owner, finds them all', async () => {
  const objects = [owned, ownedBy(secret('second'), owner), successor];
  expect(await why(objects[1], objects)).toMatchObject([{ ...STALE, object: 'Secret shop/second', count: 2 }]);
  expect(await why(successor, objects)).toMatchObject([{ ...STALE, count: 2 }]);
});

test('a scan of one namespace looks for an owner in the others', async () => {
  expect(await scanned([ownedBy(object('Secret', 'park/seed'), owner), owner], { namespace: 'park' })).toMatchObject([
    { cause: 'invalid-owner', culprit: 'Tree shop/oak' },
  ]);
});
