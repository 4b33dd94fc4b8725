import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  FINALIZER,
  HOUR,
  namespace,
  object,
  operator,
  pod,
  stuck,
  uninstalled,
  withConditions,
  withMetadata,
} from '../../../test/support/world.ts';

const shop = (age?, body?) => deleted(namespace('shop', body), undefined, age);
const reporting = (type, message, age?) => withConditions(shop(age), condition(type, 'True', { message }));
const IN_SHOP = ['Namespace shop'];
const DOWN = operator('ops/keeper', { replicas: 0 });

test.each([
  ['has just been deleted', shop(1), [object('ConfigMap', 'shop/a')], [{ cause: 'in-progress' }]],
  ['is empty, and stays', shop(), [], [{ cause: 'unknown', repairs: [] }]],
  [
    'is empty now, whatever its conditions say',
    reporting('NamespaceContentRemaining', 'pods has 1 resource instances', 1),
    [],
    [{ cause: 'in-progress' }],
  ],
  [
    'holds stuck objects',
    shop(),
    [stuck(), deleted(object('Tree', 'shop/elm'), [FINALIZER]), ...DOWN],
    [{ cause: 'controller-down', count: 2, chain: IN_SHOP }],
  ],
  [
    'took its own controller down with it',
    shop(),
    [stuck(), ...uninstalled('shop/keeper')],
    [{ cause: 'controller-gone', chain: IN_SHOP, summary: expect.stringContaining('lived in namespace shop') }],
  ],
  [
    'waits for a Pod, and will wait for a finalizer next',
    shop(),
    [
      withMetadata(pod('shop/db-0'), { deletionTimestamp: ago(HOUR), deletionGracePeriodSeconds: 30 }),
      object('Tree', 'shop/oak', { metadata: { finalizers: [FINALIZER] } }),
      ...DOWN,
    ],
    [
      { cause: 'node-unreachable', chain: IN_SHOP },
      { cause: 'controller-down', chain: IN_SHOP },
    ],
  ],
  [
    'has a finalizer in its spec, which only a person may remove',
    shop(HOUR, { spec: { finalizers: ['nobody.test/x'] } }),
    [],
    [{ cause: 'unknown', finalizer: 'nobody.test/x', repairs: [] }],
  ],
  [
    'has a finalizer of its own, which is not due while it has content',
    withMetadata(shop(), { finalizers: ['nobody.test/x'] }),
    [stuck(), ...DOWN],
    [{ cause: 'controller-down' }],
  ],
])('a namespace that %s', async (_, target, others, expected) => {
  expect(await why(target, others)).toMatchObject(expected);
});

test.each([
  [
    'NamespaceDeletionDiscoveryFailure',
    'unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale',
    { cause: 'api-unavailable', confidence: 'likely', culprit: 'APIService v1beta1.metrics.k8s.io', repairs: [] },
  ],
  [
    'NamespaceDeletionContentFailure',
    'failed calling webhook "a.b.test": no endpoints',
    { cause: 'webhook-blocking', confidence: 'likely', repairs: [] },
  ],
  [
    'NamespaceDeletionContentFailure',
    'conversion webhook for orchard.example.com/v1, Kind=Tree failed: no endpoints',
    {
      cause: 'conversion-failing',
      confidence: 'likely',
      culprit: 'CustomResourceDefinition trees.orchard.example.com',
    },
  ],
  [
    'NamespaceContentRemaining',
    'Some resources are remaining: configmaps. has 1 resource instances, widgets.shop.test has 2 resource instances',
    { cause: 'unknown', commands: [expect.stringContaining('kubectl get configmaps,widgets.shop.test -n shop')] },
  ],
  [
    'NamespaceFinalizersRemaining',
    'Some content in the namespace has finalizers remaining: a.test/b in 2 resource instances',
    { cause: 'unknown', finalizer: 'a.test/b', repairs: [] },
  ],
])('with its content out of sight, %s speaks: %s', async (type, message, expected) => {
  expect(await why(reporting(type, message), [], { unreadable: ['ConfigMap'] })).toMatchObject([expected]);
});
