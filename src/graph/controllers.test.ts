// Attribution: who serves a finalizer. Every candidate is scaled to zero, so that the finding names the one chosen.
import { expect, test } from 'vitest';
import { why } from '../../test/support/graph.ts';
import {
  addedBy,
  definitionOf,
  deleted,
  EVERYTHING,
  FINALIZER,
  HOUR,
  lease,
  logLine,
  object,
  ofRelease,
  operator,
  ownedBy,
  rights,
  stuck,
  TREES,
  withMetadata,
  workload,
} from '../../test/support/world.ts';

const down = (address, options?) => operator(address, { replicas: 0, ...options });
const NO_RIGHTS = { without: ['ClusterRole', 'ClusterRoleBinding'] };
const RIVAL = down('ops/painter');
const held = (finalizer) => stuck({ finalizers: [finalizer] });

test.each([
  ['its rights on a custom kind', stuck(), down('ops/keeper'), 'keeper', 'likely'],
  ['its name', stuck(), [...down('ops/orchard'), ...RIVAL], 'orchard', 'certain'],
  ['its image', stuck(), [...down('ops/keeper', { image: 'ghcr.io/acme/orchard:2' }), ...RIVAL], 'keeper', 'certain'],
  [
    'a label of its Pods',
    stuck(),
    [...down('ops/keeper', { labels: { 'app.kubernetes.io/name': 'orchard' } }), ...RIVAL],
    'keeper',
    'certain',
  ],
  [
    'the field manager of the finalizer',
    stuck({ metadata: addedBy('keeper') }),
    [...down('ops/keeper'), ...RIVAL],
    'keeper',
    'certain',
  ],
  ['the catalogue', held('finalizer.keda.sh'), [...down('ops/keda-operator'), ...RIVAL], 'keda-operator', 'certain'],
  [
    "the CRD's release",
    stuck(),
    [
      ...down('ops/keeper', { metadata: ofRelease('r') }),
      withMetadata(definitionOf(stuck()), ofRelease('r')),
      ...RIVAL,
    ],
    'keeper',
    'certain',
  ],
  [
    'a Lease that is named for the finalizer',
    stuck(),
    [...down('ops/keeper'), lease('ops/orchard-leader', 'keeper-5d8f7c9b6-x2x7k', HOUR), ...RIVAL],
    'keeper',
    'certain',
  ],
  [
    'the name of its binding, as a cluster administrator',
    stuck(),
    [...down('ops/controller-manager', NO_RIGHTS), ...rights('orchard-admin', 'ops/controller-manager', EVERYTHING)],
    'controller-manager',
    'likely',
  ],
  [
    'its name and its rights, on a built-in kind',
    deleted(object('ConfigMap', 'shop/a'), [FINALIZER]),
    ['ops/orchard', 'ops/painter'].flatMap((address) =>
      down(address, { rule: { apiGroups: [''], resources: ['configmaps'] } }),
    ),
    'orchard',
    'likely',
  ],
])('the controller is known by %s', async (_, target, others, name, confidence) => {
  expect(await why(target, others)).toMatchObject([
    { cause: 'controller-down', culprit: `Deployment ops/${name}`, confidence },
  ]);
});

test.each([
  ['two fit equally well', stuck(), [...down('ops/keeper'), ...RIVAL]],
  ["the field manager is a library's", stuck({ metadata: addedBy('manager') }), [...down('ops/manager'), ...RIVAL]],
  ["the finalizer is from another domain than the kind's", held('backup.vendor.io/hold'), down('ops/orchard')],
])('it is only possibly the controller when %s', async (_, target, others) => {
  expect(await why(target, others)).toMatchObject([
    { cause: 'controller-down', confidence: 'possible', summary: expect.stringContaining('may serve') },
  ]);
});

test.each([
  ['an application with a like name', down('shop/orchard-shop', NO_RIGHTS)],
  [
    'what the object itself deployed',
    [ownedBy(workload('StatefulSet', 'shop/orchard', { account: 'db', replicas: 0 }), stuck())],
  ],
  ['an unrelated administrator', down('ci/deployer', { rule: EVERYTHING })],
  ['a reader of the kind', down('ops/keeper', { rule: { ...TREES, verbs: ['get', 'list', 'watch'] } })],
])('the controller is not %s', async (_, others) => {
  expect(await why(stuck(), others)).toMatchObject([{ cause: 'unknown', culprit: undefined }]);
});

test.each([
  ['a sidecar', 'rbac.vendor.io/finalizer', ['app', 'gcr.io/kubebuilder/kube-rbac-proxy:v0.13.1']],
  ["a registry's host", 'acme.io/finalizer', 'registry.acme.io:5000/app:1'],
  ['a plural of a common word', 'operators.vendor.io/finalizer', 'operator'],
])('the controller is not chosen by %s', async (_, finalizer, image) => {
  const [{ sources }] = await why(held(finalizer), operator('ops/keeper', { image }));
  expect(sources).toEqual(['workload', 'rbac', 'object']);
});

test('of two that fit equally well, the one whose log speaks of the object is the one', async () => {
  const logs = { painter: [logLine(stuck(), { error: 'no paint' })] };
  expect(await why(stuck(), [...operator('ops/keeper'), ...operator('ops/painter')], { logs })).toMatchObject([
    { cause: 'cleanup-failing', culprit: 'Deployment ops/painter' },
  ]);
});
