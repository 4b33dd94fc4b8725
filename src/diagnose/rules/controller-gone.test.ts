import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import {
  addedBy,
  ago,
  definitionOf,
  deleted,
  EVERYTHING,
  event,
  FINALIZER,
  HOUR,
  lease,
  namespace,
  object,
  ofRelease,
  operator,
  podOf,
  rights,
  stuck,
  TREES,
  uninstalled,
  withMetadata,
  workload,
} from '../../../test/support/world.ts';

const GONE = { cause: 'controller-gone', finalizer: FINALIZER };
const PROVEN = [{ type: 'release', finalizer: FINALIZER, proven: true }];
const UNPROVEN = [{ type: 'release', proven: false }];
const KEDA = stuck({ finalizers: ['finalizer.keda.sh'] });
const companion = workload('Deployment', 'ops/orchard-webhook', { account: 'orchard' });
const ONLY_WEBHOOK = [...operator('ops/orchard', { without: ['Deployment'] }), companion, podOf(companion)];

test.each([
  [
    'its binding has outlived its account',
    uninstalled(),
    { confidence: 'likely', culprit: 'ServiceAccount ops/keeper', repairs: PROVEN },
  ],
  ['that account was named for the finalizer', uninstalled('ops/orchard'), { confidence: 'certain', repairs: PROVEN }],
  [
    'only its Deployment is gone, and its account may be in use elsewhere',
    operator('ops/orchard', { without: ['Deployment'] }),
    { confidence: 'likely', repairs: UNPROVEN },
  ],
  [
    'it lives in a terminating namespace, and has no Pod',
    [...operator('ops/orchard', { without: ['Pod'] }), deleted(namespace('ops'))],
    { confidence: 'certain', culprit: 'Deployment ops/orchard', repairs: PROVEN },
  ],
  [
    'only its webhook is left',
    ONLY_WEBHOOK,
    { confidence: 'possible', culprit: 'ServiceAccount ops/orchard', repairs: UNPROVEN },
  ],
  [
    'only a neighbour runs under its default account',
    [
      ...operator('ops/default', { without: ['Deployment', 'ClusterRole', 'ClusterRoleBinding'] }),
      ...rights('orchard-manager-role', 'ops/default', TREES),
      workload('Deployment', 'ops/redis', { replicas: 0 }),
    ],
    { confidence: 'possible', repairs: UNPROVEN },
  ],
  [
    'its Roles went with its namespace, and a binding for its metrics stayed',
    rights('orchard-proxy-rolebinding', 'ops/controller-manager', {
      apiGroups: ['authentication.k8s.io'],
      resources: ['*'],
    }),
    { confidence: 'possible', repairs: UNPROVEN },
  ],
  [
    'its CRD came with a release whose namespace is gone',
    [withMetadata(definitionOf(stuck()), ofRelease('orchard'))],
    { confidence: 'possible', repairs: UNPROVEN },
  ],
  [
    'all that is left is a Lease that has run out',
    [lease('ops/orchard-leader', 'laptop', HOUR)],
    { confidence: 'possible', repairs: UNPROVEN },
  ],
])('is gone when %s', async (_, others, expected) => {
  expect(await why(stuck(), others)).toMatchObject([{ ...GONE, ...expected }]);
});

test('is gone when the catalogue knows its workload, and none fits', async () => {
  expect(await why(KEDA)).toMatchObject([{ cause: 'controller-gone', confidence: 'likely', repairs: UNPROVEN }]);
});

test('the removed operator of a shared kind is told from the one that still runs, which may have taken over', async () => {
  const tree = stuck({ finalizers: ['backup-agent.vendor.test/tidy'] });
  expect(await why(tree, [...uninstalled('old/backup-agent'), ...operator('ops/hull-painter')])).toMatchObject([
    {
      cause: 'controller-gone',
      confidence: 'possible',
      culprit: 'ServiceAccount old/backup-agent',
      evidence: expect.stringMatching(/^.*hull-painter/),
      repairs: UNPROVEN,
    },
  ]);
});

