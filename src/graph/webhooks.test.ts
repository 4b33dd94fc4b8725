import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { BACKEND, deleted, namespace, object, TREES, webhook } from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { backendOf, intercepts, webhooksOf } from './webhooks.ts';

const tree = object('Tree', 'shop/oak', { metadata: { labels: { app: 'shop' } } });
const inNamespace = (name) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });

test.each([
  ['wildcards', {}, tree, true],
  ['the kind and the operation', { rule: TREES, operations: ['UPDATE'] }, tree, true],
  ['every subresource', { rule: { resources: ['*/*'] } }, tree, true],
  ['only a subresource', { rule: { resources: ['trees/status'] } }, tree, false],
  ['the kind with its subresources', { rule: { resources: ['trees/*'] } }, tree, true],
  ['a served version', { rule: { apiVersions: ['v1'] }, matchPolicy: 'Exact' }, tree, true],
  ['a version that is not served', { rule: { apiVersions: ['v0'] }, matchPolicy: 'Exact' }, tree, false],
  ['a version that Kubernetes has dropped', { rule: { apiVersions: ['v1beta1'] } }, object('Node', 'worker'), false],
  ['a webhook configuration', {}, webhook('c.d.test'), false],
  ['another operation', { operations: ['CREATE', 'DELETE'] }, tree, false],
  ['another group', { rule: { apiGroups: [''] } }, tree, false],
  ['another scope', { rule: { scope: 'Cluster' } }, tree, false],
  ['its labels', { objectSelector: { matchLabels: { app: 'shop' } } }, tree, true],
  ['other labels', { objectSelector: { matchLabels: { app: 'web' } } }, tree, false],
  ['its namespace', inNamespace('shop'), tree, true],
  ['another namespace', inNamespace('park'), tree, false],
  ['another namespace, for a Namespace', inNamespace('park'), namespace('shop'), false],
  ['another namespace, for any other cluster-scoped object', inNamespace('park'), object('Node', 'worker'), true],
])('whether a webhook sees an update, given %s', (_, definition, target, expected) => {
  const graph = graphOf([target, webhook('a.b.test', definition)]);
  expect(intercepts(graph, webhooksOf(graph).webhooks[0], 'UPDATE', target)).toBe(expected);
});

test.each([
  ['v1alpha1', 'Equivalent', true],
  ['v1alpha1', 'Exact', false],
  ['v0', 'Equivalent', false],
])(
  'whether a rule for %s, matched as %s, covers a CRD that lists v1alpha1 unserved',
  (version, matchPolicy, expected) => {
    const versions = [
      { name: 'v1', served: true },
      { name: 'v1alpha1', served: false },
    ];
    const crd = object('CustomResourceDefinition', `trees.${TREES.apiGroups[0]}`, { spec: { versions } });
    const graph = graphOf([tree, crd, webhook('a.b.test', { rule: { apiVersions: [version] }, matchPolicy })]);
    expect(intercepts(graph, webhooksOf(graph).webhooks[0], 'UPDATE', tree)).toBe(expected);
  },
);

const [service, deployment] = BACKEND;

test.each([
  ['everything is there', BACKEND, [], 'installed'],
  ['only the Service is there', [service], [], 'installed'],
  ['only a workload is there', [deployment], [], 'no-service'],
  [
    'the Service is terminating, and a workload is there',
    [deleted(service, ['a.test/b']), deployment],
    [],
    'no-service',
  ],
  ['its namespace is terminating', [...BACKEND, deleted(namespace('hooks'))], [], 'uninstalled'],
  ['its namespace is empty', [namespace('hooks')], [], 'uninstalled'],
  ['its namespace is gone', [], [], 'uninstalled'],
  ['Services cannot be read', [], ['Service'], 'unknown'],
])('the backend when %s', (_, objects, unreadable, state) => {
  expect(backendOf(graphOf(objects, { unreadable }), refOf(service)).state).toBe(state);
});
