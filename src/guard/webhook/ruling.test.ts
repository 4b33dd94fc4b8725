import { describe, expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import {
  addedBy,
  ago,
  BACKEND,
  definitionOf,
  FINALIZER,
  GROUP,
  namespace,
  object,
  ofRelease,
  operator,
  ownedBy,
  rights,
  TREES,
  webhook,
  withMetadata,
  workload,
} from '../../../test/support/world.ts';
import { Graph } from '../../graph/graph.ts';
import { ReferenceIndex } from './reference-index.ts';
import { isSure, objectionsAgainst } from './ruling.ts';
import { Turns } from './turns.ts';

function guardOf(objects) {
  const { snapshot, catalogue } = graphOf(objects);
  const references = new ReferenceIndex(snapshot, catalogue);
  references.rebuild();
  return (target, propagation?) =>
    objectionsAgainst(new Graph(snapshot, catalogue), references, { object: target, user: 'someone', propagation });
}

/** What a guard that denies does about the first of the objects. */
async function answerTo([target, ...others], propagation?) {
  const objections = await new Turns().run(guardOf([...others, target])(target, propagation));
  return objections.some(isSure) ? 'refused' : objections.length > 0 ? 'warned' : 'passes';
}

const finalized = (type, address, finalizer, spec = {}, metadata = {}) =>
  object(type, address, { metadata: { finalizers: [finalizer], ...metadata }, spec });
const tree = (spec?, address = 'shop/oak') => finalized('Tree', address, FINALIZER, spec);
const guarded = (given) => withMetadata(given, { labels: { 'unmoor.dev/protect': 'true' } });
const released = (given) => withMetadata(given, ofRelease('ops'));

describe('a reference', () => {
  const login = object('Secret', 'shop/login');
  const app = workload('Deployment', 'shop/app');
  const repository = finalized('GitRepository.source.toolkit.fluxcd.io', 'shop/git', 'finalizers.fluxcd.io', {
    secretRef: { name: 'login' },
  });
  const scaler = finalized('ScaledObject.keda.sh', 'shop/app', 'finalizer.keda.sh', {
    scaleTargetRef: { kind: 'Deployment', name: 'app' },
  });
  const store = object('SecretStore.external-secrets.io', 'shop/vault');
  const external = finalized(
    'ExternalSecret.external-secrets.io',
    'shop/db',
    'externalsecrets.external-secrets.io/externalsecret-cleanup',
    { secretStoreRef: { kind: 'SecretStore', name: 'vault' } },
  );
  const kafka = object('Kafka.kafka.strimzi.io', 'shop/bus');
  const labels = { 'strimzi.io/cluster': 'bus', 'cluster.x-k8s.io/cluster-name': 'prod' };
  const topic = finalized('KafkaTopic.kafka.strimzi.io', 'shop/t', 'strimzi.io/topic-operator', {}, { labels });
  const network = object('AWSCluster.infrastructure.cluster.x-k8s.io', 'shop/prod');
  const cluster = object('Cluster.cluster.x-k8s.io', 'shop/prod', {
    spec: { infrastructureRef: { apiVersion: network.apiVersion, kind: network.kind, name: 'prod' } },
  });
  const machine = finalized('AWSMachine.infrastructure.cluster.x-k8s.io', 'shop/m', FINALIZER, {}, { labels });

  test.each([
    ['a Secret that a GitRepository names', [login, repository], 'warned'],
    ['the Deployment of a ScaledObject', [app, scaler], 'warned'],
    ['a Job that an object names', [workload('Job', 'shop/once'), tree({ jobRef: { name: 'once' } })], 'warned'],
    ['a namespace with an ExternalSecret and its store', [namespace('shop'), external, store], 'warned'],
    ['a namespace whose objects are served from outside', [namespace('shop'), tree(), ...operator()], 'passes'],
    ['what the catalogue says is needed', [kafka, topic], 'refused'],
    [
      'one of that kind, in another field',
      [kafka, { ...withMetadata(topic, { labels: {} }), spec: { kafkaRef: { name: 'bus' } } }],
      'warned',
    ],
    ['the namespace of both', [namespace('shop'), kafka, topic], 'refused'],
    ['a part of what is needed', [ownedBy(network, cluster), cluster, machine], 'refused'],
    ['what that only refers to', [network, cluster, machine], 'warned'],
  ])('%s', async (_, objects, expected) => expect(await answerTo(objects)).toBe(expected));
});

describe('an operator that has objects', () => {
  const installed = [tree(), ...operator('ops/keeper', { rule: { ...TREES, resources: ['*'], verbs: ['*'] } })];
  const deployment = installed.find(({ kind }) => kind === 'Deployment');
  const LEASES = { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'update'] };
  const local = (address, rule) => [
    object('Role', address, { rules: [rule] }),
    object('RoleBinding', address, {
      roleRef: { kind: 'Role', name: address.split('/')[1] },
      subjects: [{ kind: 'ServiceAccount', namespace: 'ops', name: 'keeper' }],
    }),
  ];
  const election = local('ops/election', LEASES);
  const reviews = { apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] };
  const gathering = rights('all', 'ops/keeper', LEASES, {
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { part: 'yes' } }] },
  });
  const part = (rule) => object('ClusterRole', 'part', { metadata: { labels: { part: 'yes' } }, rules: [rule] });
  const shrub = object('Shrub', 'shop/box');
  const parent = object('Install.other.example', 'ops/keeper');

  test.each([
    ['its Deployment', [deployment], 'refused'],
    ['its namespace', [namespace('ops')], 'refused'],
    ['the Role for its Lease', election, 'refused'],
    ['the binding of that Role', election.toReversed(), 'refused'],
    ['such a Role in kube-system', local('kube-system/election', LEASES), 'refused'],
    ['that Role, once another gives as much', [...election, ...local('ops/renamed', LEASES)], 'passes'],
    ['that Role, if another gives less', [...election, ...local('ops/less', { ...LEASES, verbs: ['get'] })], 'refused'],
    ['the role that guards its metrics', rights('metrics', 'ops/keeper', reviews), 'passes'],
    ["a tenant's namespace in which it has rights", [namespace('tenant'), ...local('tenant/a', LEASES)], 'passes'],
    ['a role that its own gathers', [part(LEASES), ...gathering], 'refused'],
    ["a plug-in's role that its own gathers", [part({ ...LEASES, resources: ['plugs'] }), ...gathering], 'passes'],
    ['the CRD of those objects', [definitionOf(tree())], 'refused'],
    ['another CRD of its own that is in use', [definitionOf(shrub), shrub], 'refused'],
    ['an empty one', [definitionOf(shrub)], 'warned'],
    ['an empty one of its Helm release', [released(definitionOf(shrub)), released(deployment)], 'refused'],
    ["another's CRD", [definitionOf(parent), parent], 'passes'],
    ['a Deployment that its owner makes again', [ownedBy(deployment, parent), parent], 'warned'],
    ['that owner', [parent, ownedBy(deployment, parent)], 'refused'],
  ])('%s', async (_, [target, ...others], expected) =>
    expect(await answerTo([target, ...installed, ...others])).toBe(expected),
  );

  test('among many objects the first few settle it, and it says that there may be more', async () => {
    const crowd = Array.from({ length: 250 }, (_, index) => tree({}, `shop/t${index}`));
    const [{ objects, summarise }] = await new Turns().run(guardOf([...installed, ...crowd])(deployment));
    expect([objects.length, summarise('200 Trees')]).toEqual([200, expect.stringContaining('on at least 200 Trees')]);
  });

  test('its Deployment may go without its Pods', async () => {
    expect(await answerTo([deployment, ...installed], 'Orphan')).toBe('warned');
  });

  describe('under a second name', () => {
    const install = (name, age, args, account = name) => {
      const metadata = { creationTimestamp: ago(age) };
      const made = workload('Deployment', `ops/${name}`, { account, image: 'acme/arborist', metadata });
      made.spec.template.spec.containers[0].args = ['run', ...args];
      return [made, object('ServiceAccount', `ops/${account}`), ...rights(account, `ops/${account}`, TREES)];
    };
    const served = withMetadata(tree(), addedBy('orchard'));
    const old = install('orchard', 900, []);

    test.each([
      ['an upgrade of its release', old.map(released), install('v2', 1, ['--id=v2']).map(released), 'passes'],
      ['a copy with its settings', old, install('v2', 1, []), 'passes'],
      ['a shard', old.map(released), install('v2', 1, ['--shard=b'], 'orchard').map(released), 'warned'],
      ['an install with other settings', old, install('v2', 1, ['--watch=b']), 'warned'],
    ])('%s', async (_, first, second, expected) => {
      for (const part of first) expect(await answerTo([part, served, ...second, ...first]), part.kind).toBe(expected);
    });
  });

  test('with no objects left, all of it may go', async () => {
    const rest = [...installed.slice(1), ...election, definitionOf(tree())];
    for (const target of rest) expect(await answerTo([target, ...rest])).toBe('passes');
  });

  test('a guess at the controller is a warning, until every candidate would go', async () => {
    const twins = ['ops/a', 'ops/b'].map((address) => workload('Deployment', address, { account: 'runner' }));
    const world = [tree(), ...twins, object('ServiceAccount', 'ops/runner'), ...rights('r', 'ops/runner', TREES)];
    expect(await answerTo([twins[0], ...world])).toBe('warned');
    expect(await answerTo([namespace('ops'), ...world])).toBe('refused');
  });
});

