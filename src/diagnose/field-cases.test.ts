// Stuck states from public reports, as plain objects. The expected answers are model-labelled.
// Those that turn on Kubernetes' own behaviour are staged on a real control plane, in test/why and test/scan.

import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { scanned, why } from '../../test/support/graph.ts';
import {
  ago,
  condition,
  definitionOf,
  deleted,
  event,
  HOUR,
  logLine,
  namespace,
  object,
  operator,
  ownedBy,
  pod,
  RUNNING,
  uninstalled,
  withConditions,
  withMetadata,
  workload,
} from '../../test/support/world.ts';
import { describeObject } from '../model/ref.ts';

const quoting = (text) => expect.stringContaining(text);
const editing = (group, ...resources) => ({ apiGroups: [group], resources });
const held = (type, address, finalizer, body?) => deleted(object(type, address, body), [finalizer]);
const copies = (make) =>
  Array.from({ length: 120 }, (_, index) => make(createHash('sha256').update(`${index}`).digest('hex'), index));

test('a provider is removed before its resources, and their CRD sticks (crossplane/crossplane#4251)', async () => {
  const finalizer = 'finalizer.managedresource.crossplane.io';
  const metadata = { annotations: { 'crossplane.io/external-name': 'invoices-7f3a' } };
  const bucket = held('Bucket.s3.aws.upbound.io', 'invoices', finalizer, { metadata });
  // Crossplane itself stays, and may edit every provider's kinds.
  const crossplane = operator('crossplane-system/crossplane', {
    rule: editing('s3.aws.upbound.io', 'buckets'),
    image: 'crossplane/crossplane',
  });
  const crd = deleted(definitionOf(bucket), ['customresourcecleanup.apiextensions.k8s.io']);
  expect(await why(crd, [bucket, ...crossplane])).toMatchObject([
    {
      cause: 'controller-gone',
      object: 'Bucket invoices',
      finalizer,
      chain: [describeObject(crd)],
      leaks: expect.arrayContaining([quoting('invoices-7f3a')]),
    },
  ]);
});

test('a namespace goes down with its manager in it (longhorn/longhorn#3457)', async () => {
  const content = [
    ['EngineImage', 'ei-1'],
    ['Replica', 'data-r-1'],
    ['Replica', 'data-r-2'],
  ].map(([kind, name]) => held(`${kind}.longhorn.io`, `longhorn-system/${name}`, 'longhorn.io'));
  const left = uninstalled('longhorn-system/longhorn-manager', editing('longhorn.io', 'engineimages', 'replicas'));
  expect(await why(deleted(namespace('longhorn-system')), [...content, ...left])).toMatchObject([
    { cause: 'controller-gone', count: 3, finalizer: 'longhorn.io' },
  ]);
});

test('one release holds an operator and the operator that finalizes it (pixie-io/pixie#1917)', async () => {
  const finalizer = 'operators.coreos.com/csv-cleanup';
  const csv = held('ClusterServiceVersion.operators.coreos.com', 'px-operator/pixie-operator.v0.1.4', finalizer);
  expect(await why(deleted(namespace('px-operator')), [csv])).toMatchObject([
    { cause: 'controller-gone', object: describeObject(csv), finalizer },
  ]);
});

test('an old finalizer outlives the operator (open-telemetry/opentelemetry-operator#4769)', async () => {
  const finalizer = 'opentelemetrycollector.opentelemetry.io/finalizer';
  expect(await why(held('OpenTelemetryCollector.opentelemetry.io', 'telemetry/gateway', finalizer))).toMatchObject([
    { cause: 'controller-gone', finalizer },
  ]);
});

test('a healthy controller ignores a finalizer that it once added (enix/kube-image-keeper#183)', async () => {
  const image = held('CachedImage.kuik.enix.io', 'nginx', 'cachedimage.kuik.enix.io/finalizer');
  const address = 'kuik-system/kube-image-keeper-controllers';
  // Nothing in the cluster tells this from a slow cleanup, so no cause may be claimed.
  expect(await why(image, operator(address, { rule: editing('kuik.enix.io', 'cachedimages') }))).toMatchObject([
    { cause: 'unknown', culprit: `Deployment ${address}` },
  ]);
});

