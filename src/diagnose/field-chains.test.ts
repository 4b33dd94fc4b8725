// Chains from public reports and from real operators, as plain objects. The expected answers are model-labelled.

import { describe, expect, test } from 'vitest';
import { ask, scanned, why } from '../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  event,
  HOUR,
  logLine,
  namespace,
  object,
  operator,
  ownedBy,
  pod,
  uninstalled,
  withConditions,
} from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { withImpact } from './advice-impact.ts';
import { explain } from './diagnose.ts';
import { foldAlike } from './findings.ts';

const quoting = (text) => expect.stringContaining(text);
const editing = (group, ...resources) => ({ rule: { apiGroups: [group], resources } });
const held = (type, address, finalizers, body?, age?) => deleted(object(type, address, body), [finalizers].flat(), age);
const labelled = (labels) => ({ metadata: { labels } });

describe('a volume that is still attached (kubernetes/cloud-provider-openstack#944)', () => {
  const finalizer = 'external-attacher/cinder-csi-openstack-org';
  const volume = held('PersistentVolume', 'pvc-1', [finalizer, 'external-provisioner.volume.kubernetes.io/finalizer']);
  const message =
    'rpc error: code = Internal desc = Detach Volume failed with error: volume is in state error_detaching';
  const attachment = object('VolumeAttachment.storage.k8s.io', 'csi-1', {
    spec: { attacher: 'cinder.csi.openstack.org', nodeName: 'worker', source: { persistentVolumeName: 'pvc-1' } },
    status: { attached: true, detachError: { time: ago(60), message } },
  });
  const node = object('Node', 'worker');

  test('waits for the attachment, whose error is the cause', async () => {
    expect(await why(volume, [deleted(attachment, [finalizer], 2 * HOUR), node])).toMatchObject([
      {
        cause: 'cleanup-failing',
        summary: quoting('error_detaching'),
        object: 'VolumeAttachment csi-1',
        chain: ['PersistentVolume pvc-1'],
        // The volume has a finalizer of the same name, which must stay.
        commands: [`unmoor fix volumeattachment/csi-1 --finalizer ${finalizer}`],
      },
    ]);
  });

  test('is in use while nobody has deleted the attachment', async () => {
    expect(await why(volume, [attachment, node])).toMatchObject([
      { cause: 'in-use', culprit: 'VolumeAttachment csi-1', repairs: [{ type: 'keep' }] },
    ]);
  });
});

