import { describe, expect, test } from 'vitest';
import { ask, graphOf } from '../../test/support/graph.ts';
import { ago, definitionOf, object, ownedBy, withMetadata } from '../../test/support/world.ts';
import { detachData } from '../impact/detach.ts';
import { toImpact } from '../impact/effects.ts';
import { refOf } from '../model/ref.ts';
import { impactLines } from '../report/impact.ts';
import { assess } from './gate.ts';

const CLEANUP = 'example.org/cleanup';
const going = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const shielded = { labels: { 'unmoor.dev/protect': 'true' } };

/** All but `owners`, `link`, `spec` and `status` is metadata. */
function inNs(type, name, { owners = [], link, spec, status, ...metadata } = {}) {
  const made = object(type, `ns/${name}`, { metadata: { uid: name, ...metadata }, spec, status });
  return owners.reduce((it, owner) => ownedBy(it, owner, link), made);
}

const map = (name, rest) => inNs('ConfigMap', name, rest);
const thing = (name, rest) => inNs('Thing.example.org', name, rest);
const space = (name, rest) => inNs('Namespace', name, { namespace: undefined, ...rest });
const claim = (name, rest) => inNs('PersistentVolumeClaim', name, { spec: { volumeName: 'pv' }, ...rest });
const pod = (name, spec, rest) => inNs('Pod', name, { spec: { nodeName: 'node', ...spec }, ...rest });
const mounting = (claimName) => ({ volumes: [{ name: 'v', persistentVolumeClaim: { claimName } }] });
const stuck = thing('stuck', { ...going, finalizers: [CLEANUP] });

function volume(of, policy, rest) {
  const spec = { claimRef: refOf(of), persistentVolumeReclaimPolicy: policy, capacity: { storage: '10Gi' } };
  return inNs('PersistentVolume', 'pv', { namespace: undefined, spec, ...rest });
}

function kustomization(name, ids, { spec, ...rest } = {}) {
  return inNs('Kustomization.kustomize.toolkit.fluxcd.io', name, {
    finalizers: ['finalizers.fluxcd.io'],
    spec: { prune: true, ...spec },
    status: { inventory: { entries: ids.map((id) => ({ id })) } },
    ...rest,
  });
}

const remove = (object, propagation) => ({ action: 'delete', object, propagation });
const release = (object, finalizer = CLEANUP) => ({ action: 'release', object, finalizer });

function judge(objects, steps, { named, ...options } = {}) {
  const graph = graphOf(objects, options);
  const plan = { waves: [steps], named: named && new Set(named.map(({ metadata }) => metadata.uid)) };
  const { effects, refusals, precautions } = assess(graph, plan, options);
  const impact = toImpact(effects);
  const names = (effect) =>
    impact.flatMap((entry) => (entry.effect === effect ? entry.objects.map(({ name }) => name) : [])).sort();
  return {
    impact,
    names,
    deleted: names('deleted'),
    refused: refusals.map(({ cause, objects }) => `${cause} ${objects.map(({ metadata }) => metadata.name)}`),
    precautions: precautions.flat().map(({ action, object }) => `${action} ${object.metadata.name}`),
  };
}

