// Attribution: who serves a finalizer. Every candidate is scaled to zero, so that the finding names the one chosen.
import { describe, expect, test } from 'vitest';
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
  podOf,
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
    'likely',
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

/** A workload under an account that is another's, as an operator's siblings often are. */
function guest(address, account, options = {}) {
  const { command, ...rest } = options;
  const deployment = workload('Deployment', address, { account, ...rest });
  if (command) deployment.spec.template.spec.containers[0].command = [command];
  return rest.replicas === 0 ? [deployment] : [deployment, podOf(deployment)];
}
const ACCOUNT = operator('ops/orchard-operator', { without: ['Deployment'] });
const MANAGED = stuck({ metadata: addedBy('orchard') });
const service = (address, selector) => object('Service', address, { spec: { selector } });
const deadLease = (address, name) => lease(address, `${name}-5d8f7c9b6-x2x7k`, HOUR);

test.each([
  ['its account', guest('ops/orchard-pruner', 'orchard-operator')],
  ['its account and image', guest('ops/pruner', 'orchard-operator', { image: 'acme/orchard' })],
  ['its image, under an account with the same rights', operator('ops/orchard-server', { image: 'acme/orchard' })],
  ['its account, and is its metrics server', guest('ops/orchard-metrics-apiserver', 'orchard-operator')],
])('a running sibling that shares %s does not hide that it is down', async (_, sibling) => {
  expect(await why(MANAGED, [...down('ops/orchard-operator', { image: 'acme/orchard' }), ...sibling])).toMatchObject([
    { cause: 'controller-down', culprit: 'Deployment ops/orchard-operator' },
  ]);
});

test.each([
  ['the Lease that it held', [deadLease('ops/leader', 'orchard-operator')], 'Lease ops/leader'],
  ['a Service that selected it', [service('ops/backend', { app: 'orchard-operator' })], 'Service ops/backend'],
])('a sibling does not hide that it is gone, by %s', async (_, traces, culprit) => {
  const sibling = guest('ops/pruner', 'orchard-operator', { image: 'acme/orchard' });
  expect(await why(MANAGED, [...ACCOUNT, ...sibling, ...traces])).toMatchObject([
    { cause: 'controller-gone', confidence: 'possible', culprit, repairs: [{ proven: false }] },
  ]);
});

test('a sibling that runs a program of its own name is not known by the image', async () => {
  const sibling = guest('ops/pruner', 'orchard-operator', { image: 'acme/orchard', command: '/bin/pruner' });
  expect(await why(MANAGED, [...ACCOUNT, ...sibling])).toMatchObject([
    { cause: 'controller-gone', confidence: 'possible', evidence: expect.stringContaining('ops/pruner') },
  ]);
});

test.each([
  ['a Lease from before it was renamed', [deadLease('ops/old', 'orchard')]],
  ['a Lease from another namespace', [deadLease('old/leader', 'orchard-operator')]],
  ['a Service for a part that is turned off', [service('ops/hook', { app: 'orchard', component: 'webhook' })]],
])('a running controller is not gone for %s', async (_, traces) => {
  expect(await why(MANAGED, [...operator('ops/prod-orchard'), ...traces])).toMatchObject([
    { cause: 'unknown', culprit: 'Deployment ops/prod-orchard' },
  ]);
});

test('a workload with no rights is not blamed for a word in its name and its Lease', async () => {
  const stranger = [
    ...operator('far/orchard-balancer', NO_RIGHTS),
    lease('far/orchard-balancer', 'orchard-balancer-5d8f7c9b6-x2x7k'),
  ];
  const [editors] = rights('orchard-balancer', 'far/nobody', TREES, {
    metadata: { labels: { 'rbac.authorization.k8s.io/aggregate-to-edit': 'true' } },
  });
  expect(await why(stuck(), [...down('ops/keeper'), ...stranger, editors])).toMatchObject([
    { cause: 'controller-down', culprit: 'Deployment ops/keeper' },
  ]);
});

test("another product's rights on the kind do not hide an uninstall", async () => {
  const others = [...operator('keda/keda-operator'), deadLease('kube-system/leader', 'orchard')];
  expect(await why(MANAGED, others)).toMatchObject([{ cause: 'controller-gone', repairs: [{ proven: true }] }]);
});

test("a Deployment does not run on its neighbour's Pods", async () => {
  const [, , , deployment] = down('ops/orchard');
  const agent = workload('DaemonSet', 'ops/agent');
  const pod = ownedBy(podOf(deployment), agent, { controller: true });
  expect(await why(stuck(), [...down('ops/orchard'), agent, pod])).toMatchObject([{ cause: 'controller-down' }]);
});