describe('a budget holds a Node, its claim and their class (aws/karpenter-provider-aws#6462)', () => {
  const finalizer = 'karpenter.sh/termination';
  const nodeClass = held('EC2NodeClass.karpenter.k8s.aws', 'default', 'karpenter.k8s.aws/termination');
  const claim = held('NodeClaim.karpenter.sh', 'default-x7k2p', finalizer, {
    spec: { nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' } },
    status: { nodeName: 'worker' },
  });
  const node = held('Node', 'worker', finalizer, {}, 2 * HOUR);
  const member = pod('db/db-0', labelled({ app: 'db' }));
  const budget = (disruptionsAllowed, app = 'db') =>
    object('PodDisruptionBudget.policy', 'db/db', {
      spec: { selector: { matchLabels: { app } } },
      status: { disruptionsAllowed },
    });
  const karpenter = operator('kube-system/karpenter', { rule: { apiGroups: ['*'], resources: ['*'] } });
  const links = [nodeClass, claim, node];
  const chain = ['EC2NodeClass default', 'NodeClaim default-x7k2p'];
  const blocked = {
    cause: 'drain-blocked',
    summary: quoting('Pod db/db-0'),
    object: 'Node worker',
    culprit: 'PodDisruptionBudget db/db',
    repairs: [],
  };

  test.each([0, 1, 2])('from link %i', async (index) => {
    expect(await why(links[index], [...links, member, budget(0), ...karpenter])).toMatchObject([
      { ...blocked, chain: chain.slice(index) },
    ]);
  });

  test('in a scan', async () => {
    expect(await scanned([...links, member, budget(0), ...karpenter])).toMatchObject([{ ...blocked, chain }]);
  });

  test.each([
    ['allows a disruption', member, budget(1)],
    ['covers other Pods', member, budget(0, 'web')],
    ['covers a Pod on another Node', { ...member, spec: { nodeName: 'other' } }, budget(0)],
    ["covers a DaemonSet's Pod", ownedBy(member, object('DaemonSet', 'db/db')), budget(0)],
  ])('not one that %s', async (_, resident, other) => {
    expect(await why(nodeClass, [...links, resident, other, ...karpenter])).toMatchObject([
      { cause: 'unknown', object: 'Node worker', commands: [quoting('logs'), quoting('fix node/worker')] },
    ]);
  });

  test('a Pod that was evicted and will not go is the next link', async () => {
    const evicted = deleted(member, ['nobody.test/x']);
    expect(await why(nodeClass, [...links, evicted, budget(0), ...karpenter])).toMatchObject([
      { object: 'Pod db/db-0', chain: [...chain, 'Node worker'] },
    ]);
  });
});

describe('Argo CD', () => {
  const finalizer = 'resources-finalizer.argocd.argoproj.io';
  const application = (resources, server = 'https://kubernetes.default.svc') =>
    held('Application.argoproj.io', 'argocd/shop', finalizer, {
      spec: { project: 'retail', destination: { server } },
      status: { resources },
    });
  const address = 'argocd/argocd-application-controller';
  const rights = editing('argoproj.io', 'applications', 'appprojects');
  const tree = held('Tree', 'shop/oak', 'orchard.example.com/fell');
  const entry = { group: 'orchard.example.com', version: 'v1', kind: 'Tree', namespace: 'shop', name: 'oak' };
  const world = [tree, ...uninstalled(), ...operator(address, rights)];

  test('an Application waits for an object whose operator it pruned (argoproj/argo-cd#9296)', async () => {
    const line = (age) =>
      `time="${ago(age)}" level=info msg="1 objects remaining for deletion" application=argocd/shop`;
    const logs = { argocd: [line(400), line(220), line(40)] };
    const answer = { cause: 'controller-gone', object: 'Tree shop/oak', chain: ['Application argocd/shop'] };
    expect(await why(application([entry]), world, { logs })).toMatchObject([answer]);
    expect(await scanned([application([entry]), ...world], { logs })).toMatchObject([answer]);
  });

  test('one that deploys to another cluster does not wait for a namesake here', async () => {
    expect(await why(application([entry], 'https://east.example.com'), world)).toMatchObject([
      { object: 'Application argocd/shop', chain: [] },
    ]);
  });

  test('to install it again is not the first advice when that would prune (argoproj/argo-cd#7860)', async () => {
    const home = deleted(namespace('argocd'));
    const objects = [
      home,
      application([{ version: 'v1', kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'data' }]),
      held('AppProject.argoproj.io', 'argocd/retail', finalizer),
      object('PersistentVolumeClaim', 'shop/data'),
      ...uninstalled(address, rights.rule),
    ];
    const { result } = await ask(objects, (graph) => {
      const found = graph.find(refOf(home));
      const diagnoses = found.state === 'present' ? explain(graph, [found.object]) : [];
      return foldAlike(diagnoses).map((it) => withImpact(graph, it));
    });
    expect(result).toMatchObject([
      {
        cause: 'controller-gone',
        objects: [{ kind: 'Application' }, { kind: 'AppProject' }],
        advice: [{ repair: { type: 'release' } }, { summary: expect.stringMatching(/^Install Argo CD.*prune/) }],
      },
    ]);
  });
});

describe("a Job's Pod keeps its tracking finalizer (kubernetes/kubernetes#109429)", () => {
  const finalizer = 'batch.kubernetes.io/job-tracking';
  const job = held('Job', 'ci/build', 'foregroundDeletion');
  const finished = withConditions(job, condition('Complete', 'True'));
  const done = ownedBy(pod('ci/build-x', { status: { phase: 'Succeeded' } }), job, {
    controller: true,
    blockOwnerDeletion: true,
  });
  const ABANDONED = {
    cause: 'controller-gone',
    summary: quoting('will not come back'),
    repairs: [{ type: 'release', finalizer, loss: 'none' }],
  };

  test('after the Job has finished', async () => {
    expect(await why(finished, [deleted(done, [finalizer])])).toMatchObject([
      { ...ABANDONED, commands: [`unmoor fix job/build -n ci --finalizer ${finalizer}`] },
    ]);
  });

  test.each([
    ['has gone', [object('Job', 'ci/other')], HOUR, ABANDONED],
    ['has only just been deleted', [finished], 5, { cause: 'in-progress' }],
    ['has not finished', [job], HOUR, { cause: 'unknown' }],
    [
      "is another controller's",
      [{ ...finished, spec: { managedBy: 'example.com/queue' } }],
      HOUR,
      { cause: 'unknown' },
    ],
  ])('when the Job %s', async (_, others, age, expected) => {
    expect(await why(deleted(done, [finalizer], age), others)).toMatchObject([expected]);
  });
});

describe('a VolumeSnapshot and its content', () => {
  const [group, prefix] = ['snapshot.storage.k8s.io', 'snapshot.storage.kubernetes.io'];
  const finalizers = ['as-source', 'bound'].map((name) => `${prefix}/volumesnapshot-${name}-protection`);
  const snapshot = held(`VolumeSnapshot.${group}`, 'shop/nightly', finalizers, {
    spec: { source: { persistentVolumeClaimName: 'gone' } },
    status: { boundVolumeSnapshotContentName: 'snapcontent-1', readyToUse: true },
  });
  const content = object(`VolumeSnapshotContent.${group}`, 'snapcontent-1', {
    spec: { deletionPolicy: 'Delete', volumeSnapshotRef: refOf(snapshot) },
  });
  const leaving = deleted(content, [`${prefix}/volumesnapshotcontent-bound-protection`]);
  const controller = (replicas) =>
    operator('kube-system/snapshot-controller', { ...editing(group, 'volumesnapshots'), replicas });
  const failure = event(leaving, 'Failed to delete snapshot', { from: 'csi-snapshotter' });

  test("the content's trouble is the cause, from either end", async () => {
    const world = [snapshot, leaving, failure, ...controller(1)];
    const answer = { cause: 'cleanup-failing', object: 'VolumeSnapshotContent snapcontent-1' };
    expect(await why(snapshot, world)).toMatchObject([{ ...answer, chain: ['VolumeSnapshot shop/nightly'] }]);
    expect(await why(leaving, world)).toMatchObject([{ ...answer, chain: [] }]);
    expect(await scanned(world)).toMatchObject([answer]);
  });

  test('silent content does not wait for its snapshot', async () => {
    expect(await why(leaving, [snapshot, ...controller(1)])).toMatchObject([
      { object: 'VolumeSnapshotContent snapcontent-1', chain: [] },
    ]);
  });

  test('one controller that is down holds both finalizers, and is one problem', async () => {
    expect(await why(snapshot, [content, ...controller(0)])).toMatchObject([
      { cause: 'controller-down', count: 1, finalizers, repairs: [{ type: 'scale-up' }] },
    ]);
  });

  test.each([
    ['Pending', { cause: 'in-use', culprit: 'PersistentVolumeClaim shop/copy' }],
    ['Bound', { cause: 'unknown' }],
  ])('a claim that is restored from it, and is %s', async (phase, expected) => {
    const spec = { dataSource: { apiGroup: group, kind: 'VolumeSnapshot', name: 'nightly' } };
    const copy = object('PersistentVolumeClaim', 'shop/copy', { spec, status: { phase } });
    expect(await why(snapshot, [content, copy, ...controller(1)])).toMatchObject([expected]);
  });
});

describe('a Cluster and its Machines', () => {
  const group = 'cluster.x-k8s.io';
  const cluster = held(`Cluster.${group}`, 'f1/prod', `cluster.${group}`);
  const machine = held(
    `Machine.${group}`,
    'f1/prod-a',
    `machine.${group}`,
    labelled({ [`${group}/cluster-name`]: 'prod' }),
  );
  const address = 'capi-system/capi-controller-manager';
  const rights = editing(group, 'clusters', 'machines');

  test('the chain goes on through the label', async () => {
    const lines = [
      logLine(cluster, { msg: 'Cluster still has descendants - need to requeue' }),
      logLine(machine, { error: 'failed to delete the instance' }),
    ];
    // It refers to the Cluster too, and its turn has not come.
    const { labels } = machine.metadata;
    const backing = object(`DockerMachine.infrastructure.${group}`, 'f1/prod-a', labelled(labels));
    expect(
      await why(cluster, [machine, backing, ...operator(address, rights)], { logs: { capi: lines } }),
    ).toMatchObject([{ cause: 'cleanup-failing', object: 'Machine f1/prod-a', chain: ['Cluster f1/prod'] }]);
  });

  test("an infrastructure cluster of the same name is not the Machine's parent", async () => {
    const namesake = held(`AWSCluster.infrastructure.${group}`, 'f1/prod', `awscluster.infrastructure.${group}`);
    const findings = await why(namesake, [
      object(`Cluster.${group}`, 'f1/prod'),
      machine,
      ...operator(address, rights),
    ]);
    expect(findings).toMatchObject([{ object: 'AWSCluster f1/prod', chain: [] }]);
  });

  test('their controller is gone once, and only the inner release is offered', async () => {
    expect(await scanned([cluster, machine, ...uninstalled(address, rights.rule)])).toMatchObject([
      {
        cause: 'controller-gone',
        count: 2,
        object: 'Machine f1/prod-a',
        chain: ['Cluster f1/prod'],
        repairs: [{ type: 'release', finalizer: `machine.${group}` }],
      },
    ]);
  });
});

test('a Bundle waits for its deployments, whose labels name it from other namespaces', async () => {
  const bundle = held('Bundle.fleet.cattle.io', 'fleet-default/shop', 'fleet.cattle.io/bundle-finalizer');
  const deployment = (address, name) =>
    held(
      'BundleDeployment.fleet.cattle.io',
      address,
      'nobody.test/x',
      labelled({ 'fleet.cattle.io/bundle-name': name, 'fleet.cattle.io/bundle-namespace': 'fleet-default' }),
    );
  const others = [
    deployment('east/shop', 'shop'),
    deployment('east/blog', 'blog'),
    ...operator('fleet/fleet-controller', editing('fleet.cattle.io', 'bundles')),
  ];
  expect(await why(bundle, others)).toMatchObject([
    { object: 'BundleDeployment east/shop', chain: ['Bundle fleet-default/shop'] },
  ]);
});