describe('the garbage collector', () => {
  const [a, b] = [map('a'), map('b')];
  const orphaning = map('orphaning', { owners: [a], finalizers: ['orphan'] });
  const below = map('below', { owners: [orphaning] });
  const waiting = map('waiting', { ...going, finalizers: ['foregroundDeletion'] });

  test.each([
    [
      'takes a dependent of a dependent',
      [map('c', { owners: [a] }), map('d', { owners: [map('c')] })],
      [remove(a)],
      'a c d',
    ],
    ['leaves one with another owner', [map('c', { owners: [a, b] })], [remove(a)], 'a'],
    ['takes it when both go', [map('c', { owners: [a, b] })], [remove(a), remove(b)], 'a b c'],
    ['does not count an owner that is gone', [map('c', { owners: [a, map('gone')] })], [remove(a)], 'a c'],
    ['nor one in a foreground deletion', [waiting, map('c', { owners: [a, waiting] })], [remove(a)], 'a c'],
    ['leaves what is orphaned', [map('c', { owners: [a] })], [remove(a, 'Orphan')], 'a'],
    ["honours a dependent's orphan finalizer", [orphaning, below], [remove(a)], 'a orphaning'],
    ['overrides it in the foreground', [orphaning, below], [remove(a, 'Foreground')], 'a below orphaning'],
    ['as does a policy in the request', [orphaning, below], [remove(orphaning, 'Background')], 'below orphaning'],
    [
      'leaves what is detached',
      [map('c', { owners: [a] })],
      [{ action: 'detach', object: map('c'), ownerUid: 'a' }, remove(a)],
      'a',
    ],
    ['never takes a cluster-scoped object for a namespaced one', [space('x', { owners: [a] })], [remove(a)], 'a'],
    ['follows a kind in lower case', [map('c', { owners: [a], link: { kind: 'configmap' } })], [remove(a)], 'a c'],
    ['but no other spelling', [map('c', { owners: [a], link: { kind: 'Configmap' } })], [remove(a)], 'a'],
    ['nor a version that is not served', [map('c', { owners: [a], link: { apiVersion: 'v0' } })], [remove(a)], 'a'],
    [
      'which keeps a dependent whose other owner goes too',
      [ownedBy(map('c', { owners: [a] }), b, { apiVersion: 'v0' })],
      [remove(a), remove(b)],
      'a b',
    ],
    [
      'does nothing for one that is stuck already',
      [thing('c', { ...going, finalizers: [CLEANUP], owners: [a] })],
      [remove(a)],
      'a',
    ],
  ])('%s', (_, others, steps, expected) => {
    expect(judge([a, b, ...others], steps).deleted).toEqual(expected.split(' '));
  });

  test('what goes with no step of its own is journalled first', () => {
    expect(judge([a, map('c', { owners: [a] })], [remove(a)]).precautions).toEqual(['save c']);
  });

  test.each([
    ['a moment ago', 2, 10, ['dated', 'owner']],
    ['long ago', 2, 3600, ['owner']],
    ['never', 1, 10, ['owner']],
  ])('may still follow a version of a CRD that was changed %s', (_, generation, seconds, expected) => {
    const owner = thing('owner');
    const managedFields = [{ manager: 'helm', time: ago(seconds) }];
    const definition = withMetadata(definitionOf(owner), { generation, managedFields });
    const dated = map('dated', { owners: [owner], link: { apiVersion: 'example.org/v0' } });
    expect(judge([definition, owner, dated], [remove(owner)]).deleted).toEqual(expected);
  });

  test('a chain of 10,000 owners is followed to its end', () => {
    const chain = Array.from({ length: 10_000 }, (_, index) => map(`m${index}`, { owners: [map(`m${index - 1}`)] }));
    expect(judge(chain, [remove(chain[0])]).deleted).toHaveLength(10_000);
  });
});

const hookOf = (events) => ({ annotations: { 'helm.sh/hook': events } });

test.each([
  ['a delete hook', map('hook', hookOf('pre-delete')), false],
  ['a hook of installs too', map('hook', hookOf('pre-install,pre-delete')), true],
  ['a finished Pod', pod('done', {}, { status: { phase: 'Succeeded' } }), false],
  ['a running Pod', pod('busy', {}, { status: { phase: 'Running' } }), true],
])('the impact agrees with restore about %s', (_, target, restorable) => {
  expect(judge([target], [remove(target)]).impact).toMatchObject([{ effect: 'deleted', restorable }]);
});

