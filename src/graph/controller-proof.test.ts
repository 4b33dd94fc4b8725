import { expect, test } from 'vitest';
import { why } from '../../test/support/graph.ts';
import {
  ago,
  deleted,
  EVERYTHING,
  lease,
  namespace,
  object,
  ofRelease,
  rights,
  stuck,
  TREES,
  withMetadata,
  workload,
} from '../../test/support/world.ts';

const crd = (name, metadata = {}) =>
  object('CustomResourceDefinition', name, { metadata: { creationTimestamp: ago(9000), ...metadata } });
const account = (address) => object('ServiceAccount', address);
const runner = (kind, address, options = {}, rule = TREES) => {
  const subject = `${address.split('/')[0]}/runner`;
  return [account(subject), workload(kind, address, { account: 'runner', ...options }), ...rights('r', subject, rule)];
};
const reconciler = (group) =>
  runner('Deployment', 'mill/orchard-mill-operator', {}, { apiGroups: [group], resources: ['planks/status'] });
const forUsers = { 'rbac.authorization.k8s.io/aggregate-to-edit': 'true' };
const owned = (kind, address) => ({ ownerReferences: [{ kind, uid: `${kind} ${address}`, controller: true }] });

/** The operator's binding has outlived its account, which alone would allow --force. */
async function judge(others, options = {}) {
  const [role, binding] = rights('orchard', 'old/orchard-keeper', TREES);
  const left = [role, withMetadata(binding, ofRelease('old')), crd('trees.orchard.example.com', ofRelease('old'))];
  const [finding] = await why(stuck(), [...left, ...others], options);
  return { ...finding, proven: finding.repairs.some(({ proven }) => proven) };
}

test.each([
  ['a Deployment', runner('Deployment', 'new/x'), 'new/x'],
  ['one at zero replicas', runner('Deployment', 'new/x', { replicas: 0 }), 'new/x'],
  ['a bare ReplicaSet', runner('ReplicaSet', 'new/x', { metadata: owned('Rollout', 'new/x') }), 'ReplicaSet new/x'],
  ['a ReplicationController', runner('ReplicationController', 'new/x'), 'ReplicationController new/x'],
  ['a CronJob between runs', runner('CronJob', 'new/x'), 'CronJob new/x'],
  [
    'one that serves other namespaces, by a binding in each',
    runner('Deployment', 'new/x').map((it) =>
      it.kind === 'ClusterRoleBinding' ? { ...withMetadata(it, { namespace: 'park' }), kind: 'RoleBinding' } : it,
    ),
    'new/x',
  ],
  ['a Job', runner('Job', 'new/x'), 'Job new/x'],
  ['a Pod that outlived its operator', runner('Pod', 'shop/db-1'), 'Pod shop/db-1'],
  ['a Pod in a terminating namespace', [...runner('Pod', 'new/x'), deleted(namespace('new'))], 'Pod new/x'],
  [
    "a workload in a namespace's group",
    [workload('Deployment', 'new/x'), ...rights('r', { kind: 'Group', name: 'system:serviceaccounts:new' }, TREES)],
    'new/x',
  ],
  ['every account', rights('r', { kind: 'Group', name: 'system:serviceaccounts' }, TREES), 'system:serviceaccounts'],
  ['a User', rights('r', { kind: 'User', name: 'robot' }, TREES), 'User robot'],
  ['a Group', rights('r', { kind: 'Group', name: 'robots' }, TREES), 'Group robots'],
  ['an administrator named for it', rights('r', { kind: 'User', name: 'orchard' }, EVERYTHING), 'User orchard'],
  ['an account that nothing runs as', [account('new/x'), ...rights('r', 'new/x', TREES)], 'ServiceAccount new/x'],
  [
    'a rule that names the kind in any group',
    runner('CronJob', 'new/x', {}, { ...TREES, apiGroups: ['*'] }),
    'CronJob new/x',
  ],
  ['a wildcard and a like image', runner('CronJob', 'new/x', { image: 'acme/orchard:2' }, EVERYTHING), 'CronJob new/x'],
  ["a wildcard and its vendor's image", runner('CronJob', 'new/x', { image: 'orchard/main' }, EVERYTHING), 'new/x'],
  [
    'a controller whose own role is offered to users too',
    [
      workload('CronJob', 'new/controller-manager', { account: 'runner' }),
      ...rights('r', 'new/runner', TREES, { metadata: { labels: forUsers } }),
    ],
    'new/controller-manager',
  ],
  ['its name, with no rights in view', [workload('CronJob', 'new/orchard-keeper')], 'CronJob new/orchard-keeper'],
  [
    'another product that reconciles the kind',
    runner('CronJob', 'new/keda-operator', {}, { ...TREES, resources: ['trees', 'trees/status'] }),
    'keda-operator',
  ],
  ['a like name, and rights on other kinds of its group', reconciler('orchard.example.com'), 'orchard-mill-operator'],
  ['a Lease of its name', [lease('kube-system/orchard-leader', 'laptop')], 'orchard-leader is being renewed'],
  ["a Lease of its vendor's", [lease('far/1a2b.example.com', 'laptop')], '1a2b.example.com is being renewed'],
])('no release, and no certainty, with %s', async (_, others, named) => {
  const { proven, cause, confidence, evidence } = await judge(others);
  expect(proven).toBe(false);
  expect(`${cause} ${confidence}`).not.toBe('controller-gone certain');
  expect(evidence).toContain(named);
});

