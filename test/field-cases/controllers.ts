// Cases in which a finalizer's controller is gone, lacks something, or fails.
import { expect } from 'vitest';
import { refOf } from '../../src/model/ref.ts';
import { targetOf } from '../support/cli.ts';
import { instanceOf, namespace, ownerReference } from '../support/manifests.ts';
import { KINDS } from './kinds.ts';
import { ingress, reconcilerError, service } from './scene.ts';

const FINALIZERS_REMAIN = 'NamespaceFinalizersRemaining';
const quoting = (text) => expect.stringContaining(text);

export const CONTROLLER_CASES = {
  async 'a provider is removed before its resources, and their CRD sticks (crossplane/crossplane#4251)'(scene) {
    const finalizer = 'finalizer.managedresource.crossplane.io';
    // Crossplane itself stays, and may edit every provider's kinds.
    await scene.operator('crossplane-system/crossplane', ['buckets.s3.aws.upbound.io'], 'crossplane/crossplane');
    const provider = await scene.operator('crossplane-system/provider-aws-s3-6f1b2c', ['buckets.s3.aws.upbound.io']);
    const annotations = { 'crossplane.io/external-name': 'invoices-7f3a' };
    const [bucket] = await scene.create(
      instanceOf(KINDS.bucket, { name: 'invoices', annotations, finalizers: [finalizer] }),
    );
    await provider.uninstall();
    const definition = await scene.plane.get(KINDS.bucket);
    await scene.remove(definition);
    await scene.until(bucket, ({ metadata }) => metadata.deletionTimestamp);
    const [{ remedies }] = await scene.expectFindings(
      ['why', ...targetOf(definition)],
      [{ cause: 'controller-gone', object: refOf(bucket), finalizer, chain: [refOf(definition)] }],
    );
    expect(JSON.stringify(remedies)).toContain('invoices-7f3a');
  },

  async 'a namespace goes down with its manager in it (longhorn/longhorn#3457)'(scene) {
    const manager = await scene.operator('longhorn-system/longhorn-manager', [
      'engineimages.longhorn.io',
      'replicas.longhorn.io',
    ]);
    const at = (name) => ({ namespace: 'longhorn-system', name, finalizers: ['longhorn.io'] });
    await scene.create(
      instanceOf(KINDS.engineImage, at('ei-1')),
      instanceOf(KINDS.replica, at('data-r-1')),
      instanceOf(KINDS.replica, at('data-r-2')),
    );
    await scene.jam(manager.namespace, FINALIZERS_REMAIN);
    await scene.expectFindings(
      ['why', 'ns/longhorn-system'],
      [{ cause: 'controller-gone', count: 3, finalizer: 'longhorn.io' }],
    );
  },

  async 'one release holds an operator and the operator that finalizes it (pixie-io/pixie#1917)'(scene) {
    const finalizer = 'operators.coreos.com/csv-cleanup';
    const olm = await scene.operator('olm/olm-operator', ['clusterserviceversions.operators.coreos.com']);
    const [home, csv] = await scene.create(
      namespace('px-operator'),
      instanceOf(KINDS.csv, { namespace: 'px-operator', name: 'pixie-operator.v0.1.4', finalizers: [finalizer] }),
    );
    await olm.uninstall();
    await scene.remove(olm.namespace);
    await scene.jam(home, FINALIZERS_REMAIN);
    await scene.expectFindings(
      ['why', 'ns/px-operator'],
      [{ cause: 'controller-gone', object: refOf(csv), finalizer }],
    );
  },

  async 'an old finalizer outlives the operator (open-telemetry/opentelemetry-operator#4769)'(scene) {
    const finalizer = 'opentelemetrycollector.opentelemetry.io/finalizer';
    const operator = await scene.operator('otel-system/opentelemetry-operator', [
      'opentelemetrycollectors.opentelemetry.io',
    ]);
    const [, collector] = await scene.create(
      namespace('telemetry'),
      instanceOf(KINDS.collector, { namespace: 'telemetry', name: 'gateway', finalizers: [finalizer] }),
    );
    await operator.uninstall();
    await scene.remove(collector);
    await scene.expectFindings(['why', ...targetOf(collector)], [{ cause: 'controller-gone', finalizer }]);
  },

  async 'a healthy controller ignores a finalizer that it once added (enix/kube-image-keeper#183)'(scene) {
    const operator = await scene.operator('kuik-system/kube-image-keeper-controllers', ['cachedimages.kuik.enix.io']);
    const [image] = await scene.create(
      instanceOf(KINDS.cachedImage, { name: 'nginx', finalizers: ['cachedimage.kuik.enix.io/finalizer'] }),
    );
    await scene.remove(image);
    // Nothing in the cluster tells this from a slow cleanup, so no cause may be claimed.
    await scene.expectFindings(['why', ...targetOf(image)], [{ cause: 'unknown', culprit: operator.workload }]);
  },

  async "cleanup needs its owner's owner's referent (kubernetes-sigs/cluster-api-provider-aws#5107)"(scene) {
    const group = 'infrastructure.cluster.x-k8s.io';
    await scene.operator('capi-system/capi-controller-manager', [
      'clusters.cluster.x-k8s.io',
      'machines.cluster.x-k8s.io',
      `awsmachines.${group}`,
    ]);
    const capa = await scene.operator('capa-system/capa-controller-manager', [
      `awsmachines.${group}`,
      `awsclusters.${group}`,
    ]);
    const labels = { 'cluster.x-k8s.io/cluster-name': 'prod' };
    const at = (name, finalizer, owner?) => ({
      namespace: 'capa',
      name,
      labels,
      finalizers: [finalizer],
      ownerReferences: owner && [ownerReference(owner)],
    });
    const pointing = (kind, name) => ({ infrastructureRef: { apiVersion: `${group}/v1`, kind, name } });
    const [, cluster] = await scene.create(
      namespace('capa'),
      instanceOf(KINDS.cluster, at('prod', 'cluster.cluster.x-k8s.io'), pointing('AWSCluster', 'prod')),
    );
    const [machine] = await scene.create(
      instanceOf(KINDS.machine, at('prod-a', 'machine.cluster.x-k8s.io', cluster), pointing('AWSMachine', 'prod-a')),
    );
    const [awsMachine] = await scene.create(instanceOf(KINDS.awsMachine, at('prod-a', `awsmachine.${group}`, machine)));
    await scene.plane.delete(cluster, machine, awsMachine);
    await capa.log(
      'I1225 06:00:00.000000       1 awsmachine_controller.go:198] "AWSCluster or AWSManagedControlPlane is not ready yet" controller="awsmachine" AWSMachine="capa/prod-a" namespace="capa" name="prod-a"',
    );
    await scene.expectFindings(
      ['why', ...targetOf(awsMachine)],
      [{ cause: 'dependency-missing', object: refOf(awsMachine), culprit: { kind: 'AWSCluster', name: 'prod' } }],
    );
  },

  async "a namespace's own controller goes with its context (GoogleCloudPlatform/k8s-config-connector#375)"(scene) {
    const topics = ['pubsubtopics.pubsub.cnrm.cloud.google.com'];
    const finalizers = ['cnrm.cloud.google.com/finalizer', 'cnrm.cloud.google.com/deletion-defender'];
    await scene.operator('cnrm-system/cnrm-deletiondefender', topics);
    const manager = await scene.operator('cnrm-system/cnrm-controller-manager-c7d2', topics);
    const [home] = await scene.create(
      namespace('gcp'),
      instanceOf(KINDS.topic, { namespace: 'gcp', name: 'orders', finalizers }),
    );
    await manager.uninstall();
    await scene.jam(home, FINALIZERS_REMAIN);
    const { findings } = await scene.report(['why', 'ns/gcp', '--stuck-after', '0s']);
    expect(findings[0], findings[0].summary).toMatchObject({ cause: 'controller-gone', finalizer: finalizers[0] });
  },

  async 'a controller holds a resource that has users (rook/rook#10714)'(scene) {
    await scene.operator('rook-ceph/rook-ceph-operator', ['cephobjectstores.ceph.rook.io']);
    const [store] = await scene.create(
      instanceOf(KINDS.objectStore, {
        namespace: 'rook-ceph',
        name: 'store',
        finalizers: ['cephobjectstore.ceph.rook.io'],
      }),
    );
    await scene.remove(store);
    const message =
      'CephObjectStore "rook-ceph/store" will not be deleted until all dependents are removed: buckets in the object store (could be from ObjectBucketClaims or COSI Buckets): [photos]';
    const condition = { type: 'DeletionIsBlocked', status: 'True', reason: 'ObjectHasDependents', message };
    await scene.setStatus(store, { conditions: [{ ...condition, lastTransitionTime: new Date().toISOString() }] });
    const [{ remedies }] = await scene.expectFindings(
      ['why', ...targetOf(store)],
      [{ cause: expect.stringMatching(/in-use|cleanup-failing/), summary: quoting('dependents') }],
    );
    expect(remedies.map(({ command }) => command)).toContainEqual(quoting('--keep'));
  },

  async 'a hosted controller takes an absent cloud resource for an error (kubernetes/kubernetes#100855)'(scene) {
    const finalizer = 'service.kubernetes.io/load-balancer-cleanup';
    const [, balancer] = await scene.create(
      namespace('azure'),
      service({ namespace: 'azure', name: 'web', finalizers: [finalizer] }, { type: 'LoadBalancer' }),
    );
    await scene.remove(balancer);
    await scene.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace: 'azure', name: 'web.1' },
      involvedObject: refOf(balancer),
      type: 'Warning',
      reason: 'SyncLoadBalancerFailed',
      message: `Error syncing load balancer: failed to delete load balancer: HTTPStatusCode: 404, Code="ResourceGroupNotFound" Message="Resource group 'edge' could not be found."`,
      source: { component: 'service-controller' },
      count: 41,
      lastTimestamp: new Date().toISOString(),
    });
    await scene.expectFindings(
      ['why', ...targetOf(balancer)],
      [{ cause: 'cleanup-failing', finalizer, summary: quoting('Resource group') }],
    );
  },

  async 'the cloud keeps refusing a delete (kubernetes-sigs/aws-load-balancer-controller#1629)'(scene) {
    const controller = await scene.operator('alb/aws-load-balancer-controller', ['ingresses.networking.k8s.io']);
    const [, , entry] = await scene.create(
      namespace('storefront'),
      service({ namespace: 'storefront', name: 'web' }),
      ingress({ namespace: 'storefront', name: 'public', finalizers: ['ingress.k8s.aws/resources'] }),
    );
    // An uninstall takes the backend too, which has nothing to do with the failure.
    await scene.plane.delete(await scene.plane.get(service({ namespace: 'storefront', name: 'web' })), entry);
    await controller.log(reconcilerError(entry, 'failed to delete securityGroup: timed out waiting for the condition'));
    await scene.expectFindings(
      ['why', ...targetOf(entry)],
      [{ cause: 'cleanup-failing', culprit: controller.workload, summary: quoting('securityGroup') }],
    );
  },
};