describe('stored data', () => {
  const data = claim('data');

  test.each([
    ['Delete', ['data', 'pv'], ['data', 'pv']],
    ['Recycle', ['data', 'pv'], ['data']],
    ['Retain', [], ['data']],
  ])('under the reclaim policy %s', (policy, destroyed, deleted) => {
    const { names, impact } = judge([data, volume(data, policy)], [remove(data)]);
    expect([names('data-destroyed'), names('deleted')]).toEqual([destroyed, deleted]);
    expect(impact[0]).toMatchObject({ reason: expect.stringContaining('10Gi'), restorable: policy === 'Retain' });
  });

  test('a volume that cannot be read is not taken for a retained one', () => {
    const { names } = judge([data, volume(data, 'Retain')], [remove(data)], { unreadable: ['PersistentVolume'] });
    expect(names('data-destroyed')).toEqual(['data']);
  });

  test('nor is its claim deleted when it was to be retained, whatever the other flags', () => {
    const options = { unreadable: ['PersistentVolume'], retainVolumes: true, allowDataLoss: true };
    expect(judge([data, volume(data, 'Delete')], [remove(data)], options).refused).toEqual(['would-destroy data']);
  });

  test('each volume has a line with its own size, and a snapshot has a size too', () => {
    const claims = ['a', 'b'].map((name) => claim(name));
    const volumes = ['a', 'b'].map((name) => volume(claim(name), 'Delete', { name: `pv-${name}`, uid: `pv-${name}` }));
    const spec = { deletionPolicy: 'Delete' };
    const content = inNs('VolumeSnapshotContent.snapshot.storage.k8s.io', 'c', {
      namespace: undefined,
      spec,
      status: { restoreSize: 3 * 2 ** 29 },
    });
    const { impact } = judge(
      [...claims, ...volumes, content],
      [...claims, content].map((it) => remove(it)),
    );
    expect(
      impactLines(impact)
        .slice(0, 3)
        .map(({ text }) => text.split(' is erased')[0]),
    ).toEqual([
      'VolumeSnapshotContent c: the data on 1.5Gi',
      'PersistentVolume pv-a and PersistentVolumeClaim ns/a: the data on 10Gi',
      'PersistentVolume pv-b and PersistentVolumeClaim ns/b: the data on 10Gi',
    ]);
  });

  test('a protected volume stops the deletion of its claim, unless it is retained first', () => {
    const world = [data, volume(data, 'Delete', shielded)];
    expect(judge(world, [remove(data)], { named: [data], allowDataLoss: true }).refused).toEqual(['protected pv']);
    expect(judge(world, [remove(data)], { retainVolumes: true })).toMatchObject({
      refused: [],
      precautions: ['patch pv'],
      deleted: ['data'],
    });
  });

  test('a volume is not let go under a protected claim', () => {
    const store = volume(data, 'Retain', { ...going, finalizers: ['kubernetes.io/pv-protection'] });
    const steps = [release(store, 'kubernetes.io/pv-protection')];
    expect(judge([data, store], steps).refused).toEqual([]);
    expect(judge([claim('data', shielded), store], steps).refused).toEqual(['would-destroy data']);
  });

  test.each([
    ['Delete', ['content', 'snap']],
    ['Retain', []],
  ])('a snapshot under the deletion policy %s', (deletionPolicy, destroyed) => {
    const snapshot = inNs('VolumeSnapshot.snapshot.storage.k8s.io', 'snap');
    const spec = { deletionPolicy, volumeSnapshotRef: refOf(snapshot) };
    const content = inNs('VolumeSnapshotContent.snapshot.storage.k8s.io', 'content', { namespace: undefined, spec });
    expect(judge([space('ns'), snapshot, content], [remove(space('ns'))]).names('data-destroyed')).toEqual(destroyed);
  });

  const set = (policy) =>
    inNs('StatefulSet', 'db', {
      spec: {
        replicas: 2,
        volumeClaimTemplates: [{ metadata: { name: 'v' } }],
        persistentVolumeClaimRetentionPolicy: policy,
      },
    });
  const members = [pod('db-0'), pod('db-1'), claim('v-db-0'), claim('v-db-1'), claim('v-db-7'), claim('v-other-1')];

  test.each([
    [{ whenDeleted: 'Delete' }, ['db', 'v-db-0', 'v-db-1']],
    [{ whenDeleted: 'Retain' }, ['db']],
  ])('a StatefulSet that is deleted under %o', (policy, deleted) => {
    expect(judge([set(policy), ...members], [remove(set(policy))]).deleted).toEqual(deleted);
  });

  test.each([
    [{ whenScaled: 'Delete' }, ['would-destroy v-db-1']],
    [{ whenScaled: 'Retain' }, []],
  ])('a StatefulSet that is scaled down under %o', (policy, refused) => {
    const steps = [{ action: 'patch', object: set(policy), patch: { spec: { replicas: 1 } } }];
    expect(judge([set(policy), ...members], steps).refused).toEqual(refused);
    expect(judge([set(policy), ...members], steps, { allowDataLoss: true }).refused).toEqual([]);
  });

  test('an edit of the policy erases a released volume', () => {
    const released = volume(data, 'Retain', { status: { phase: 'Released' } });
    const steps = [{ action: 'patch', object: released, patch: { spec: { persistentVolumeReclaimPolicy: 'Delete' } } }];
    expect(judge([released], steps).refused).toEqual(['would-destroy pv']);
  });
});