const bootstrapped = ([role, binding]) => [
  role,
  { ...binding, metadata: { ...binding.metadata, labels: { 'kubernetes.io/bootstrapping': 'rbac-defaults' } } },
];

test.each([
  ['nothing else', []],
  ['what it deployed', [workload('StatefulSet', 'shop/orchard-db', { image: 'orchard' })]],
  ['an unrelated administrator', runner('Deployment', 'ci/deployer', {}, EVERYTHING)],
  ['a finished Pod', [workload('Pod', 'old/orchard-keeper', { status: { phase: 'Succeeded' } })]],
  [
    'a finished Job',
    [workload('Job', 'old/orchard-keeper', { status: { conditions: [{ type: 'Complete', status: 'True' }] } })],
  ],
  ['workloads in a terminating namespace', [...runner('CronJob', 'new/x'), deleted(namespace('new'))]],
  ['the group of a namespace that is gone', rights('r', { kind: 'Group', name: 'system:serviceaccounts:old' }, TREES)],
  ['a role for users', rights('r', { kind: 'Group', name: 'devs' }, TREES, { metadata: { labels: forUsers } })],
  [
    'a pipeline with a role that gathers those',
    [
      ...runner('CronJob', 'ci/deployer').slice(0, 2),
      ...rights('r', 'ci/runner', TREES, { aggregationRule: { clusterRoleSelectors: [{ matchLabels: forUsers }] } }),
    ],
  ],
  [
    "Kubernetes' own controller",
    [
      ...bootstrapped(rights('system:kcm', { kind: 'User', name: 'system:kube-controller-manager' }, EVERYTHING)),
      ...rights('r', { kind: 'User', name: 'system:kube-controller-manager' }, TREES),
    ],
  ],
  ['a product in the catalogue that uses the kind', runner('Deployment', 'keda/keda-operator')],
  [
    'a product with CRDs of its own that uses the kind',
    [...runner('Deployment', 'mill/saw', { metadata: ofRelease('mill') }), crd('planks.mill.io', ofRelease('mill'))],
  ],
  ["an operator with a like name, whose rights are all for another's kinds", reconciler('mill.io')],
  ['a Lease that has run out', [lease('kube-system/orchard-leader', 'laptop', 600)]],
  [
    "the Lease of its vendor's other controller",
    [lease('far/1a2b.example.com', 'saw-abcde'), workload('Deployment', 'far/saw')],
  ],
])('a release is proven with %s', async (_, others) => {
  expect(await judge(others)).toMatchObject({ cause: 'controller-gone', proven: true });
});

test('a controller that was installed again under another release is the controller', async () => {
  const again = runner('Deployment', 'new/prod-orchard', { metadata: ofRelease('new'), replicas: 0 });
  expect(await judge(again)).toMatchObject({
    cause: 'controller-down',
    culprit: 'Deployment new/prod-orchard',
    proven: false,
  });
});

test.each(['CronJob', 'Job', 'ReplicaSet', 'Pod', 'DaemonSet', 'Lease', 'RoleBinding'])(
  'nothing is proven while no %s can be read',
  async (kind) => {
    const { proven, confidence } = await judge([], { unreadable: [kind] });
    expect([proven, confidence === 'certain']).toEqual([false, false]);
  },
);

test('metrics that cannot be read are no veto and no gap', async () => {
  const { proven, confidence, gaps } = await judge([]);
  expect([proven, confidence]).toEqual([true, 'certain']);
  expect(gaps).not.toContain('metrics');
});

test.each([
  ['the garbage collector alone', 1, [1, 1], 1, true],
  ['one more than the others', 2, [1, 1], 1, false],
  ['one more, and no other custom kind', 2, [], 1, false],
  ['as many as the kinds that have controllers', 2, [2, 2, 1], 1, false],
  ['a tool that watches everything, such as the guard', 2, [2, 3], 2, true],
  ['such a tool, which skips a kind', 2, [1, 2], 2, true],
  ['a tool that watches every custom kind', 2, [2, 2], 1, true],
  ['the garbage collector, which has yet to find the others', 1, [0, 0], 1, true],
])('watchers: %s', async (_, own, others, unused, proven) => {
  const names = others.map((_, index) => `kinds${index}.other.io`);
  const watchers = {
    'trees.orchard.example.com': own,
    podtemplates: unused,
    ...Object.fromEntries(names.map((name, index) => [name, others[index]])),
  };
  const finding = await judge(
    names.map((name) => crd(name)),
    { watchers },
  );
  expect([finding.proven, finding.sources[0] === 'metrics']).toEqual([proven, !proven]);
});

test('a new kind is compared with those that came with it, which the garbage collector has not found either', async () => {
  const fresh = ['trees', 'roots'].map((plural) => crd(`${plural}.orchard.example.com`, { creationTimestamp: ago(3) }));
  const provenAt = async (count) =>
    (await judge(fresh, { watchers: { podtemplates: 1, 'trees.orchard.example.com': count } })).proven;
  expect([await provenAt(0), await provenAt(1)]).toEqual([true, false]);
});
