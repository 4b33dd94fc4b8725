// Stuck states in which a controller runs and says something, from public reports and from trials with real operators.
// The expected answers are model-labelled.
import { describe, expect, test } from 'vitest';
import { why } from '../../test/support/graph.ts';
import {
  ago,
  condition,
  definitionOf,
  deleted,
  event,
  logLine,
  namespace,
  object,
  operator,
  ownedBy,
  uninstalled,
  withConditions,
  withMetadata,
} from '../../test/support/world.ts';

const AGE = 40 * 60;
const quoting = (text) => expect.stringContaining(text);
const editing = (group, ...resources) => ({ rule: { apiGroups: [group], resources } });
const held = (type, address, finalizer, body?) => deleted(object(type, address, body), [finalizer], AGE);
/** A line of klog, with the time that the kubelet puts before it. */
const klog = (level, text, age = 10) => `${ago(age)} ${level}0101 11:59:00.000001      11 base.go:551] ${text}`;
const again = (line) => [130, 70, 10].map(line);
const noRelease = expect.not.arrayContaining([expect.objectContaining({ type: 'release' })]);

describe('an attachment cannot be detached from a Node that has gone (kubernetes-sigs/vsphere-csi-driver#359)', () => {
  const name = `csi-${'5d8f7c9b'.repeat(8)}`;
  const message = 'rpc error: code = Internal desc = failed to find VirtualMachine for node:"worker-3"';
  const attachment = (status) =>
    held('VolumeAttachment.storage.k8s.io', name, 'external-attacher/csi-vsphere-vmware-com', {
      spec: { attacher: 'csi.vsphere.vmware.com', nodeName: 'worker-3' },
      status: { attached: true, ...status },
    });
  const attacher = operator('vmware/vsphere-csi-controller', {
    ...editing('storage.k8s.io', 'volumeattachments'),
    image: ['vsphere-csi-driver', 'syncer', 'livenessprobe', 'csi-attacher'],
  });
  const logs = { vsphere: again((age) => klog('I', `Error processing "${name}": failed to detach: ${message}`, age)) };

  test.each([
    ['its status', attachment({ detachError: { message, time: ago(20) } }), [], {}],
    ['a log at the level of information', attachment({}), attacher, { logs }],
  ])('by %s', async (_, target, others, circumstances) => {
    expect(await why(target, [...others, object('Node', 'worker')], circumstances)).toMatchObject([
      {
        cause: 'cleanup-failing',
        summary: expect.stringMatching(/failed to find VirtualMachine.*Node worker-3 no longer/),
      },
    ]);
  });

  test('an error from when it was attached is not why', async () => {
    const target = attachment({ attachError: { message, time: ago(2 * AGE) } });
    expect(await why(target, [...attacher, object('Node', 'worker-3')])).toMatchObject([{ cause: 'unknown' }]);
  });
});

describe('a handler of Kopf fails (nolar/kopf#1134)', () => {
  const message = 'the bucket is locked';
  const record = { started: ago(AGE).replace('Z', ''), purpose: 'delete', retries: 9000, success: false, message };
  const annotations = { 'kopf.zalando.org/on_gone': JSON.stringify(record) };
  const bucket = (body?) => held('Bucket.example.org', 'shop/photos', 'kopf.zalando.org/KopfFinalizerMarker', body);
  const kopf = operator('ops/buckets', editing('example.org', 'buckets'));
  const said = `Handler 'on_gone' failed temporarily: ${message}`;
  const line = (address) => `[2026-01-01 11:59:00,123] kopf.objects         [ERROR   ] [${address}] ${said}`;
  const json = JSON.stringify({
    message: said,
    severity: 'error',
    object: { kind: 'Bucket', namespace: 'shop', name: 'photos' },
  });

  test.each([
    ['its status', bucket({ status: { kopf: { progress: { delete: record } } } }), [], [], '9,000 attempts'],
    ['an annotation', bucket({ metadata: { annotations } }), [], [], '9,000 attempts'],
    ['an Event', bucket(), [event(bucket(), said, { type: 'Error', reason: 'Logging' })], [], said],
    ['its log', bucket(), [], [line('shop/photos')], said],
    ['its log in JSON', bucket(), [], [json], said],
  ])('by %s', async (_, target, others, buckets, evidence) => {
    expect(await why(target, [...kopf, ...others], { logs: { buckets } })).toMatchObject([
      { cause: 'cleanup-failing', summary: quoting(message), evidence: quoting(evidence) },
    ]);
  });

  test('one that failed at the creation is not why', async () => {
    const create = { ...record, purpose: 'create', started: ago(2 * AGE) };
    expect(await why(bucket({ status: { kopf: { progress: { create } } } }), kopf)).toMatchObject([
      { cause: 'unknown' },
    ]);
  });
});