describe('a cleanup that is skipped', () => {
  const detached = (world) => detachData(graphOf(world), [release(stuck)]);
  const set = inNs('StatefulSet', 'db', { owners: [stuck] });
  const middle = map('middle', { owners: [stuck] });

  test.each([
    ['a claim', [claim('data', { owners: [stuck] })], 'data'],
    ['a claim further down', [middle, claim('data', { owners: [middle] })], 'data'],
    ['a claim whose StatefulSet would take it back', [set, claim('data', { owners: [set] })], 'db'],
    ['a GitOps object', [kustomization('apps', [], { owners: [stuck] })], 'apps'],
  ])('exposes %s, which is kept by detaching', (_, others, subject) => {
    const world = [stuck, ...others];
    expect(judge(world, [release(stuck)]).refused).toHaveLength(1);
    expect(detached(world).map(({ object }) => object.metadata.name)).toEqual([subject]);
    const { refused, deleted } = judge(world, [...detached(world), release(stuck)]);
    expect([refused, deleted.filter((name) => name !== 'middle')]).toEqual([[], ['stuck']]);
  });

  test('exposes nothing in a namespace that is being deleted', () => {
    expect(judge([space('ns', going), stuck, claim('data', { owners: [stuck] })], [release(stuck)]).refused).toEqual(
      [],
    );
  });

  test('is refused while claims cannot be listed', () => {
    const world = [stuck, claim('data', { owners: [stuck] })];
    expect(judge(world, [release(stuck)], { unreadable: ['PersistentVolumeClaim'] }).refused).toEqual([
      'would-destroy stuck',
    ]);
  });

  test('is refused for a protected dependent, whatever the flags', () => {
    const world = [stuck, map('kept', { owners: [stuck], ...shielded })];
    expect(judge(world, [release(stuck)], { allowDataLoss: true }).refused).toEqual(['would-destroy kept']);
  });

  test('spares a protected object that is created again', () => {
    const kept = thing('kept', { ...going, ...shielded, finalizers: [CLEANUP] });
    expect(judge([kept], [release(kept), { action: 'recreate', object: kept }]).refused).toEqual([]);
  });
});

