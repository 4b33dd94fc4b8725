import { expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { kustomization } from '../../../test/support/impact.ts';
import { definitionOf, namespace, object, ownedBy } from '../../../test/support/world.ts';
import { groupOf, refOf } from '../../model/ref.ts';
import { neededBy, withBelongings } from './pick.ts';

const tree = object('Tree', 'shop/oak');
const run = [
  namespace('shop'),
  definitionOf(tree),
  tree,
  object('Tree', 'park/elm'),
  ownedBy(object('PersistentVolumeClaim', 'shop/roots', { spec: { volumeName: 'soil' } }), tree),
  object('PersistentVolume', 'soil'),
  object('StatefulSet', 'shop/db', { spec: { volumeClaimTemplates: [{ metadata: { name: 'data' } }] } }),
  object('PersistentVolumeClaim', 'shop/data-db-0'),
  kustomization('one', ['shop_db_apps_StatefulSet']),
  kustomization('all', ['_shop__Namespace']),
].map((it) => ({ object: it, resource: { group: groupOf(it.apiVersion), plural: `${it.kind.toLowerCase()}s` } }));
const CRD = definitionOf(tree).metadata.name;

test.for([
  ['oak', ['shop', CRD, 'oak', 'roots', 'soil']],
  ['roots', ['shop', 'roots', 'soil']],
  ['db', ['shop', 'db', 'data-db-0']],
  ['shop', ['shop', CRD, 'oak', 'roots', 'soil', 'db', 'data-db-0']],
  ['one', ['shop', 'db', 'data-db-0', 'one']],
  ['all', ['shop', CRD, 'oak', 'roots', 'soil', 'db', 'data-db-0', 'all']],
  [CRD, ['shop', CRD, 'oak', 'elm', 'roots', 'soil']],
])('what comes back with %s', ([name, names]) => {
  const picked = run.filter((saved) => saved.object.metadata.name === name);
  expect(withBelongings(graphOf([]), run, picked).map((saved) => saved.object.metadata.name)).toEqual(names);
});

test('names what a picked object refers to and is left out', () => {
  const [home, , oak, elm] = run;
  const needed = (chosen) => neededBy(run, chosen, () => [refOf(elm.object), refOf(home.object)]);
  expect(needed([home, oak])).toEqual([elm]);
  expect(needed(run)).toEqual([]);
});
