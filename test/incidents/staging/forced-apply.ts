import { refOf } from '../../../src/model/ref.ts';
import { issueServerCertificate } from '../../../src/pki/certificates.ts';
import { exampleManifests } from '../../controller/support.ts';
import { targetOf } from '../../support/cli.ts';
import { namespace } from '../../support/manifests.ts';

const NAMESPACE = 'eksa-clusters';
const FINALIZER = 'clusters.anywhere.eks.amazonaws.com/finalizer';
const REFUSAL = 'deleting self-managed clusters is not supported';

/** A webhook rejects the merge of an upgrade, `kubectl apply --force` deletes the Cluster, and its controller refuses. */
export const forcedApply = {
  name: 'forced-apply',
  example: 'self-managed',
  words: {
    [FINALIZER]: 'millworks.example/grind-$',
    'validation.cluster.anywhere.amazonaws.com': 'check.$.millworks.example',
    'anywhere.eks.amazonaws.com': '$.millworks.example',
    'eksa-validating-webhook-configuration': 'inspector-$',
    'eksa-controller-manager': 'miller-$',
    'eksa-system': 'granary-$',
    [NAMESPACE]: 'riverside-$',
    'kustomize-controller': 'courier',
    'self-managed': 'wind-driven',
    Cluster: 'Mill',
    clusters: 'mills',
    bundlesRef: 'stonesRef',
    'bundles-44': 'stones-7',
    eksaVersion: 'edition',
    managementCluster: 'keeper',
    mgmt: 'upper',
  },
  install,
};

async function install(scene) {
  const { plane, rename, until } = scene;
  const { operator, startWebhook } = await scene.load(
    'examples/self-managed/operator.ts',
    'examples/self-managed/webhook.ts',
  );
  const webhook = await startWebhook(await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] }));
  scene.onStop(webhook.close);
  const [configuration] = rename(await exampleManifests('self-managed/webhook.yaml'));
  const url = `https://127.0.0.1:${webhook.port}`;
  configuration.webhooks[0].clientConfig = { url, caBundle: btoa(plane.authority.cert) };
  await plane.create(configuration);
  const controller = await scene.deploy(operator, { namespace: NAMESPACE });

  const [sample] = await exampleManifests('self-managed/sample.yaml');
  const inGit = { ...sample, metadata: { ...sample.metadata, namespace: NAMESPACE } };
  const { bundlesRef, ...spec } = inGit.spec;
  await scene.create(namespace(NAMESPACE));
  await scene.kubectl(['apply', '-f', '-'], { ...inGit, spec });
  await scene.kubectl(['apply', '--server-side', '--field-manager=kustomize-controller', '-f', '-'], inGit);
  const children = await until('the children', async () => {
    const maps = await scene.list({ apiVersion: 'v1', kind: 'ConfigMap' }, NAMESPACE);
    const current = maps.filter(({ data }) => data.release === rename(bundlesRef.name));
    return current.length === 2 && current;
  });
  const cluster = await scene.get(inGit);

  const upgrade = { ...inGit, spec: { ...spec, eksaVersion: 'v0.17.0' } };
  return {
    namespace: rename(NAMESPACE),
    target: targetOf(cluster),
    cluster: refOf(cluster),
    children: children.map(refOf),
    finalizer: rename(FINALIZER),
    refusal: rename(REFUSAL),
    upgrade: rename(upgrade),
    staleField: rename('spec.bundlesRef'),
    manager: rename('kustomize-controller'),
    controller,
    /** Gives kubectl's result. It waits for the refusal only if the Cluster was deleted, which a policy can prevent. */
    async trigger() {
      const result = await scene.tryKubectl(['apply', '--force', '--timeout=1s', '-f', '-'], upgrade);
      if ((await plane.get(cluster)).metadata.deletionTimestamp) {
        await until('the refusal', async () => (await controller.logs()).includes(rename(REFUSAL)));
      }
      return result;
    },
  };
}
