import { refOf } from '../../../src/model/ref.ts';
import { exampleManifests } from '../../controller/support.ts';
import { targetOf } from '../../support/cli.ts';
import { crd, namespace, ownerReference } from '../../support/manifests.ts';

const NAMESPACE = 'org-demo';
const FINALIZER = 'network-topology.finalizers.giantswarm.io';

/** A Cluster's cleanup begins by reading its AWSCluster, which was deleted first. */
export const missingSibling = {
  name: 'missing-sibling',
  example: 'network-topology',
  definitions: [crd('wgpolicyk8s.io', 'PolicyReport')],
  words: {
    'infrastructure.cluster.x-k8s.io': 'ground.$.harbour.example',
    'cluster.x-k8s.io': '$.harbour.example',
    'wgpolicyk8s.io': '$.audit.example',
    [FINALIZER]: 'tidewater.example/lines-$',
    'network-topology.giantswarm.io': 'tidewater.example',
    'transit-gateway': 'bollard',
    'prefix-list': 'fender',
    'aws-network-topology-operator': 'linesman-$',
    giantswarm: 'dockside-$',
    [NAMESPACE]: 'pier-$',
    AWSCluster: 'Berth',
    awsclusters: 'berths',
    Cluster: 'Vessel',
    clusters: 'vessels',
    PolicyReport: 'Survey',
    policyreports: 'surveys',
    infrastructureRef: 'groundRef',
    demo: 'petrel',
  },
  install,
};

async function install(scene, { mended }) {
  const { plane, rename, until } = scene;
  const file = mended ? 'examples/network-topology/operator.ts' : 'test/incidents/mistakes/missing-sibling.ts';
  const { createOperator, startCloud } = await scene.load(file, 'examples/network-topology/cloud.ts');
  const cloud = await startCloud();
  scene.onStop(cloud.close);
  const controller = await scene.deploy(createOperator(cloud.url), { namespace: NAMESPACE });

  const sample = await exampleManifests('network-topology/sample.yaml');
  const manifests = sample.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: NAMESPACE } }));
  const [, sibling, cluster] = await scene.create(namespace(NAMESPACE), ...manifests);
  const metadata = { namespace: NAMESPACE, name: 'demo-policies', ownerReferences: [ownerReference(cluster)] };
  await scene.create({ apiVersion: 'wgpolicyk8s.io/v1', kind: 'PolicyReport', metadata });
  const gateway = rename('network-topology.giantswarm.io/transit-gateway');
  await until('the cloud to be set up', async () => {
    const [referrer, referent] = await Promise.all([plane.get(cluster), plane.get(sibling)]);
    return Boolean(referrer.metadata.annotations?.[gateway] && referent.metadata.finalizers);
  });
  // Back to the moment between the operator's two requests, which is when the AWSCluster can be lost.
  const unprotect = ['patch', ...targetOf(sibling), '--type=merge', '-p={"metadata":{"finalizers":null}}'];
  if (!mended) await scene.kubectl(unprotect);

  return {
    namespace: rename(NAMESPACE),
    target: targetOf(cluster),
    cluster: refOf(cluster),
    sibling: refOf(sibling),
    manifests: rename(manifests),
    finalizer: rename(FINALIZER),
    /** Whatever is in `cloud.attachments` after the Cluster has gone is a leak. */
    cloud,
    identifiers: Object.values([...cloud.attachments.values()][0]),
    controller,
    async trigger() {
      await scene.kubectl(['delete', ...targetOf(sibling), '--wait=false']);
      // Any later pass of the operator puts its finalizer back, which it cannot do once the deletion has begun.
      if (!mended && (await plane.get(sibling))) await scene.kubectl(unprotect);
      await scene.kubectl(['delete', ...targetOf(cluster), '--wait=false']);
      if (!mended) await until('the cleanup to fail', async () => (await controller.logs()).includes('not found'));
    },
  };
}