describe('a prune', () => {
  const data = claim('data', { namespace: 'prod' });
  const ID = 'prod_data__PersistentVolumeClaim';
  const home = space('ns');

  test.each([
    ['outside the namespace', kustomization('k', [ID]), ['would-destroy data']],
    [
      'of another cluster',
      kustomization('k', [ID], { spec: { kubeConfig: { secretRef: { name: 'x' } } } }),
      ['would-destroy k'],
    ],
    ['inside the namespace', kustomization('k', ['ns_near__ConfigMap']), []],
    ['of what is gone', kustomization('k', ['prod_gone__ConfigMap']), []],
    ['that is off', kustomization('k', [ID], { spec: { prune: false } }), []],
    ['that is suspended', kustomization('k', [ID], { spec: { suspend: true } }), []],
  ])('%s, by an object that only came along', (_, pruner, refused) => {
    expect(judge([home, pruner, data, map('near')], [remove(home)], { named: [home] }).refused).toEqual(refused);
  });

  test('by a named object goes ahead, and is shown down to the volumes', () => {
    const [outer, inner] = [
      kustomization('outer', ['ns_inner_kustomize.toolkit.fluxcd.io_Kustomization']),
      kustomization('inner', [ID]),
    ];
    const { refused, names } = judge([outer, inner, data, volume(data, 'Delete')], [remove(outer)], { named: [outer] });
    expect([refused, names('data-destroyed'), names('cleanup-runs')]).toEqual([[], ['data', 'pv'], ['inner', 'outer']]);
  });

  test('leaves an object that has opted out, and stops at a protected one', () => {
    const pruner = kustomization('k', [ID, 'prod_kept__ConfigMap']);
    const optedOut = claim('data', {
      namespace: 'prod',
      annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' },
    });
    const world = [pruner, optedOut, map('kept', { namespace: 'prod', ...shielded })];
    expect(judge(world, [remove(pruner)], { named: [pruner] })).toMatchObject({
      deleted: ['k', 'kept'],
      refused: ['would-destroy kept'],
    });
  });

  const controller = inNs('Deployment', 'kustomize-controller', { spec: { replicas: 0 } });

  test('that cannot be listed keeps its own controller from being started, and no other', () => {
    const other = inNs('Deployment', 'web', { spec: { replicas: 0 } });
    const refusedFor = (object) =>
      judge([kustomization('k', [ID], going), object], [{ action: 'scale', object, replicas: 1 }], {
        unreadable: ['Kustomization'],
      }).refused;
    expect([controller, other].map(refusedFor)).toEqual([['would-destroy kustomize-controller'], []]);
  });

  test('that cannot be listed keeps a webhook in place while a namespace is terminating', () => {
    const hook = object('ValidatingWebhookConfiguration', 'hook');
    const refusedIn = (home) =>
      judge([home, kustomization('k', [ID]), hook], [remove(hook)], { unreadable: ['Kustomization'] }).refused;
    expect([space('ns', going), space('ns')].map(refusedIn)).toEqual([['would-destroy hook'], []]);
  });

  test.each([
    ['scaled up', [controller], { action: 'scale', object: controller, replicas: 1 }],
    ['installed again', [], { action: 'create', object: { ...controller, spec: {} } }],
  ])('that waits for a controller is not started when that is %s', (_, others, step) => {
    const world = [kustomization('k', [ID], going), data, ...others];
    expect(judge(world, [step]).refused).toEqual(['would-destroy data']);
    expect(judge(world, [step], { allowDataLoss: true })).toMatchObject({
      refused: [],
      precautions: ['save k', 'save data'],
    });
  });

  test('does not happen when its finalizer is released', () => {
    const pruner = kustomization('k', [ID], going);
    expect(judge([pruner, data], [release(pruner, 'finalizers.fluxcd.io')])).toMatchObject({
      deleted: ['k'],
      refused: [],
    });
  });
});

describe('a prune that the catalogue declares', () => {
  const fleet = (kind, finalizer, rest) =>
    inNs(`${kind}.fleet.cattle.io`, 'x', { finalizers: [`fleet.cattle.io/${finalizer}-finalizer`], ...rest });

  // A known fault: redaction hides the field that `prunes.namespace.path` names, so the impact lacks the namespace.
  test('may take a namespace of this cluster, although it deploys to another', () => {
    const repo = fleet('GitRepo', 'gitrepo', { spec: { deleteNamespace: true, targetNamespace: 'prod' } });
    const world = [repo, space('prod'), map('in', { namespace: 'prod' })];
    expect(judge(world, [remove(repo)], { named: [repo] }).deleted).toEqual(['in', 'prod', 'x']);
  });

  test('may happen although the finalizer is released', () => {
    const labels = { 'fleet.cattle.io/cluster-namespace': 'fleet-local' };
    const status = { resources: [refOf(map('deployed'))] };
    const deployment = fleet('BundleDeployment', 'bundle-deployment', { ...going, labels, status });
    const step = release(deployment, deployment.metadata.finalizers[0]);
    expect(judge([deployment, map('deployed')], [step]).deleted).toEqual(['deployed', 'x']);
  });
});