test("cleanup needs its owner's owner's referent (kubernetes-sigs/cluster-api-provider-aws#5107)", async () => {
  const group = 'infrastructure.cluster.x-k8s.io';
  const metadata = { labels: { 'cluster.x-k8s.io/cluster-name': 'prod' } };
  const pointing = (kind, name) => ({
    metadata,
    spec: { infrastructureRef: { apiVersion: `${group}/v1`, kind, name } },
  });
  const cluster = held(
    'Cluster.cluster.x-k8s.io',
    'capa/prod',
    'cluster.cluster.x-k8s.io',
    pointing('AWSCluster', 'prod'),
  );
  const machine = ownedBy(
    held('Machine.cluster.x-k8s.io', 'capa/prod-a', 'machine.cluster.x-k8s.io', pointing('AWSMachine', 'prod-a')),
    cluster,
  );
  const awsMachine = ownedBy(held(`AWSMachine.${group}`, 'capa/prod-a', `awsmachine.${group}`, { metadata }), machine);
  const others = [
    cluster,
    machine,
    definitionOf(object(`AWSCluster.${group}`, 'capa/prod')),
    ...operator('capi-system/capi-controller-manager', {
      rule: { apiGroups: ['cluster.x-k8s.io', group], resources: ['clusters', 'machines', 'awsmachines'] },
    }),
    ...operator('capa-system/capa-controller-manager', { rule: editing(group, 'awsmachines', 'awsclusters') }),
  ];
  const line =
    'I0101 11:59:00.000000       1 awsmachine_controller.go:198] "AWSCluster or AWSManagedControlPlane is not ready yet" controller="awsmachine" AWSMachine="capa/prod-a" namespace="capa" name="prod-a"';
  expect(await why(awsMachine, others, { logs: { capa: [line] } })).toMatchObject([
    { cause: 'dependency-missing', object: 'AWSMachine capa/prod-a', culprit: 'AWSCluster capa/prod' },
  ]);
});

test("a namespace's own controller goes with its context (GoogleCloudPlatform/k8s-config-connector#375)", async () => {
  const finalizers = ['cnrm.cloud.google.com/finalizer', 'cnrm.cloud.google.com/deletion-defender'];
  const topic = deleted(object('PubSubTopic.pubsub.cnrm.cloud.google.com', 'gcp/orders'), finalizers);
  const defender = operator('cnrm-system/cnrm-deletiondefender', {
    rule: editing('pubsub.cnrm.cloud.google.com', 'pubsubtopics'),
  });
  const [first] = await why(deleted(namespace('gcp')), [topic, ...defender]);
  expect(first).toMatchObject({ cause: 'controller-gone', finalizer: finalizers[0] });
});

test('a controller holds a resource that has users (rook/rook#10714)', async () => {
  const message =
    'CephObjectStore "rook-ceph/store" will not be deleted until all dependents are removed: buckets in the object store (could be from ObjectBucketClaims or COSI Buckets): [photos]';
  const store = withConditions(
    held('CephObjectStore.ceph.rook.io', 'rook-ceph/store', 'cephobjectstore.ceph.rook.io'),
    condition('DeletionIsBlocked', 'True', { reason: 'ObjectHasDependents', message }),
  );
  expect(
    await why(store, operator('rook-ceph/rook-ceph-operator', { rule: editing('ceph.rook.io', 'cephobjectstores') })),
  ).toMatchObject([{ cause: 'in-use', summary: quoting('dependents'), commands: [quoting('--keep')] }]);
});

test('a hosted controller takes an absent cloud resource for an error (kubernetes/kubernetes#100855)', async () => {
  const finalizer = 'service.kubernetes.io/load-balancer-cleanup';
  const balancer = held('Service', 'azure/web', finalizer, { spec: { type: 'LoadBalancer' } });
  const message = `Error syncing load balancer: failed to delete load balancer: HTTPStatusCode: 404, Code="ResourceGroupNotFound" Message="Resource group 'edge' could not be found."`;
  expect(
    await why(balancer, [event(balancer, message, { from: 'service-controller', reason: 'SyncLoadBalancerFailed' })]),
  ).toMatchObject([{ cause: 'cleanup-failing', finalizer, summary: quoting('Resource group') }]);
});