test('a tie blames nobody, and gives the state of each', async () => {
  const [finding] = await why(stuck(), [...operator('ops/keeper'), ...RIVAL]);
  expect(finding).toMatchObject({ cause: 'unknown', culprit: undefined });
  expect(finding.evidence).toMatch(
    /ops\/keeper is running.*\n.*ops\/painter may serve it instead: it is scaled to zero/,
  );
});

test("a chart's main workload is no guest in the account that it was given", async () => {
  const labels = { 'app.kubernetes.io/instance': 'db', 'app.kubernetes.io/name': 'chart' };
  const others = [...ACCOUNT, ...guest('ops/db-chart', 'orchard-operator', { replicas: 0, metadata: { labels } })];
  expect(await why(stuck(), others)).toMatchObject([{ cause: 'controller-down', culprit: 'Deployment ops/db-chart' }]);
});

test.each([
  ['ops/orchard-root-operator', { cause: 'controller-gone', repairs: [{ proven: false }] }],
  ['ops/prod-orchard-operator', { cause: 'unknown', culprit: 'Deployment ops/prod-orchard-operator' }],
])('what orchard-tree-operator added is weighed against the job of %s', async (address, expected) => {
  const tree = stuck({ metadata: addedBy('orchard-tree-operator') });
  expect(await why(tree, operator(address))).toMatchObject([expected]);
});

const IMAGE = { image: 'acme/orchard' };

test.each([
  [
    'a shard of it runs',
    guest('ops/orchard-operator-shard1', 'orchard-operator', IMAGE),
    'ops/orchard-operator-shard1',
  ],
  ['a second install runs', operator('new/blue', IMAGE), 'new/blue'],
  ['something else renews its Lease', [lease('ops/orchard-operator', 'laptop')], 'by laptop'],
])('that it is down is only possibly the cause when %s', async (_, others, named) => {
  expect(await why(MANAGED, [...down('ops/orchard-operator', IMAGE), ...others])).toMatchObject([
    { cause: 'controller-down', confidence: 'possible', evidence: expect.stringContaining(named) },
  ]);
});

test.each([0, 1])('an install that serves another namespace, with %i replicas, is not blamed', async (replicas) => {
  const [account, { rules }, { subjects }, ...running] = operator('park/orchard', { replicas });
  const role = object('Role', 'park/orchard', { rules });
  const binding = object('RoleBinding', 'park/orchard', { roleRef: { kind: 'Role', name: 'orchard' }, subjects });
  expect(await why(MANAGED, [account, role, binding, ...running, deadLease('shop/leader', 'orchard')])).toMatchObject([
    { cause: 'controller-gone', culprit: 'Lease shop/leader', repairs: [{ proven: false }] },
  ]);
});

test('a GitOps tool that applied the finalizer is not who removes it', async () => {
  const others = [...down('ops/keeper'), ...operator('flux/kustomize-controller', { rule: EVERYTHING })];
  expect(await why(stuck({ metadata: addedBy('kustomize-controller') }), others)).toMatchObject([
    { cause: 'controller-down', culprit: 'Deployment ops/keeper' },
  ]);
});

describe('a finalizer with a server for each driver', () => {
  const rule = { apiGroups: ['snapshot.storage.k8s.io'], resources: ['volumesnapshotcontents'] };
  const apiVersion = 'snapshot.storage.k8s.io/v1';
  const content = deleted(
    object('VolumeSnapshotContent', 'c', {
      apiVersion,
      spec: { driver: 'disk.csi.acme.io' },
      metadata: addedBy('snapshot-controller', 'snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection'),
    }),
    ['snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection'],
  );
  const others = [
    ...operator('kube-system/snapshot-controller', { rule }),
    ...operator('csi/file-csi-controller', { rule, image: ['file', 'csi-snapshotter'] }),
    object('CSIDriver', 'file.csi.acme.io', { apiVersion: 'storage.k8s.io/v1' }),
  ];

  test.each([
    ['its name', 'disk-csi-controller', []],
    ['its Lease', 'plugin', [deadLease('csi/external-snapshotter-leader-disk-csi-acme-io', 'plugin')]],
  ])("is served by the object's driver, known by %s", async (_, name, leases) => {
    expect(await why(content, [...others, ...down(`csi/${name}`, { rule }), ...leases])).toMatchObject([
      { cause: 'controller-down', culprit: `Deployment csi/${name}` },
    ]);
  });

  test('is not gone for what another driver left behind', async () => {
    const left = [
      ...rights('tape-csi-snapshotter', 'csi/tape-csi-snapshotter', rule),
      deadLease('csi/external-snapshotter-leader-tape-csi-acme-io', 'tape-csi-snapshotter'),
    ];
    expect(await why(content, left)).toMatchObject([{ cause: 'unknown', culprit: undefined }]);
  });

  test('is only possibly served by a sidecar that is named for no driver', async () => {
    expect(await why(content, down('csi/csi-snapshotter', { rule }))).toMatchObject([{ confidence: 'possible' }]);
  });

  test('is not served by another driver, nor by the controller that added it', async () => {
    expect(await why(content, others)).toMatchObject([{ cause: 'unknown', culprit: undefined }]);
  });
});