describe('a deletion that was waiting', () => {
  const data = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'] });
  const [one, two] = [pod('one', mounting('data')), pod('two', mounting('data'))];

  test('goes ahead with the last Pod that mounts its claim', () => {
    const world = [data, volume(data, 'Delete'), one, two];
    expect(judge(world, [remove(one)]).deleted).toEqual(['one']);
    expect(judge(world, [remove(one), remove(two)]).names('data-destroyed')).toEqual(['data', 'pv']);
  });

  describe('behind a webhook', () => {
    const rules = [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }];
    const hook = object('ValidatingWebhookConfiguration', 'hook', { webhooks: [{ name: 'a.b.c', rules }] });
    const kept = map('kept', { ...going, ...shielded, finalizers: [CLEANUP] });
    const failure = { status: 500, message: 'Internal error occurred: failed calling webhook "a.b.c": no service' };
    const refusedFor = async (world, step, absent) => {
      const reply = ({ op }) => op === 'probe' && { allowed: false, failure };
      const { result } = await ask(world, (graph) => assess(graph, { waves: [[step]] }, {}), { reply, absent });
      return result.refusals.length;
    };

    test('goes ahead with its removal, unless it is stranded', async () => {
      expect(await refusedFor([hook, kept], remove(hook))).toBe(1);
      expect(await refusedFor([hook, kept], remove(hook), ['ns'])).toBe(0);
    });

    test('does not go ahead with the removal of an APIService', async () => {
      const status = { conditions: [{ type: 'Available', status: 'False' }] };
      const api = object('APIService', 'v1.a.io', { status });
      expect(await refusedFor([hook, api, space('ns', going), map('kept', shielded)], remove(api))).toBe(0);
      expect(await refusedFor([api, space('ns', { ...going, ...shielded })], remove(api))).toBe(1);
    });
  });

  test('takes the content of a namespace once its last Pod is released', () => {
    const last = pod('last', {}, { ...going, finalizers: [CLEANUP] });
    const world = [space('ns', going), last, map('kept', shielded)];
    expect(judge(world, [release(last)])).toMatchObject({
      deleted: ['kept', 'last', 'ns'],
      refused: ['would-destroy kept'],
    });
  });

  test.each([
    ['is cluster-scoped', { namespace: undefined }, {}],
    ['names a version that is not served', {}, { apiVersion: 'v0' }],
  ])('takes an owner in the foreground whose blocking dependent %s, once that is out of the way', (_, place, link) => {
    const owner = map('owner', { ...going, finalizers: ['foregroundDeletion'] });
    const type = 'namespace' in place ? 'ClusterRole' : 'Secret';
    const odd = inNs(type, 'odd', { ...place, owners: [owner], link: { ...link, blockOwnerDeletion: true } });
    expect(judge([owner, odd], [{ action: 'unblock', object: odd, ownerUid: 'owner' }]).deleted).toEqual(['owner']);
    expect(judge([owner, odd], [remove(odd)]).deleted).toEqual(['odd', 'owner']);
  });

  test('takes an owner in the foreground with its last blocking dependent', () => {
    const owner = map('owner', { ...going, finalizers: ['foregroundDeletion'] });
    const child = thing('child', {
      ...going,
      finalizers: [CLEANUP],
      owners: [owner],
      link: { blockOwnerDeletion: true },
    });
    expect(judge([owner, child], [release(child)]).deleted).toEqual(['child', 'owner']);
  });
});

describe('what is left broken', () => {
  const template = {
    metadata: { labels: { app: 'web' } },
    spec: { volumes: [{ configMap: { name: 'settings' } }, { configMap: { name: 'extras', optional: true } }] },
  };
  const web = inNs('Deployment', 'web', { spec: { template } });
  const service = inNs('Service', 'front', { spec: { selector: { app: 'web' } } });
  const node = inNs('Node', 'node', { namespace: undefined });
  const world = [web, pod('web-1', template.spec, { owners: [web] }), map('settings'), map('extras'), service, node];

  test.each([
    ['a ConfigMap that is mounted', [map('settings')], ['web']],
    ['an optional one', [map('extras')], []],
    ['a ConfigMap with its user', [map('settings'), web], []],
    ['a Service', [service], ['web']],
    ['a Node', [node], ['web']],
  ])('%s', (_, targets, broken) => {
    expect(
      judge(
        world,
        targets.map((target) => remove(target)),
      ).names('left-broken'),
    ).toEqual(broken);
  });
});

test("only a token Secret in the account's own namespace goes with it", () => {
  const account = inNs('ServiceAccount', 'app');
  const annotations = { 'kubernetes.io/service-account.name': 'app', 'kubernetes.io/service-account.uid': 'app' };
  const secrets = [['token'], ['opaque'], ['copy', 'far']].map(([name, namespace = 'ns']) =>
    inNs('Secret', name, { namespace, annotations }),
  );
  const read = {
    op: 'list',
    kind: 'Secret',
    namespace: 'ns',
    whole: false,
    fieldSelector: 'type=kubernetes.io/service-account-token',
  };
  expect(
    judge([account, ...secrets], [remove(account)], {
      reads: [read],
      reply: (asked) => asked === read && { names: ['token'] },
    }).deleted,
  ).toEqual(['app', 'token']);
});
