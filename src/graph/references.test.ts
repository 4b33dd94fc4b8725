import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { GROUP, object } from '../../test/support/world.ts';
import { describeRef, groupKindOf } from '../model/ref.ts';
import { referencesOf } from './references.ts';

const tree = (spec) => object('Tree', 'shop/oak', { spec });
const AROUND = [object('Secret', 'shop/hook'), object('Tree.forest.test', 'shop/stranger')];

function references(referrer) {
  const graph = graphOf([referrer, ...AROUND]);
  return referencesOf(graph, graph.whole(referrer));
}

test.each([
  [
    'a record with a kind that is not served',
    tree({ owner: { apiVersion: 'other.test/v1', kind: 'Gone', name: 'g' } }),
    ['Gone.other.test shop/g'],
  ],
  [
    "a key that names a kind, of the referrer's group first",
    tree({ treeRefs: [{ name: 'elm' }, { name: 'ash', namespace: 'far' }] }),
    [`Tree.${GROUP} shop/elm`, `Tree.${GROUP} far/ash`],
  ],
  [
    'a record that states the group',
    tree({ from: { apiGroup: 'forest.test', kind: 'Tree', name: 'elm' } }),
    ['Tree.forest.test shop/elm'],
  ],
  [
    'keys that end in a kind',
    tree({ auth: { passwordSecretRef: { name: 's1', key: 'p' }, tlsSecretName: 's2' } }),
    ['Secret shop/s1', 'Secret shop/s2'],
  ],
  [
    'a Pod template',
    tree({
      template: {
        spec: { serviceAccountName: 'runner', volumes: [{ name: 'v', configMap: { name: 'c', optional: true } }] },
      },
    }),
    ['ServiceAccount shop/runner', 'ConfigMap shop/c?'],
  ],
  [
    'a cluster-scoped kind',
    object('PersistentVolumeClaim', 'shop/data', { spec: { volumeName: 'disk', storageClassName: 'fast' } }),
    ['PersistentVolume disk', 'StorageClass.storage.k8s.io fast'],
  ],
  [
    'a field that the catalogue declares',
    object('AutoscalingRunnerSet.actions.github.com', 'shop/ci', { spec: { githubConfigSecret: 'app' } }),
    ['Secret shop/app'],
  ],
  ['lookalikes', tree({ gitRef: 'main', cloud: { kind: 'Bucket', name: 'b' }, volumeName: 'local' }), []],
  ['its own name', tree({ treeRef: { name: 'oak' } }), []],
  ['no namespace to look in', object('Forest', 'wide', { spec: { secretName: 'keys' } }), []],
])('references in %s', (_, referrer, expected) => {
  const shown = ({ to, optional }) => `${describeRef({ ...to, kind: groupKindOf(to) })}${optional ? '?' : ''}`;
  expect(references(referrer).map(shown)).toEqual(expected);
});

test('a field that may be a literal refers to the Secret that has its value as a name', () => {
  expect(references(tree({ webhookSecret: 'hook', apiSecret: 'zq7x' }))).toMatchObject([
    { to: { kind: 'Secret', name: 'hook' }, path: 'spec.webhookSecret' },
  ]);
});