test('an operator and its rights go before its cluster (rook/rook#7890)', async () => {
  const cluster = held('CephCluster.ceph.rook.io', 'rook-ceph/rook-ceph', 'cephcluster.ceph.rook.io', {
    status: {
      phase: 'Ready',
      message: 'Cluster created successfully',
      ceph: { details: { error: { message: 'failed to get status' } } },
    },
  });
  expect(await why(cluster)).toMatchObject([{ cause: 'controller-gone' }]);
  expect(
    await why(cluster, uninstalled('rook-ceph/rook-ceph-system', editing('ceph.rook.io', 'cephclusters').rule)),
  ).toMatchObject([{ cause: 'controller-gone' }]);
});

test.each([
  [
    'the cloud denies a call (aws/karpenter-provider-aws#9185)',
    held('EC2NodeClass.karpenter.k8s.aws', 'default', 'karpenter.k8s.aws/termination'),
    operator('karpenter/karpenter', editing('karpenter.k8s.aws', 'ec2nodeclasses')),
    'listing instance profiles, operation error IAM: ListInstanceProfiles, https response error StatusCode: 403, api error AccessDenied: User: arn:aws:sts::1:assumed-role/karpenter is not authorized to perform: iam:ListInstanceProfiles',
  ],
  [
    'the controller has no credentials (kubernetes-sigs/aws-load-balancer-controller#2894)',
    held('Ingress', 'shop/public', 'ingress.k8s.aws/resources', { spec: { tls: [{ secretName: 'gone' }] } }),
    operator('alb/aws-load-balancer-controller', editing('networking.k8s.io', 'ingresses')),
    'NoCredentialProviders: no valid providers in chain. Deprecated.',
  ],
])('%s', async (_, target, others, error) => {
  expect(await why(target, others, { logs: { '': [logLine(target, { error })] } })).toMatchObject([
    { cause: 'cleanup-failing', summary: quoting(error.slice(0, 20)) },
  ]);
});

test('a count of what remains stays the same (argoproj/argo-cd#9296)', async () => {
  const application = held('Application.argoproj.io', 'argocd/shop', 'resources-finalizer.argocd.argoproj.io');
  const argo = operator('argocd/argocd-application-controller', editing('argoproj.io', 'applications'));
  const line = (count, age) =>
    `time="${ago(age)}" level=info msg="${count} objects remaining for deletion" application=shop`;
  const logging = (lines) => why(application, argo, { logs: { argocd: lines } });
  expect(await logging(again((age) => line(1, age)))).toMatchObject([
    { cause: 'in-use', summary: quoting('1 objects remaining'), repairs: noRelease },
  ]);
  expect(await logging([line(9, 130), line(9, 70), line(4, 10)])).toMatchObject([{ cause: 'in-progress' }]);
});

describe('the CSI snapshotter', () => {
  const group = 'snapshot.storage.k8s.io';
  const snapshot = held(
    `VolumeSnapshot.${group}`,
    'a1/nightly',
    'snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection',
    {
      spec: { source: { persistentVolumeClaimName: 'data' } },
    },
  );
  const controller = [
    ...operator('kube-system/snapshot-controller', editing(group, 'volumesnapshots')),
    object('PersistentVolumeClaim', 'other/data'),
  ];
  const logging = (...lines) => why(snapshot, controller, { logs: { snapshot: lines } });
  const inUse = (key) =>
    `unable to sync snapshot "${key}": snapshot ${key} is in use (being used to restore a PVC), will retry deletion`;

  test('a line about a namesake, and a source that has gone, explain nothing', async () => {
    expect(await logging(klog('E', inUse('a2/nightly')))).toMatchObject([{ cause: 'unknown' }]);
  });

  test('a snapshot that is being restored from is in use', async () => {
    expect(await logging(klog('E', inUse('a1/nightly')))).toMatchObject([{ cause: 'in-use', repairs: noRelease }]);
  });

  test('a claim that it can do without is not missed', async () => {
    const aside =
      'cannot get claim from snapshot [nightly]: [persistentvolumeclaim "data" not found] Claim may be deleted already.';
    expect(await logging(klog('I', aside, 600))).toMatchObject([{ cause: 'unknown' }]);
  });

  describe("the driver's Secret is named in annotations", () => {
    const annotations = {
      'snapshot.storage.kubernetes.io/deletion-secret-name': 'array-login',
      'snapshot.storage.kubernetes.io/deletion-secret-namespace': 'a1',
    };
    const content = held(
      `VolumeSnapshotContent.${group}`,
      'snapcontent-1',
      'snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection',
      {
        metadata: { annotations },
        spec: {
          volumeSnapshotRef: { kind: 'VolumeSnapshot', apiVersion: `${group}/v1`, namespace: 'a1', name: 'nightly' },
        },
      },
    );
    const driver = [
      ...operator('csi/driver', { ...editing(group, 'volumesnapshotcontents'), image: 'csi-snapshotter' }),
      definitionOf(snapshot),
      object('Secret', 'csi/other'),
      deleted(namespace('a1')),
    ];
    const named =
      'Failed to get credentials for snapshot snapcontent-1: error getting secret array-login in namespace a1: secrets "array-login" not found';

    test.each([
      ['its log names it', [], [klog('E', named)], 'likely'],
      ['an Event does not', [event(content, 'Failed to get snapshot credentials')], [], 'likely'],
      ['nothing is said', [], [], 'possible'],
    ])('%s', async (_, events, lines, confidence) => {
      expect(await why(content, [...driver, ...events], { logs: { driver: lines } })).toMatchObject([
        { cause: 'dependency-missing', culprit: 'Secret a1/array-login', confidence },
      ]);
    });
  });
});