const ADMINISTRATOR = [
  ...uninstalled('old/orchard-operator'),
  ...operator('shop/orchard-operator', { without: ['ClusterRole', 'ClusterRoleBinding'] }),
  ...rights('admin', 'shop/orchard-operator', EVERYTHING),
];

test.each([
  ['nothing shows that it ever ran here', stuck(), [], { cause: 'unknown', culprit: undefined }],
  [
    'something outside the cluster renews its Lease',
    stuck(),
    [...operator('ops/keeper', { without: ['Deployment'] }), lease('default/orchard-leader', 'laptop')],
    { cause: 'unknown' },
  ],
  [
    'it was installed again in another namespace',
    stuck(),
    [...uninstalled(), ...operator('new/successor')],
    { cause: 'unknown', culprit: 'Deployment new/successor' },
  ],
  ['it was installed again as a cluster administrator', stuck({ age: 1 }), ADMINISTRATOR, { cause: 'in-progress' }],
  [
    'the stale binding is of some other writer of a built-in kind',
    deleted(object('ConfigMap', 'shop/held'), ['elsewhere.test/tidy']),
    uninstalled('gone/runner', { apiGroups: [''], resources: ['configmaps'] }),
    { cause: 'unknown' },
  ],
  [
    'something still complains of the object',
    stuck(),
    [...operator('ops/keeper', { without: ['Deployment'] }), event(stuck(), 'roots too deep')],
    { cause: 'cleanup-failing' },
  ],
  ['it may be hosted', stuck({ finalizers: ['karpenter.sh/termination'] }), [], { cause: 'unknown' }],
  ['its webhook is left, and has not had its time yet', stuck({ age: 1 }), ONLY_WEBHOOK, { cause: 'in-progress' }],
])('is not gone when %s', async (_, target, others, expected) => {
  expect(await why(target, others)).toMatchObject([expected]);
});

test("is not gone on the trace of the kind's own operator, when another program added the finalizer", async () => {
  const finalizer = 'backup.vendor.test/x';
  const managedFields = [...addedBy('snapper', finalizer).managedFields, { manager: 'keeper', operation: 'Update' }];
  const tree = stuck({ finalizers: [finalizer], metadata: { managedFields } });
  expect(await why(tree, uninstalled())).toMatchObject([{ cause: 'unknown' }]);
});

test('is not gone while Deployments cannot be read', async () => {
  expect(await why(KEDA, [], { unreadable: ['Deployment'] })).toMatchObject([
    { cause: 'unknown', gaps: ['deployments.apps'] },
  ]);
});

const MANAGED = stuck({ metadata: addedBy('orchard-operator') });
const RELEASED_CRD = [withMetadata(definitionOf(stuck()), ofRelease('orchard')), namespace('orchard')];
const record = (status, name = 'orchard', { version = '1', home = 'orchard', kind = 'Secret' } = {}) =>
  object(kind, `${home}/sh.helm.release.v1.${name}.v${version}`, {
    metadata: { labels: { owner: 'helm', name, status, version } },
  });
const writtenAt = (age) =>
  stuck({ metadata: { managedFields: [{ ...addedBy('orchard-operator').managedFields[0], time: ago(age) }] } });
const POD = 'orchard-operator-5d8f7c9b6-x2x7k';