describe('the Helm release of an operator that has objects', () => {
  const running = (address, container, account = 'default') => {
    const made = workload('Deployment', address, { account });
    Object.assign(made.spec.template.spec.containers[0], container);
    return made;
  };
  const serviceOf = (name) => object('Service', `ops/${name}`, { spec: { selector: { id: name } } });
  const setting = (name, kind = 'ConfigMap') => object(kind, `ops/${name}`);
  const keeper = {
    args: ['--verbose', '--settings=$(NAMESPACE)/by-flag', '--store', 'http://store.ops.svc:8081'],
    env: [
      { name: 'LOGGING', value: 'by-variable' },
      { name: 'NAME', value: 'keeper' },
    ],
    envFrom: [{ configMapRef: { name: 'extra', optional: true } }],
  };
  const secrets = { apiGroups: [''], resources: ['secrets'], verbs: ['get'] };
  const release = [
    ...operator('ops/keeper', { without: ['Deployment'] }),
    ...rights('one', 'ops/keeper', { ...secrets, resourceNames: ['by-role'] }),
    ...rights('any', 'ops/keeper', secrets),
    running('ops/keeper', keeper, 'keeper'),
    running('ops/store', { command: ['/store', '--cache', 'cache:6379', '-c', 'of-store'] }, 'store'),
    running('ops/cache', {}),
    running('ops/console', { args: ['keeper', 'of-console'] }),
    ...['keeper', 'store', 'cache', 'console'].map(serviceOf),
  ].map(released);
  const part = (kind, name) => release.find((it) => it.kind === kind && it.metadata.name === name);

  test.each([
    ['a ConfigMap in its arguments', released(setting('by-flag')), 'refused'],
    ['a ConfigMap in its environment', released(setting('by-variable')), 'refused'],
    ['a Secret in its role', released(setting('by-role', 'Secret')), 'refused'],
    ['a ConfigMap of that name', released(setting('by-role')), 'passes'],
    ['a Secret that it merely may read', released(setting('other', 'Secret')), 'passes'],
    ['a ConfigMap that is named like a flag', released(setting('verbose')), 'passes'],
    ['an optional one', released(setting('extra')), 'passes'],
    ['one in its arguments that came from elsewhere', setting('by-flag'), 'warned'],
    ['one in its role that came from elsewhere', setting('by-role', 'Secret'), 'warned'],
    ['one of that name in another namespace', object('ConfigMap', 'shop/by-flag'), 'passes'],
    ['a Service that it calls', part('Service', 'store'), 'refused'],
    ['the workload behind that', part('Deployment', 'store'), 'refused'],
    ["that workload's account", released(object('ServiceAccount', 'ops/store')), 'refused'],
    ["that workload's settings", released(setting('of-store')), 'refused'],
    ['what that workload calls', part('Deployment', 'cache'), 'refused'],
    ['a Service before itself', part('Service', 'keeper'), 'passes'],
    ['a workload that only calls it', part('Deployment', 'console'), 'passes'],
    ['the settings of that one', released(setting('of-console')), 'passes'],
  ])('%s', async (_, target, expected) => {
    expect(await answerTo([target, tree(), ...release])).toBe(expected);
    expect(await answerTo([target, ...release])).toBe('passes');
  });
});