describe('Cluster API', () => {
  const group = 'cluster.x-k8s.io';
  const capi = operator('capi-system/capi-controller-manager', editing(group, 'clusters', 'machines'));
  const cluster = (body?) => held(`Cluster.${group}`, 'f1/prod', `cluster.${group}`, body);
  const machine = (body?) => held(`Machine.${group}`, 'f1/prod-a', `machine.${group}`, body);
  const about = ({ kind, metadata: { name } }, text, age?) =>
    klog(
      'I',
      `"${text}" controller="${kind.toLowerCase()}" controllerKind="${kind}" ${kind}="f1/${name}" namespace="f1" name="${name}"`,
      age,
    );
  const logging = (target, lines, others = []) => why(target, [...capi, ...others], { logs: { capi: lines } });
  const PAUSED = 'Reconciliation is paused for this object';

  test.each(['f5', 'f1'])('an Event that the server rejected in %s is no error of the cleanup', async (home) => {
    const dump = `Server rejected event '&v1.Event{InvolvedObject:v1.ObjectReference{Kind:"Cluster", Namespace:"${home}", Name:"prod"}, Reason:"Deleting"}': 'events "prod.17a" is forbidden: unable to create new content in namespace ${home} because it is being terminated' (will not retry!)`;
    expect(await logging(cluster(), [klog('E', dump)])).toMatchObject([{ cause: 'unknown' }]);
  });

  test.each([[[about(cluster(), PAUSED, AGE)]], [[]]])(
    'a paused Cluster is to be resumed, with the log %j',
    async (lines) => {
      expect(await logging(cluster({ spec: { paused: true } }), lines)).toMatchObject([
        {
          cause: 'in-use',
          confidence: 'likely',
          summary: quoting('spec.paused'),
          commands: expect.objectContaining({ 0: quoting('-p {"spec":{"paused":false}}') }),
          repairs: noRelease,
        },
      ]);
    },
  );

  test("a Machine is paused by its Cluster's field", async () => {
    const owner = object(`Cluster.${group}`, 'f1/prod', { spec: { paused: true } });
    expect(await logging(ownedBy(machine(), owner), [about(machine(), PAUSED)], [owner])).toMatchObject([
      { cause: 'in-use', confidence: 'likely', culprit: 'Cluster f1/prod' },
    ]);
  });

  test('a pause that was lifted is over', async () => {
    expect(await logging(cluster({ spec: { paused: false } }), [about(cluster(), PAUSED)])).toMatchObject([
      { cause: 'unknown' },
    ]);
  });

  const NOT_ALLOWED = again((age) =>
    about(machine(), 'Deleting Kubernetes Node associated with Machine is not allowed', age),
  );

  test('a Machine waits for a hook', async () => {
    const key = `pre-terminate.delete.hook.machine.${group}/backup`;
    const hooked = withConditions(
      withMetadata(machine(), { annotations: { [key]: 'backup-controller' } }),
      condition('PreTerminateDeleteHookSucceeded', 'False', { reason: 'WaitingExternalHook', age: AGE }),
    );
    expect(await logging(hooked, NOT_ALLOWED)).toMatchObject([
      {
        cause: 'in-use',
        summary: quoting(key),
        commands: expect.objectContaining({ 0: quoting(`${key}-`) }),
        repairs: noRelease,
      },
    ]);
  });

  test('a step that is not allowed is no progress', async () => {
    expect(await logging(machine(), NOT_ALLOWED)).toMatchObject([{ cause: 'cleanup-failing', confidence: 'possible' }]);
  });

  test('a connection that is refused is no refusal', async () => {
    const error = 'failed to delete: dial tcp 10.0.0.1:6443: connect: connection refused';
    expect(await logging(machine(), [logLine(machine(), { error })])).toMatchObject([
      { cause: 'cleanup-failing', summary: quoting(' fails '), repairs: [{ type: 'release' }] },
    ]);
  });

  test('AdminUserDeletionFailed is a failure', async () => {
    const failing = withConditions(cluster(), condition('Ready', 'False', { reason: 'AdminUserDeletionFailed' }));
    expect(await logging(failing, [])).toMatchObject([{ cause: 'cleanup-failing' }]);
  });

  test('a denial does not outlive the binding that is back', async () => {
    const error = `clusters.${group} "prod" is forbidden: User "system:serviceaccount:capi-system:capi-controller-manager" cannot update resource "clusters" in API group "${group}" in the namespace "f1"`;
    const binding = withMetadata(
      capi.find(({ kind }) => kind === 'ClusterRoleBinding'),
      { creationTimestamp: ago(35) },
    );
    expect(await logging(cluster(), [logLine(cluster(), { error, age: 40 })], [binding])).toMatchObject([
      { cause: 'in-progress', evidence: quoting('now lets'), repairs: [] },
    ]);
  });
});