test("a project's core, with rights on a whole group, leaves a kind to the plug-in that lists it", async () => {
  const core = operator('ops/keda-operator', { image: 'orchard', rule: { ...TREES, resources: ['*'] } });
  const plugIn = down('ops/keeper', { rule: { ...TREES, resources: ['trees', 'trees/status'] } });
  expect(await why(stuck(), [...core, ...plugIn])).toMatchObject([
    { cause: 'controller-down', culprit: 'Deployment ops/keeper' },
  ]);
});

describe("an operator with a framework's finalizer has lost its binding", () => {
  const target = held('kopf.zalando.org/KopfFinalizerMarker');
  const denial =
    'trees.orchard.example.com "oak" is forbidden: User "system:serviceaccount:ops:keeper" cannot patch resource "trees"';
  const world = (role, metadata?) => [
    ...operator('ops/keeper', { ...NO_RIGHTS, metadata }),
    withMetadata(rights(role, 'ops/keeper', TREES)[0], metadata),
  ];

  test.each([
    ['a role that has its name', world('keeper-role-cluster')],
    ['a role of its release', world('keep-all', ofRelease('r'))],
  ])('it is found by %s, and its denials', async (_, others) => {
    const logs = { keeper: [logLine(target, { error: denial })] };
    expect(await why(target, others, { logs })).toMatchObject([
      { cause: 'controller-forbidden', culprit: 'Deployment ops/keeper' },
    ]);
    expect(await why(target, others)).not.toMatchObject([{ cause: 'controller-forbidden' }]);
  });
});

test('the Lease of a removed webhook, which has yet to run out, is no leader of the controller', async () => {
  const others = [...operator('ops/orchard', { without: ['Deployment', 'ServiceAccount'] })];
  const leader = (name) => lease(`ops/${name}-leader`, `${name}-5d8f7c9b6-x2x7k`);
  expect(await why(stuck(), [...others, leader('orchard-webhook')])).toMatchObject([{ cause: 'controller-gone' }]);
  expect(await why(stuck(), [...others, leader('orchard')])).not.toMatchObject([{ cause: 'controller-gone' }]);
});

test("a group snapshot's content is served by the driver that it names", async () => {
  const group = 'groupsnapshot.storage.k8s.io';
  const rule = { apiGroups: [group], resources: ['*'] };
  const content = deleted(
    object(`VolumeGroupSnapshotContent.${group}`, 'c', { spec: { driver: 'disk.csi.acme.io' } }),
    ['groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection'],
  );
  const drivers = [...operator('csi/file-csi-controller', { rule }), ...down('csi/disk-csi-controller', { rule })];
  expect(await why(content, drivers)).toMatchObject([
    { cause: 'controller-down', culprit: 'Deployment csi/disk-csi-controller' },
  ]);
});

describe('an install that is told which namespaces to watch', () => {
  const watching = (address, setting, options?) =>
    down(address, options).map((it) => {
      if (it.kind !== 'Deployment') return it;
      it.spec.template.spec.containers.at(-1).env = [{ name: 'WATCH_NAMESPACE', ...setting }];
      return it;
    });

  test.each([
    [{ value: 'park' }, 'keeper'],
    [{ value: 'park,mill' }, 'keeper'],
    [{ valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }, 'keeper'],
    [{ value: 'park, shop' }, 'orchard'],
    [{ value: '' }, 'orchard'],
    [{ value: '*' }, 'orchard'],
    [{ valueFrom: { fieldRef: { fieldPath: "metadata.annotations['olm.targetNamespaces']" } } }, 'orchard'],
  ])('by %j', async (setting, culprit) => {
    const [finding] = await why(stuck(), [...watching('ops/orchard', setting), ...down('ops/keeper')]);
    expect(finding).toMatchObject({ cause: 'controller-down', culprit: `Deployment ops/${culprit}` });
  });

  test("is not ruled out by a sidecar's setting", async () => {
    const [finding] = await why(stuck(), watching('ops/orchard', { value: 'park' }, { image: ['app', 'reloader'] }));
    expect(finding).toMatchObject({ cause: 'controller-down', culprit: 'Deployment ops/orchard' });
  });
});
