import { describe, expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { ago, deleted, object, ownedBy } from '../../../test/support/world.ts';

const FOREGROUND = 'foregroundDeletion';
const map = (name, metadata?) => object('ConfigMap', `shop/${name}`, { metadata });
const waiting = (name, age?) => deleted(map(name), [FOREGROUND], age);
const blocking = (dependent, owner) => ownedBy(dependent, map(owner), { blockOwnerDeletion: true });
const held = deleted(map('first'), ['nobody.test/x']);
const AT_FIRST = { cause: 'unknown', object: 'ConfigMap shop/first', chain: ['ConfigMap shop/parent'] };
const RECREATED = {
  cause: 'dependents-recreated',
  confidence: 'likely',
  object: 'ConfigMap shop/parent',
  culprit: 'ConfigMap shop/second',
  finalizer: FOREGROUND,
  repairs: [],
};
const newer = blocking(map('second', { creationTimestamp: ago(10) }), 'parent');

test.each([
  ['a stuck dependent', [blocking(held, 'parent')], [AT_FIRST]],
  [
    'a stuck dependent that does not block',
    [ownedBy(held, map('parent'))],
    [{ cause: 'unknown', object: 'ConfigMap shop/parent' }],
  ],
  ['a dependent that is newer than the deletion', [newer], [RECREATED]],
  [
    'a cluster-scoped dependent',
    [blocking(object('ClusterRole', 'reader'), 'parent')],
    [{ cause: 'invalid-owner', culprit: 'ClusterRole reader', repairs: [{ type: 'unblock-owner' }] }],
  ],
  ['both', [blocking(held, 'parent'), newer], [RECREATED, AT_FIRST]],
])('a foreground deletion with %s', async (_, dependents, expected) => {
  expect(await why(waiting('parent'), dependents)).toMatchObject(expected);
});

test.each([
  ['with dependents to delete', waiting('parent', 1), [blocking(map('first'), 'parent')], {}, 'in-progress'],
  ['with none', waiting('parent', 1), [], {}, 'in-progress'],
  ['with a kind that cannot be read', waiting('parent', 1), [], { unreadable: ['Secret'] }, 'unknown'],
  ['that orphans', deleted(map('parent'), ['orphan'], 1), [blocking(held, 'parent')], {}, 'in-progress'],
])('a deletion of a moment ago, %s', async (_, target, others, circumstances, cause) => {
  expect(await why(target, others, circumstances)).toMatchObject([
    { cause, object: 'ConfigMap shop/parent', repairs: [] },
  ]);
});

describe.each([[['a']], [['a', 'b']], [['a', 'b', 'c']]])('a ring of %j', (names) => {
  const ring = names.map((name, index) => blocking(waiting(name), names.at(index - 1)));
  const dependent = names[1] ?? 'a';
  const expected = [
    {
      cause: 'owner-cycle',
      confidence: 'certain',
      count: names.length,
      culprit: `ConfigMap shop/${dependent}`,
      finalizer: FOREGROUND,
      repairs: [{ type: 'unblock-owner', dependent: { name: dependent }, ownerUid: map('a').metadata.uid }],
    },
  ];

  test('is reported once', async () => {
    expect(await scanned(ring)).toMatchObject(expected);
  });

  test('has one repair, whichever member is asked about', async () => {
    for (const member of ring) expect(await why(member, ring)).toMatchObject(expected);
  });
});
