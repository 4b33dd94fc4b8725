import { describe, expect, test } from 'vitest';
import { CLEANUP, going, inNs, judge, map, remove, space, thing } from '../../../test/support/impact.ts';
import { ago, definitionOf, ownedBy, withMetadata } from '../../../test/support/world.ts';

describe('the garbage collector', () => {
  const [a, b] = [map('a'), map('b')];
  const orphaning = map('orphaning', { owners: [a], finalizers: ['orphan'] });
  const below = map('below', { owners: [orphaning] });
  const waiting = map('waiting', { ...going, finalizers: ['foregroundDeletion'] });

  test.each([
    [
      'takes a dependent of a dependent',
      [map('c', { owners: [a] }), map('d', { owners: [map('c')] })],
      [remove(a)],
      'a c d',
    ],
    ['leaves one with another owner', [map('c', { owners: [a, b] })], [remove(a)], 'a'],
    ['takes it when both go', [map('c', { owners: [a, b] })], [remove(a), remove(b)], 'a b c'],
    ['does not count an owner that is gone', [map('c', { owners: [a, map('gone')] })], [remove(a)], 'a c'],
    ['nor one in a foreground deletion', [waiting, map('c', { owners: [a, waiting] })], [remove(a)], 'a c'],
    ['leaves what is orphaned', [map('c', { owners: [a] })], [remove(a, 'Orphan')], 'a'],
    ["honours a dependent's orphan finalizer", [orphaning, below], [remove(a)], 'a orphaning'],
    ['overrides it in the foreground', [orphaning, below], [remove(a, 'Foreground')], 'a below orphaning'],
    ['as does a policy in the request', [orphaning, below], [remove(orphaning, 'Background')], 'below orphaning'],
    [
      'leaves what is detached',
      [map('c', { owners: [a] })],
      [{ action: 'detach', object: map('c'), ownerUid: 'a' }, remove(a)],
      'a',
    ],
    ['never takes a cluster-scoped object for a namespaced one', [space('x', { owners: [a] })], [remove(a)], 'a'],
    ['follows a kind in lower case', [map('c', { owners: [a], link: { kind: 'configmap' } })], [remove(a)], 'a c'],
    ['but no other spelling', [map('c', { owners: [a], link: { kind: 'Configmap' } })], [remove(a)], 'a'],
    ['nor a version that is not served', [map('c', { owners: [a], link: { apiVersion: 'v0' } })], [remove(a)], 'a'],
    [
      'which keeps a dependent whose other owner goes too',
      [ownedBy(map('c', { owners: [a] }), b, { apiVersion: 'v0' })],
      [remove(a), remove(b)],
      'a b',
    ],
    [
      'does nothing for one that is stuck already',
      [thing('c', { ...going, finalizers: [CLEANUP], owners: [a] })],
      [remove(a)],
      'a',
    ],
  ])('%s', (_, others, steps, expected) => {
    expect(judge([a, b, ...others], steps).deleted).toEqual(expected.split(' '));
  });

  test('what goes with no step of its own is journalled first', () => {
    expect(judge([a, map('c', { owners: [a] })], [remove(a)]).precautions).toEqual(['save c']);
  });

  test.each([
    ['a moment ago', 2, 10, ['dated', 'owner']],
    ['long ago', 2, 3600, ['owner']],
    ['never', 1, 10, ['owner']],
  ])('may still follow a version of a CRD that was changed %s', (_, generation, seconds, expected) => {
    const owner = thing('owner');
    const managedFields = [{ manager: 'helm', time: ago(seconds) }];
    const definition = withMetadata(definitionOf(owner), { generation, managedFields });
    const dated = map('dated', { owners: [owner], link: { apiVersion: 'example.org/v0' } });
    expect(judge([definition, owner, dated], [remove(owner)]).deleted).toEqual(expected);
  });

  test('a chain of 10,000 owners is followed to its end', () => {
    const chain = Array.from({ length: 10_000 }, (_, index) => map(`m${index}`, { owners: [map(`m${index - 1}`)] }));
    expect(judge(chain, [remove(chain[0])]).deleted).toHaveLength(10_000);
  });
});

test("only a token Secret in the account's own namespace goes with it", () => {
  const account = inNs('ServiceAccount', 'app');
  const annotations = { 'kubernetes.io/service-account.name': 'app', 'kubernetes.io/service-account.uid': 'app' };
  const secrets = [['token'], ['opaque'], ['copy', 'far']].map(([name, namespace = 'ns']) =>
    inNs('Secret', name, { namespace, annotations }),
  );
  const read = {
    op: 'list',
    kind: 'Secret',
    namespace: 'ns',
    whole: false,
    fieldSelector: 'type=kubernetes.io/service-account-token',
  };
  expect(
    judge([account, ...secrets], [remove(account)], {
      reads: [read],
      reply: (asked) => asked === read && { names: ['token'] },
    }).deleted,
  ).toEqual(['app', 'token']);
});
