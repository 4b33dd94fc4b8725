import { refOf } from '../../../src/model/ref.ts';
import { targetOf } from '../../support/cli.ts';
import { namespace } from '../../support/manifests.ts';

const NAMESPACE = 'fleet-default';
const apiVersion = 'fleet.cattle.io/v1alpha1';
const SECRET_TYPE = 'fleet.cattle.io/bundle-deployment/v1alpha1';
const COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';

/** A GitRepo goes at once and leaves its Secrets to the collector. A reinstall takes up some that are still waiting. */
export const orphanBacklog = {
  name: 'orphan-backlog',
  example: 'fleet',
  words: {
    'fleet.cattle.io': '$.post.example',
    'fleet-controller': 'sorter-$',
    'cattle-fleet-system': 'depot-$',
    [NAMESPACE]: 'counter-$',
    'fleet-cluster': 'district-$',
    'gitrepo-finalizer': 'recall',
    'bundle-finalizer': 'unpack',
    'bundle-deployment-finalizer': 'return',
    'bundle-deployment': 'slip',
    'repo-name': 'sender',
    'bundle-name': 'parcel',
    'bundle-namespace': 'origin',
    GitRepo: 'Mailing',
    gitrepos: 'mailings',
    BundleDeployment: 'Delivery',
    bundledeployments: 'deliveries',
    Bundle: 'Parcel',
    bundles: 'parcels',
    Cluster: 'District',
    clusters: 'districts',
    Content: 'Leaflet',
    contents: 'leaflets',
    shop: 'spring',
  },
  install,
};

/** There are `clusters` × `bundles` Secrets. */
async function install(scene, { mended, clusters = 4, bundles = 6 }) {
  const { plane, rename, until } = scene;
  const { operator } = await scene.load(
    mended ? 'examples/fleet/operator.ts' : 'test/incidents/mistakes/orphan-backlog.ts',
  );
  const controller = await scene.deploy(operator, { backoff: { initial: 20, max: 500 } });
  const homes = Array.from({ length: clusters }, (_, index) => `fleet-cluster-${index}`);
  await scene.create(namespace(NAMESPACE));
  await Promise.all(homes.map((home) => scene.create(namespace(home), clusterIn(home))));

  const list = (kind) => scene.list({ apiVersion, kind });
  const listSecrets = async () =>
    (await scene.list({ apiVersion: 'v1', kind: 'Secret' })).filter(({ type }) => type === rename(SECRET_TYPE));
  async function installRepo(count) {
    await scene.kubectl(['apply', '-f', '-'], gitRepoOf(count));
    await until('the cascade to be installed', async () => {
      const users = (await list('BundleDeployment')).filter(({ metadata }) => metadata.finalizers);
      return users.length === clusters * count && (await listSecrets()).length >= users.length;
    });
    return scene.get(gitRepoOf(count));
  }
  const gitRepo = await installRepo(bundles);

  let hold = [];
  return {
    namespace: rename(NAMESPACE),
    clusterNamespaces: rename(homes),
    target: targetOf(gitRepo),
    gitRepo: refOf(gitRepo),
    manifest: rename(gitRepoOf(bundles)),
    ownerKind: rename('BundleDeployment'),
    total: clusters * bundles,
    /** Takes a kind by its original name. */
    list,
    listSecrets,
    controller,
    /** The real backlog lasts half an hour and a small one a second, so by default the collector is kept from it. */
    async trigger({ holdCollector = true } = {}) {
      if (holdCollector) hold = await keepCollectorAway(scene, (await listSecrets())[0]);
      await scene.kubectl(['delete', ...targetOf(gitRepo), '--wait=false']);
      await until('the owners to go', async () => {
        const left = await Promise.all(['GitRepo', 'Bundle', 'BundleDeployment'].map(list));
        return left.flat().length === 0;
      });
    },
    /** Installs the first `count` bundles again, so that `clusters` × `count` Secrets are in use under a stale owner. */
    reinstall: (count = bundles) => installRepo(count),
    releaseCollector: () => plane.delete(...hold),
  };
}

/** Refuses the collector, and nobody else, these Secrets. Stopping it would stop it for the other incidents too. */
async function keepCollectorAway({ plane, rename, until }, sample) {
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: rename('slow.fleet.cattle.io') } };
  const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'], operations: ['DELETE'] };
  const expression = `request.userInfo.username != '${COLLECTOR}' || oldObject.type != '${sample.type}'`;
  const hold = await plane.create(
    {
      ...type,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression, reason: 'Forbidden' }] },
    },
    {
      ...type,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: type.metadata.name, validationActions: ['Deny'] },
    },
  );
  const probe = ['delete', ...targetOf(sample), '--dry-run=server', `--as=${COLLECTOR}`];
  await until('the policy', async () => (await plane.kubectl(probe)).stderr.includes(type.metadata.name));
  return hold;
}

function clusterIn(home) {
  return { apiVersion, kind: 'Cluster', metadata: { namespace: NAMESPACE, name: home }, spec: { namespace: home } };
}

function gitRepoOf(count) {
  const bundles = Array.from({ length: count }, (_, index) => ({
    name: `app-${index}`,
    manifest: `chart: ${index % 3}`,
    values: `replicas: ${index}`,
  }));
  return { apiVersion, kind: 'GitRepo', metadata: { namespace: NAMESPACE, name: 'shop' }, spec: { bundles } };
}