test('the cloud keeps refusing a delete (kubernetes-sigs/aws-load-balancer-controller#1629)', async () => {
  // An uninstall takes the backend too, which has nothing to do with the failure.
  const spec = { defaultBackend: { service: { name: 'web', port: { number: 443 } } } };
  const ingress = held('Ingress', 'storefront/public', 'ingress.k8s.aws/resources', { spec });
  const address = 'alb/aws-load-balancer-controller';
  const logs = {
    aws: [logLine(ingress, { error: 'failed to delete securityGroup: timed out waiting for the condition' })],
  };
  expect(
    await why(ingress, operator(address, { rule: editing('networking.k8s.io', 'ingresses') }), { logs }),
  ).toMatchObject([{ cause: 'cleanup-failing', culprit: `Deployment ${address}`, summary: quoting('securityGroup') }]);
});

test('no kubelet confirms that a Pod stopped (kubernetes/kubernetes#54368)', async () => {
  const set = workload('StatefulSet', 'db/db');
  const member = withMetadata(ownedBy(pod('db/db-0'), set, { controller: true }), {
    deletionTimestamp: ago(HOUR),
    deletionGracePeriodSeconds: 30,
  });
  const lost = withConditions(object('Node', 'worker'), condition('Ready', 'Unknown'));
  expect(await why(member, [set, lost])).toMatchObject([{ cause: 'node-unreachable', culprit: 'Node worker' }]);
});

test('an operator replaces children as the garbage collector deletes them (jthomperoo/custom-pod-autoscaler-operator#110)', async () => {
  const owner = held('CustomPodAutoscaler.custompodautoscaler.com', 'scaling/web', 'foregroundDeletion');
  const child = (name, metadata) => ownedBy(pod(`scaling/${name}`, { metadata }), owner, { blockOwnerDeletion: true });
  const children = [
    child('web-1', { deletionTimestamp: ago(-20), deletionGracePeriodSeconds: 30 }),
    child('web-2', { creationTimestamp: ago(5) }),
  ];
  const [first] = await why(owner, [...children, { ...object('Node', 'worker'), status: RUNNING }]);
  expect(first).toMatchObject({ cause: 'dependents-recreated', object: describeObject(owner) });
});

test("a restored object carries its old owner's UID (velero-io/velero#6857)", async () => {
  const schedule = object('Schedule.velero.io', 'velero/daily');
  const backup = ownedBy(object('Backup.velero.io', 'velero/daily-1'), schedule, { uid: 'old' });
  expect(await scanned([schedule, backup], { namespace: 'velero' })).toMatchObject([
    { cause: 'stale-owner', object: 'Backup velero/daily-1', culpritUid: schedule.metadata.uid },
  ]);
});

test('two writers of one Secret keep reissuing it (cert-manager/cert-manager#5074)', async () => {
  const objects = ['shop', 'blog'].flatMap((name) => {
    const owner = object('Certificate.cert-manager.io', `rivals/${name}`, {
      spec: { secretName: 'tls' },
      status: { revision: 120 },
    });
    const requests = copies((hash, index) => {
      const metadata = {
        generateName: `${name}-`,
        annotations: { 'cert-manager.io/certificate-revision': `${index + 1}` },
      };
      const spec = { request: Buffer.from(hash, 'hex').toString('base64') };
      return ownedBy(
        object('CertificateRequest.cert-manager.io', `rivals/${name}-${hash.slice(0, 5)}`, { metadata, spec }),
        owner,
        { controller: true },
      );
    });
    return [owner, ...requests];
  });
  const answer = { cause: 'runaway', count: 120, culprit: quoting('Certificate rivals/') };
  expect(await scanned(objects, { namespace: 'rivals' })).toMatchObject([answer, answer]);
});

test('each replace of an account mints another token (kyma-incubator/reconciler#467)', async () => {
  const account = object('ServiceAccount', 'tokens/agent');
  const annotations = {
    'kubernetes.io/service-account.name': 'agent',
    'kubernetes.io/service-account.uid': account.metadata.uid,
  };
  const body = { type: 'kubernetes.io/service-account-token', metadata: { generateName: 'agent-token-', annotations } };
  const tokens = copies((hash) => object('Secret', `tokens/agent-token-${hash.slice(0, 5)}`, body));
  const secrets = [{ name: tokens.at(-1).metadata.name }];
  expect(await scanned([{ ...account, secrets }, ...tokens], { namespace: 'tokens' })).toMatchObject([
    { cause: 'runaway', object: quoting('Secret '), culprit: 'ServiceAccount tokens/agent' },
  ]);
});