test.each([
  ['its Pod last held a Lease', MANAGED, [lease('orchard/1a2b.example.com', POD, HOUR)], PROVEN],
  [
    'its Pod had a name that was cut short',
    MANAGED,
    [lease('orchard/leader', 'platform-prod-orchard-operator-controller-manager-5d8f7c9bx2x7k', HOUR)],
    PROVEN,
  ],
  ["its StatefulSet's Pod last held a Lease", MANAGED, [lease('orchard/leader', 'orchard-0', HOUR)], PROVEN],
  ['it last wrote before its Lease ran out', writtenAt(2 * HOUR), [lease('orchard/leader', POD, HOUR)], PROVEN],
  ["its CRD's release has no record", MANAGED, RELEASED_CRD, PROVEN],
  ['its release stopped while uninstalling', MANAGED, [...RELEASED_CRD, record('uninstalling')], PROVEN],
  ['a release of its name was uninstalled', MANAGED, [record('uninstalled', 'orchard-operator')], PROVEN],
  [
    "its CRD's release is deployed, and may never have had a workload",
    MANAGED,
    [...RELEASED_CRD, record('deployed')],
    UNPROVEN,
  ],
  ['it handed back a Lease that only has its name', MANAGED, [lease('orchard/orchard-operator', '', HOUR)], UNPROVEN],
  ['only its field manager is left', MANAGED, [], UNPROVEN],
  ['only a Lease is left', stuck(), [lease('orchard/leader', POD, HOUR)], UNPROVEN],
  [
    'its Lease was held from outside the cluster',
    MANAGED,
    [lease('orchard/orchard-operator', 'laptop', HOUR)],
    UNPROVEN,
  ],
  [
    "the dead Lease is its vendor's other controller's",
    MANAGED,
    [lease('orchard/leader', 'saw-5d8f7c9b6-x2x7k', HOUR)],
    UNPROVEN,
  ],
  [
    'a CronJob has its rights',
    MANAGED,
    [...RELEASED_CRD, workload('CronJob', 'ops/x'), ...rights('x', 'ops/default', TREES)],
    UNPROVEN,
  ],
])('after an uninstall in which %s', async (_, target, others, repairs) => {
  expect(await why(target, others)).toMatchObject([{ ...GONE, repairs }]);
});

const DEAD_LEASE = lease('orchard/leader', POD, HOUR);

// In each, the controller may be at work outside the cluster, or about to be at work in it.
test.each([
  [
    "its CRD's release is recorded in another namespace",
    [...RELEASED_CRD, record('deployed', 'orchard', { home: 'cd' })],
  ],
  ['that release is recorded in a ConfigMap', [...RELEASED_CRD, record('deployed', 'orchard', { kind: 'ConfigMap' })]],
  ['a release of CRDs alone was uninstalled', [withMetadata(definitionOf(stuck()), ofRelease('orchard-crds'))]],
  ['a release of instances is being uninstalled', [record('uninstalling', 'orchard-trees')]],
  [
    'its release is being installed again',
    [...RELEASED_CRD, record('uninstalled'), record('pending-install', 'orchard', { version: '2' })],
  ],
  ['a new release is on its way', [DEAD_LEASE, record('pending-install', 'prod-orchard-operator')]],
  ['it has written since its Lease ran out', [DEAD_LEASE], writtenAt(60)],
  ["the dead Lease is another program's", [lease('orchard/leader', 'orchard-backup-operator-5d8f7c9b6-x2x7k', HOUR)]],
  [
    'the dead Lease and the binding are both those of an agent',
    [
      lease('orchard/leader', 'orchard-agent-5d8f7c9b6-x2x7k', HOUR),
      ...rights('orchard-agent', 'orchard/agent', { apiGroups: [''], resources: ['pods'] }),
    ],
    stuck(),
  ],
])('is only possibly gone when %s', async (_, others, target = MANAGED) => {
  expect(await why(target, others)).toMatchObject([{ ...GONE, confidence: 'possible', repairs: UNPROVEN }]);
});

test('a numbered host that held its Lease does not show that it ran here', async () => {
  expect(await why(MANAGED, [lease('orchard/orchard-operator', 'worker-1', HOUR)])).toMatchObject([
    { ...GONE, repairs: UNPROVEN },
  ]);
});

test('is proven gone when it handed back the Lease that the catalogue lists', async () => {
  expect(await why(KEDA, [lease('keda/operator.keda.sh', '', HOUR)])).toMatchObject([
    { cause: 'controller-gone', repairs: [{ type: 'release', proven: true }] },
  ]);
});
