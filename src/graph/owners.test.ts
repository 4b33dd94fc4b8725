import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { GROUP, object, ownedBy } from '../../test/support/world.ts';
import { describeObject } from '../model/ref.ts';
import { dependentsOf, liveOwnersOf, ownerState } from './owners.ts';

const oak = object('Tree', 'shop/oak');
const elm = object('Tree', 'shop/elm');
const seed = object('Secret', 'shop/seed');
const role = object('ClusterRole', 'wide');

test.each([
  ['exists', ownedBy(seed, oak), [oak], [], { state: 'alive' }],
  ['is cluster-scoped', ownedBy(seed, role), [role], [], { state: 'alive' }],
  ['is gone', ownedBy(seed, oak), [elm], [], { state: 'gone', trust: 'certain' }],
  ['has another UID now', ownedBy(seed, oak, { uid: 'old' }), [oak], [], { state: 'replaced' }],
  ['has the UID, under another name', ownedBy(seed, oak, { name: 'ash' }), [oak], [], { state: 'invalid' }],
  ['is in another namespace', ownedBy(object('Secret', 'park/seed'), oak), [oak], [], { state: 'invalid' }],
  ['is namespaced, under a cluster-scoped dependent', ownedBy(role, oak), [oak], [], { state: 'unresolvable' }],
  [
    'is of an unserved version',
    ownedBy(seed, oak, { apiVersion: `${GROUP}/v0` }),
    [oak],
    [],
    { state: 'unresolvable' },
  ],
  ['has its kind in lower case', ownedBy(seed, oak, { kind: 'tree' }), [oak], [], { state: 'alive' }],
  ['is gone, with its kind in lower case', ownedBy(seed, oak, { kind: 'tree' }), [elm], [], { state: 'gone' }],
  ['has its kind in capitals', ownedBy(seed, oak, { kind: 'TREE' }), [oak], [], { state: 'unresolvable' }],
  ['is named by its plural', ownedBy(seed, oak, { kind: 'trees' }), [oak], [], { state: 'unresolvable' }],
  ['is a list', ownedBy(seed, oak, { kind: 'TreeList' }), [oak], [], { state: 'invalid' }],
  ['is any list', ownedBy(role, oak, { kind: 'List' }), [oak], [], { state: 'invalid' }],
  ['is a list of the wrong scope', ownedBy(role, oak, { kind: 'TreeList' }), [oak], [], { state: 'unresolvable' }],
  ['is a list in lower case', ownedBy(seed, oak, { kind: 'treeList' }), [oak], [], { state: 'unresolvable' }],
  ['is a list of another group', ownedBy(seed, oak, { kind: 'SecretList' }), [oak], [], { state: 'unresolvable' }],
  ['has a slash in its name', ownedBy(seed, oak, { name: 'a/b', uid: 'old' }), [oak], [], { state: 'invalid' }],
  ['has a per cent sign in its name', ownedBy(seed, oak, { name: 'a%b' }), [oak], [], { state: 'unresolvable' }],
  ['cannot be read', ownedBy(seed, oak), [elm], ['Tree'], { state: 'unknown' }],
])('an owner that %s', (_, dependent, others, unreadable, expected) => {
  const graph = graphOf([dependent, ...others], { unreadable });
  expect(ownerState(graph, dependent, dependent.metadata.ownerReferences[0])).toMatchObject(expected);
});

test('the live owners start with the controller', () => {
  const dependent = ownedBy(ownedBy(ownedBy(seed, oak), object('Tree', 'shop/gone')), elm, { controller: true });
  expect(liveOwnersOf(graphOf([dependent, oak, elm]), dependent).map(describeObject)).toEqual([
    'Tree shop/elm',
    'Tree shop/oak',
  ]);
});

test.each([
  ['a namespaced owner are in its namespace', oak, [], ['Secret shop/seed'], 'certain'],
  ['a cluster-scoped owner are anywhere', role, [], ['Secret shop/seed', 'Secret park/seed'], 'certain'],
  ['any owner may be more, while a kind cannot be read', oak, ['Pod'], ['Secret shop/seed'], undefined],
])('the dependents of %s', (_, owner, unreadable, expected, trust) => {
  const dependents = [seed, object('Secret', 'park/seed')].map((each) => ownedBy(each, owner));
  const found = dependentsOf(graphOf([owner, ...dependents], { unreadable }), owner);
  expect([found.objects.map(describeObject), found.trust]).toEqual([expected, trust]);
});