describe('a backend', () => {
  const [service] = BACKEND;
  const conversion = { strategy: 'Webhook', webhook: { clientConfig: { service: service.metadata } } };
  const plain = object('Tree', 'shop/plain');
  const converted = definitionOf(plain, { conversion });
  const kept = (given) =>
    withMetadata(given, { annotations: { ...ofRelease('ops').annotations, 'helm.sh/resource-policy': 'keep' } });
  test.each([
    ['of a webhook that fails closed', [service, webhook(`check.${GROUP}`)], 'refused'],
    ['its account', [object('ServiceAccount', 'hooks/default'), webhook(`check.${GROUP}`)], 'refused'],
    ['of a webhook in the same release', [released(service), released(webhook(`check.${GROUP}`))], 'warned'],
    ['of one that Helm will keep', [released(service), kept(webhook(`check.${GROUP}`))], 'refused'],
    ['that converts objects', [released(service), released(converted), plain], 'refused'],
    ['that has none to convert', [service, converted], 'warned'],
  ])('%s', async (_, [target, ...others], expected) =>
    expect(await answerTo([target, ...BACKEND, ...others])).toBe(expected),
  );
});

describe('protection', () => {
  const [top, other] = [object('ConfigMap', 'shop/top'), object('ConfigMap', 'shop/other')];
  const middle = ownedBy(object('ConfigMap', 'shop/middle'), top);
  const precious = guarded(ownedBy(object('Tree', 'shop/precious'), middle));

  test.each([
    ['the object', precious],
    ['its namespace', namespace('shop')],
    ['its CRD', definitionOf(precious)],
    ["its owner's owner", top],
  ])('is found in the first step: %s', (_, target) => {
    const { done, value } = guardOf([top, middle, precious])(target).next();
    expect([done, value]).toMatchObject([true, [{ cause: 'protected', objects: [{ kind: 'Tree' }] }]]);
  });

  test('is no objection where the object would stay', async () => {
    expect(await answerTo([top, middle, precious], 'Orphan')).toBe('passes');
    expect(await answerTo([top, other, ownedBy(middle, other), precious])).toBe('passes');
  });

  test.each([
    ['is gone', {}, 'passes'],
    ['is of a kind that is not served', { kind: 'Configmap' }, 'refused'],
    ['is of a version that is not served', { apiVersion: 'v0' }, 'refused'],
  ])('is lifted only where the collector would take the object: its owner %s', async (_, link, expected) => {
    expect(await answerTo([guarded(ownedBy(other, top, link))])).toBe(expected);
  });

  test('is answered before any of six large rulings that were under way', async () => {
    const crowd = Array.from({ length: 400 }, (_, index) => tree({}, `big/t${index}`));
    const rule = guardOf([...crowd, ...operator(), top, middle, precious]);
    let clock = 0;
    const turns = new Turns(() => clock++ / 100);
    const answered = [];
    const ask = async (name) => answered.push([name, (await turns.run(rule(namespace(name)))).length]);
    const large = Array.from({ length: 6 }, () => ask('big'));
    while (clock < 3000) await new Promise(setImmediate);
    await Promise.all([ask('shop'), ...large]);
    expect(answered).toEqual([['shop', 1], ...Array(6).fill(['big', 0])]);
  });
});

test.each(['system:serviceaccounts', 'system:serviceaccounts:ops'])(
  'an operator whose rights are those of %s',
  async (name) => {
    const [deployment, ...rest] = operator('ops/keeper', {
      without: ['ClusterRole', 'ClusterRoleBinding', 'ServiceAccount'],
    });
    const served = object('Tree', 'shop/oak', { metadata: { finalizers: [FINALIZER], ...addedBy('keeper') } });
    const world = [deployment, ...rest, served, ...rights('keeper', { kind: 'Group', name }, TREES)];
    expect(await answerTo(world)).not.toBe('passes');
  },
);
