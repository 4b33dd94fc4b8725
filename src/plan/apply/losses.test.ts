// What the gate makes of the steps of an apply.
import { describe, expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { object, rights, workload } from '../../../test/support/world.ts';
import { Graph } from '../../graph/graph.ts';
import { refOf } from '../../model/ref.ts';
import { Snapshot } from '../../snapshot/snapshot.ts';
import { assess } from '../gate.ts';
import { deletionFor } from './replacement.ts';

const GOING = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const PROTECTED = { labels: { 'unmoor.dev/protect': 'true' } };

const withSpec = (before, spec) => ({ ...before, spec: { ...before.spec, ...spec } });
const ownedBy = (before, ...owners) => ({
  ...before,
  metadata: { ...before.metadata, ownerReferences: owners.map(refOf) },
});
const create = (manifest) => [
  { action: 'apply', object: { ...manifest, metadata: { ...manifest.metadata, uid: undefined } } },
];
const configure = (before, result) => [{ action: 'configure', object: before, result }];
const replace = (before, result = before) => {
  const step = { action: 'replace', object: before, result };
  return [deletionFor(step), step];
};

function refused(world, steps, options = {}) {
  const { refusals } = assess(graphOf(world, options), { waves: [steps] }, options);
  return refusals.flatMap(({ objects }) => objects.map(({ metadata }) => metadata.name));
}

const set = object('StatefulSet', 'ns/db', {
  spec: {
    replicas: 3,
    volumeClaimTemplates: [{ metadata: { name: 'v' } }],
    persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
  },
});
const retaining = withSpec(set, { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Retain' } });
const claim = object('PersistentVolumeClaim', 'ns/data');
const volume = (policy, claimRef = refOf(claim), phase = 'Bound') =>
  object('PersistentVolume', 'pv', { spec: { persistentVolumeReclaimPolicy: policy, claimRef }, status: { phase } });
const stale = { ...refOf(claim), uid: 'old' };

describe('a StatefulSet', () => {
  const claims = [0, 1, 2, 7].map((ordinal) => object('PersistentVolumeClaim', `ns/v-db-${ordinal}`));
  const world = [set, object('Pod', 'ns/db-0'), object('Pod', 'ns/db-1'), ...claims];

  test.each([
    [
      'with fewer replicas, though one Pod is missing',
      configure(set, withSpec(set, { replicas: 1 })),
      ['v-db-1', 'v-db-2'],
    ],
    ['with a later first ordinal', configure(set, withSpec(set, { ordinals: { start: 1 } })), ['v-db-0']],
    ['replaced by a smaller one', replace(set, withSpec(set, { replicas: 2 })), ['v-db-2']],
    ['replaced by one of its size', replace(set), []],
    ['created smaller than the Pods that it adopts', create(withSpec(set, { replicas: undefined })), ['v-db-1']],
    ['that shrinks and retains', configure(set, withSpec(retaining, { replicas: 1 })), []],
    [
      'that stops retaining while it shrinks',
      configure(withSpec(retaining, { replicas: 1 }), withSpec(set, { replicas: 1 })),
      ['v-db-1'],
    ],
  ])('%s', (_, steps, lost) => {
    expect(refused(world, steps)).toEqual(lost);
    expect(refused(world, steps, { allowDataLoss: true })).toEqual([]);
  });

  test('is not shrunk while its claims cannot be listed', () => {
    const unreadable = ['PersistentVolumeClaim', 'Pod'];
    expect(refused(world, configure(set, withSpec(set, { replicas: 2 })), { unreadable })).toEqual(['db']);
    expect(refused(world, configure(set, withSpec(set, { replicas: 4 })), { unreadable })).toEqual([]);
  });

  test('does not shed a protected Pod, whatever the flags', () => {
    const pod = object('Pod', 'ns/db-2', { metadata: PROTECTED });
    const steps = configure(retaining, withSpec(retaining, { replicas: 2 }));
    expect(refused([retaining, pod], steps, { allowDataLoss: true })).toEqual(['db-2']);
  });
});

describe('a volume', () => {
  const leaving = object('PersistentVolumeClaim', 'ns/data', { metadata: GOING });
  const released = volume('Retain', stale, 'Released');

  test.each([
    ['released, and set to Delete', claim, released, volume('Delete', stale), ['pv']],
    ['released, set to Delete and given to a new claim', claim, released, volume('Delete'), []],
    ['released, set to Delete and offered to any claim', claim, released, volume('Delete', null), []],
    ['bound, and set to Delete', claim, volume('Retain'), volume('Delete'), []],
    ['set to Delete while its claim is going', leaving, volume('Retain'), volume('Delete'), ['pv']],
    ["pointed at its claim's old UID", claim, volume('Delete'), volume('Delete', stale), ['pv']],
    ["created with its claim's old UID", claim, undefined, volume('Delete', stale), ['pv']],
    ["created with its claim's old UID, and retained", claim, undefined, volume('Retain', stale), []],
    ['created for a claim by name', claim, undefined, volume('Delete', { ...stale, uid: undefined }), []],
  ])('%s', (_, itsClaim, before, after, lost) => {
    expect(refused([itsClaim, before ?? []].flat(), before ? configure(before, after) : create(after))).toEqual(lost);
  });
});

describe('a change of owners', () => {
  const [alive, dead] = [object('ConfigMap', 'ns/alive'), object('ConfigMap', 'ns/dead')];
  const going = object('ConfigMap', 'ns/going', { metadata: { ...GOING, finalizers: ['a.io/b'] } });
  const hidden = object('Secret', 'ns/hidden');

  test.each([
    ['to one that lives', [], [alive], []],
    ['to one that is gone', [], [dead], ['data']],
    ['to one that is going', [], [going], ['data']],
    ['to one that cannot be read', [], [hidden], ['data']],
    ['to one that is going and one that lives', [alive], [alive, going], []],
    ['that leaves only one that is going', [alive, going], [going], ['data']],
    ['that only drops a dead one', [dead, hidden], [hidden], []],
  ])('%s', (_, before, after, lost) => {
    const live = ownedBy(claim, ...before);
    const steps = configure(live, ownedBy(claim, ...after));
    expect(refused([alive, going, hidden, live], steps, { unreadable: ['Secret'] })).toEqual(lost);
  });

  test('is refused for the data below the object', () => {
    const steps = configure(alive, ownedBy(alive, going));
    expect(refused([alive, going], steps)).toEqual([]);
    expect(refused([alive, going, ownedBy(claim, alive)], steps)).toEqual(['data']);
  });
});

test('a CRD is not installed over a claim that names an owner of its kind, unless the set frees the claim', () => {
  const definition = object('CustomResourceDefinition', 'things.a.io', {
    spec: { group: 'a.io', names: { kind: 'Thing', plural: 'things' }, versions: [{ name: 'v1', served: true }] },
  });
  const [thing, alive] = [object('Thing', 'ns/thing', { apiVersion: 'a.io/v1' }), object('ConfigMap', 'ns/alive')];
  const restored = ownedBy(claim, thing);
  expect(refused([restored], create(definition))).toEqual(['data']);
  expect(refused([restored], [...configure(restored, claim), ...create(definition)])).toEqual([]);
  expect(refused([alive, ownedBy(claim, thing, alive)], create(definition))).toEqual([]);

  const shielded = ownedBy(object('Secret', 'ns/s', { metadata: PROTECTED }), thing);
  expect(refused([shielded], create(definition), { allowDataLoss: true })).toEqual(['s']);
  expect(refused([ownedBy(alive, thing), ownedBy(claim, alive)], create(definition))).toEqual(['data']);
  expect(refused([ownedBy(alive, thing)], create(definition))).toEqual([]);
});

test.each([1, 20])('%i new namespaces do not let a protected, stranded object go', (count) => {
  const stranded = object('Secret', 'n0/s', { metadata: { ...GOING, ...PROTECTED, finalizers: ['a.io/b'] } });
  const steps = Array.from({ length: count }, (_, index) => object('Namespace', `n${index}`)).flatMap(create);
  expect(refused([stranded], steps, { absent: ['n0'] })).toEqual(['s']);
});

test.each([
  ['a finished Job gets one', 'Complete', undefined, 60, ['data']],
  ['it is shortened', 'Failed', 600, 60, ['data']],
  ['it is lengthened', 'Complete', 60, 600, []],
  ['a Job that has not finished gets one', 'Suspended', undefined, 60, ['data']],
])('a time to live: %s', (_, type, before, after, lost) => {
  const status = { conditions: [{ type, status: 'True' }] };
  const job = (ttlSecondsAfterFinished) => object('Job', 'ns/j', { spec: { ttlSecondsAfterFinished }, status });
  for (const steps of [configure, replace])
    expect(refused([job(before), ownedBy(claim, job())], steps(job(before), job(after)))).toEqual(lost);
});

test('a time to live for a running Job that owns only its Pods takes nothing to speak of', () => {
  const job = (ttlSecondsAfterFinished) => object('Job', 'ns/j', { spec: { ttlSecondsAfterFinished } });
  const graph = graphOf([job(), ownedBy(object('Pod', 'ns/p'), job())]);
  expect(assess(graph, { waves: [configure(job(), job(60))] }, {}).effects).toEqual([]);
});

describe('a replacement', () => {
  const service = (selector) => object('Service', 'ns/web', { spec: { selector } });
  const endpoints = object('Endpoints', 'ns/web', { apiVersion: 'v1' });

  test.each([
    ['keeps a protected dependent', set, [ownedBy(object('Secret', 'ns/s', { metadata: PROTECTED }), set)], []],
    ['keeps the claims that it owns', set, [ownedBy(claim, set)], []],
    ['gets the Endpoints of a selector anew', service({ app: 'web' }), [endpoints], []],
    ['would lose Endpoints that were written by hand', service(), [endpoints], ['web']],
  ])('%s', (_, old, others, lost) => {
    expect(refused([old, ...others], replace(old))).toEqual(lost);
  });

  test.each([
    [service({ app: 'web' }), []],
    [service(), ['web']],
  ])('and a rescue lose the same Endpoints (%#)', (old, lost) => {
    const steps = [
      { action: 'release', object: old, finalizer: 'a.io/b' },
      { action: 'recreate', object: old },
    ];
    expect(refused([old, endpoints], steps)).toEqual(lost);
  });
});

describe('a controller that would prune', () => {
  const pruner = object('Kustomization', 'ns/k', {
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    metadata: { ...GOING, finalizers: ['finalizers.fluxcd.io'] },
    spec: { prune: true },
    status: { inventory: { entries: [{ id: 'ns_data__PersistentVolumeClaim' }] } },
  });
  const known = (replicas) => workload('Deployment', 'ns/kustomize-controller', { replicas });
  const renamed = (replicas) => workload('Deployment', 'ns/sync', { replicas, account: 'sync' });
  const grant = rights('sync', 'ns/sync', {
    apiGroups: ['kustomize.toolkit.fluxcd.io'],
    resources: ['kustomizations'],
  });

  const crashing = { ...known(1), status: { replicas: 1 } };
  const entitled = workload('Deployment', 'ns/kustomize-controller', { account: 'kustomize-controller' });
  const [role, binding] = rights('r', 'ns/kustomize-controller', grant[0].rules[0]);

  test.each([
    ['is not mended', [crashing], configure(crashing, known(1)), ['data']],
    ['does not get its rights back', [entitled, role], create(binding), ['data']],
    ['may get more rights', [entitled, role, binding], create(binding), []],
    ['is not scaled up', [known(0)], configure(known(0), known(1)), ['data']],
    ['is not replaced by one that runs', [known(0)], replace(known(0), known(1)), ['data']],
    ['is not installed again', [], create(known()), ['data']],
    ['is known by its rights', [renamed(0), ...grant], configure(renamed(0), renamed(1)), ['data']],
    ['may be changed while it stays stopped', [known(0)], configure(known(0), known(0)), []],
    ['may be replaced while it runs', [known(1)], replace(known(1), known(2)), []],
  ])('%s', (_, others, steps, lost) => {
    expect(refused([pruner, claim, ...others], steps)).toEqual(lost);
  });
});

test('nothing is read when nothing is at stake', () => {
  const web = workload('Deployment', 'ns/web', { replicas: 3 });
  const owned = ownedBy(claim, web);
  const steps = [
    ...[...rights('r', 'ns/web', {}), web, retaining, volume('Retain')].flatMap(create),
    ...configure(web, withSpec(web, { replicas: 1 })),
    ...configure(set, withSpec(set, { replicas: 4 })),
    ...configure(volume('Delete'), volume('Delete')),
    ...configure(owned, owned),
  ];
  const { kinds, catalogue } = graphOf([web, set, claim, volume('Delete'), object('Pod', 'ns/p')]);
  const graph = new Graph(new Snapshot({ source: 'cluster', server: 'nowhere' }, 0, kinds.discovery), catalogue);
  expect(assess(graph, { waves: [steps] }, {})).toMatchObject({ effects: [], refusals: [] });
  expect([...graph.wanted.keys()]).toEqual([]);
});

describe('a CRD that begins to serve the type of an owner', () => {
  const [tree, bush] = ['Tree', 'Bush'].map((kind) => object(`${kind}.example.org`, 'ns/owner'));
  const serving = ({ kind }, ...versions) =>
    object('CustomResourceDefinition', `${kind.toLowerCase()}s.example.org`, {
      spec: {
        group: 'example.org',
        names: { kind, plural: `${kind.toLowerCase()}s` },
        versions: versions.map((name) => ({ name, served: true })),
      },
    });
  const install = create(serving(bush, 'v1'));
  const upgrade = configure(serving(tree, 'v1'), serving(tree, 'v1', 'v2'));
  const [next, dead] = [{ apiVersion: 'example.org/v2' }, { uid: 'old' }];

  test.each([
    ['loses its dependents', install, bush, {}, ['data']],
    ['also those that spell it in lower case', install, bush, { kind: 'bush' }, ['data']],
    ['also when it is restored', [{ ...install[0], action: 'recreate' }], bush, {}, ['data']],
    ['but none that name another version', install, bush, next, []],
    ['by a new version, loses those of a dead owner', upgrade, tree, { ...next, ...dead }, ['data']],
    ['and keeps those of a living one', upgrade, tree, next, []],
    ['and is not to blame for a version that was served already', upgrade, tree, dead, []],
  ])('%s', (_, steps, owner, change, lost) => {
    const ownerReferences = [{ ...refOf(owner), ...change }];
    const dependent = { ...claim, metadata: { ...claim.metadata, ownerReferences } };
    expect(refused([tree, serving(tree, 'v1'), dependent], steps)).toEqual(lost);
  });

  test('leaves a cluster-scoped dependent of a namespaced kind', () => {
    expect(refused([ownedBy(volume('Retain'), bush)], install)).toEqual([]);
  });
});
