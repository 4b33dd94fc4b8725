import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { sampled } from '../../../test/support/sample.ts';
import { BACKEND, definitionOf, object, webhook } from '../../../test/support/world.ts';
import { encodeHolder, holdKey } from '../../model/conventions.ts';
import { refOf } from '../../model/ref.ts';
import { objectionsTo } from './objections.ts';
import { planTeardown } from './teardown.ts';

const CLEANUP = ['example.org/cleanup'];

const inNs = (type, name, body?) =>
  object(type, `ns/${name}`, { ...body, metadata: { uid: `uid-${name}`, ...body?.metadata } });

function custom(name, { kind = 'Thing', owners = [], link = { controller: true }, refers = [], ...metadata } = {}) {
  const ownerReferences = owners.map((owner) => ({ ...refOf(owner), ...link }));
  const spec = { refs: refers.map(refOf) };
  return inNs(`${kind}.example.org`, name, { metadata: { ownerReferences, ...metadata }, spec });
}

const space = inNs('Namespace', 'ns', { metadata: { namespace: undefined } });

function plan(objects, targets, request = {}) {
  const teardown = planTeardown(graphOf(objects), { targets, ...request });
  const steps = teardown.waves.map(({ steps }) => steps.filter(({ action }) => action !== 'save'));
  return {
    ...teardown,
    order: steps.filter(({ length }) => length > 0).map((wave) => wave.map((step) => step.object.metadata.name).sort()),
    stepOf: (name) => steps.flat().find((step) => step.object.metadata.name === name),
    causes: teardown.refusals.map(({ cause, objects }) => `${cause} ${objects.map(({ metadata }) => metadata.name)}`),
  };
}

describe('order', () => {
  test('an owner with a cleanup goes alone, although its children refer to it and to each other', () => {
    const cluster = custom('cluster', { finalizers: CLEANUP });
    const network = custom('network', { kind: 'Network', owners: [cluster], finalizers: CLEANUP });
    const machine = custom('machine', { owners: [cluster], refers: [cluster, network], finalizers: CLEANUP });
    const { order, warnings, stepOf } = plan([cluster, network, machine], [network, machine, cluster]);
    expect(order).toEqual([['cluster'], ['machine'], ['network']]);
    expect(stepOf('cluster').propagation).toBeUndefined();
    expect(warnings).toEqual([]);
  });

  test('a referrer goes before the owner of its referent, which the garbage collector would take along', () => {
    const provider = custom('provider', { finalizers: CLEANUP });
    const config = custom('config', { owners: [provider] });
    const bucket = custom('bucket', { refers: [config], finalizers: CLEANUP });
    expect(plan([provider, config, bucket], [provider, bucket]).order).toEqual([['bucket'], ['provider'], ['config']]);
  });

  test('an object goes before the one that the catalogue says its controller needs', () => {
    const context = inNs('ConfigConnectorContext.core.cnrm.cloud.google.com', 'context', {
      metadata: { finalizers: CLEANUP },
    });
    const topic = custom('topic', { finalizers: ['cnrm.cloud.google.com/finalizer'] });
    expect(plan([space, context, topic], [space]).order).toEqual([['topic'], ['context'], ['ns']]);
  });

  test.each([
    [
      'is kept until the child has gone',
      { controller: true, blockOwnerDeletion: true },
      ['owner', 'child'],
      'Foreground',
      0,
    ],
    ['goes second if it would not re-create the child', {}, ['child', 'owner'], undefined, 0],
    ['is a cycle otherwise', { controller: true }, ['owner', 'child'], undefined, 1],
  ])('an owner that the cleanup of its child needs %s', (_, link, expected, propagation, cycles) => {
    const owner = custom('owner');
    const child = custom('child', { owners: [owner], link, refers: [owner], finalizers: CLEANUP });
    const { order, stepOf, warnings } = plan([owner, child], [owner]);
    expect(order.flat()).toEqual(expected);
    expect(stepOf('owner').propagation).toBe(propagation);
    expect(warnings).toHaveLength(cycles);
  });

  test.each([
    ['Fail', 1],
    ['Ignore', 0],
  ])(
    'a webhook goes before its backend, and with the policy %s gives %i predictions of a hang',
    (failurePolicy, count) => {
      const all = [webhook('gate.example.org', { failurePolicy }), ...BACKEND];
      const { order, predictions } = plan(all, all);
      expect(order[0]).toEqual([all[0].metadata.name]);
      expect(predictions).toHaveLength(count);
    },
  );

  test('an object that needs conversion goes before the webhook, and its CRD is not left without one', () => {
    const labels = { app: 'converter' };
    const service = inNs('Service', 'svc', { spec: { selector: labels } });
    const backend = inNs('Deployment', 'converter', { spec: { template: { metadata: { labels } } } });
    const webhook = { clientConfig: { service: { namespace: 'ns', name: 'svc' } } };
    const definition = inNs('CustomResourceDefinition', 'things.example.org', {
      metadata: { namespace: undefined },
      spec: { names: { kind: 'Thing' }, conversion: { strategy: 'Webhook', webhook } },
    });
    const all = [space, service, backend, definition, custom('far', { namespace: 'other' })];
    expect(plan(all, [space]).causes).toEqual(['would-strand things.example.org']);
    const { order, causes } = plan(all, [space], { outside: 'take' });
    expect(causes).toEqual([]);
    expect(order).toEqual([['far'], ['converter'], ['svc'], ['things.example.org'], ['ns']]);
  });

  test('a cycle is reported with the edge that gave way', () => {
    const a = custom('a', { refers: [custom('b')], finalizers: CLEANUP });
    const b = custom('b', { refers: [a] });
    const { order, warnings } = plan([a, b], [b, a]);
    expect(order).toEqual([['a'], ['b']]);
    expect(warnings).toEqual([
      'The order has a cycle. Thing ns/b should go before Thing ns/a, which it refers to; that gave way.',
    ]);
  });

  test('a holder goes before what it holds, and is needed for that to go', () => {
    const holder = custom('holder');
    const hold = holdKey(holder.metadata.uid);
    const held = custom('held', { finalizers: [hold], annotations: { [hold]: encodeHolder(refOf(holder)) } });
    expect(plan([held, holder], [held, holder]).order).toEqual([['holder'], ['held']]);
    expect(plan([held, holder], [held]).causes).toEqual(['would-strand holder']);
    expect(plan([held, holder], [held], { outside: 'take' }).order).toEqual([['holder'], ['held']]);
  });

  test('a volume is left to its driver after the claim, unless it is to be retained', () => {
    const claim = inNs('PersistentVolumeClaim', 'claim');
    const volume = (policy) =>
      inNs('PersistentVolume', 'volume', {
        metadata: { namespace: undefined, finalizers: CLEANUP },
        spec: { persistentVolumeReclaimPolicy: policy, claimRef: refOf(claim) },
      });
    const attachment = inNs('VolumeAttachment.storage.k8s.io', 'attachment', {
      metadata: { namespace: undefined, finalizers: CLEANUP },
      spec: { source: { persistentVolumeName: 'volume' } },
    });
    const reclaimed = plan([claim, volume('Delete'), attachment], [claim]);
    expect(reclaimed.causes).toEqual([]);
    expect(reclaimed.waves.map(({ steps }) => steps.map(({ action }) => action))).toEqual([
      ['save'],
      ['delete'],
      ['wait'],
    ]);
    expect(plan([claim, volume('Delete')], [claim], { retainVolumes: true }).order).toEqual([['claim']]);
    expect(plan([claim, volume('Retain')], [claim])).toMatchObject({ order: [['claim']], warnings: [], causes: [] });
  });
});

describe('scope', () => {
  test('a cluster-scoped object is not stranded by the claim that it is bound to', () => {
    const content = custom('content', {
      kind: 'Content',
      namespace: undefined,
      refers: [custom('shot')],
      finalizers: CLEANUP,
    });
    expect(plan([content, custom('shot', { refers: [content] })], [custom('shot')]).causes).toEqual([]);
    expect(plan([content, custom('shot')], [custom('shot')]).causes).toEqual(['would-strand content']);
  });

  test('takes the children of a label, but not those of a successor', () => {
    const repo = inNs('GitRepo.fleet.cattle.io', 'shop');
    const labels = { 'fleet.cattle.io/repo-name': 'shop' };
    const bundle = inNs('Bundle.fleet.cattle.io', 'bundle', { metadata: { labels } });
    const far = custom('far', { namespace: 'other', labels: { 'unmoor.dev/parent-uid': bundle.metadata.uid } });
    expect(plan([repo, bundle, far], [repo]).order).toEqual([['shop'], ['bundle'], ['far']]);
    const successor = { ...repo, metadata: { ...repo.metadata, uid: 'another' } };
    expect(plan([successor, bundle, far], [repo]).order).toEqual([]);
  });

  test('the parent label does not bind a copy of a child, nor a child that was set free', () => {
    const parent = custom('parent');
    const marked = (name, namespace, original) =>
      custom(name, {
        namespace,
        labels: { 'unmoor.dev/parent-uid': parent.metadata.uid },
        annotations: { 'unmoor.dev/parent': JSON.stringify({ v: 1, parent: refOf(parent), for: original }) },
      });
    const children = [
      marked('far', 'edge', 'edge/far'),
      marked('copy', 'edge', 'edge/far'),
      marked('free', 'ns', 'ns/free'),
    ];
    expect(plan([parent, ...children], [parent]).order).toEqual([['parent'], ['far']]);
  });

  test('a copied parent label does not keep a dependent that the garbage collector would take', () => {
    const [parent, owner] = [custom('parent'), custom('owner')];
    const dependent = custom('dependent', {
      owners: [owner],
      labels: { 'unmoor.dev/parent-uid': parent.metadata.uid },
    });
    expect(plan([parent, owner, dependent], [owner])).toMatchObject({ order: [['owner'], ['dependent']], spared: [] });
  });

  test('leaves a cluster-scoped object that names a namespaced owner, as the garbage collector does', () => {
    const tenant = custom('tenant');
    const data = inNs('Namespace', 'data', {
      metadata: { namespace: undefined, ownerReferences: [refOf(tenant)] },
    });
    const { order, warnings } = plan([tenant, data, custom('inside', { namespace: 'data' })], [tenant]);
    expect(order).toEqual([['tenant']]);
    expect(warnings).toEqual([expect.stringMatching(/^Left behind.*Namespace data/)]);
  });

  test('remembers a child that was detached by an earlier attempt, but not one that was given a new label', () => {
    const repo = inNs('GitRepo.fleet.cattle.io', 'shop');
    const bundle = (parent) =>
      inNs('Bundle.fleet.cattle.io', 'bundle', {
        metadata: { labels: { 'fleet.cattle.io/repo-name': parent } },
      });
    const remembered = [bundle('shop'), custom('child', { owners: [repo] })];
    expect(
      plan([bundle('other'), custom('child')], [repo], {
        orphaned: new Map([[repo.metadata.uid, ['uid-child']]]),
        remembered,
      }).order,
    ).toEqual([['child']]);
  });

  test.each([
    ['takes what its own Orphan policy detached', [['uid-owner', ['uid-sibling', 'uid-child']]], [['child']]],
    ['leaves what was set free before that', [['uid-owner', ['uid-sibling']]], []],
    ['leaves what a cleanup or a person set free', [], []],
  ])('a second run %s', (_, journalled, expected) => {
    const owner = custom('owner');
    const sibling = custom('sibling', { owners: [owner], finalizers: CLEANUP });
    const remembered = [owner, sibling, custom('child', { owners: [owner] })];
    const orphaned = new Map(journalled);
    expect(plan([custom('child')], [owner], { remembered, orphaned }).order).toEqual(expected);
  });

  test('leaves to the namespace what Kubernetes would put back, and what may let the user in', () => {
    const binding = (name, kind) => inNs('RoleBinding', name, { roleRef: { name }, subjects: [{ kind, name }] });
    const objects = [inNs('ServiceAccount', 'default'), binding('people', 'Group'), binding('robot', 'ServiceAccount')];
    const { order, waves } = plan([space, ...objects], [space]);
    expect(order).toEqual([['robot'], ['ns']]);
    expect(waves[0].steps.map((step) => `${step.action} ${step.object.metadata.name}`).sort()).toEqual([
      'save default',
      'save people',
    ]);
  });

  test('leaves the dependents that someone has asked to be orphaned', () => {
    const owner = custom('owner', { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['orphan'] });
    expect(plan([owner, custom('child', { owners: [owner] })], [owner]).order).toEqual([['owner']]);
  });

  test('takes in the producer of what would be stranded, or it would come back', () => {
    const needed = custom('needed');
    const producer = custom('producer');
    const user = custom('user', { owners: [producer], refers: [needed], finalizers: CLEANUP });
    const { order } = plan([needed, producer, user], [needed], { outside: 'take' });
    expect(order).toEqual([['producer'], ['user'], ['needed']]);
  });

  test('a plain delete is objected to for what it breaks inside the target too', () => {
    const needed = custom('needed');
    const user = custom('user', { refers: [needed], finalizers: CLEANUP });
    const causes = (objects) => objectionsTo(graphOf(objects), [space]).map(({ cause }) => cause);
    expect(causes([space, needed, user])).toEqual(['would-strand']);
    expect(causes([space, needed])).toEqual([]);
  });
});

describe('on random graphs', () => {
  const node = fc.record({
    owners: fc.array(fc.nat(11), { maxLength: 2 }),
    refers: fc.array(fc.nat(11), { maxLength: 2 }),
    controller: fc.boolean(),
    cleanup: fc.boolean(),
    target: fc.boolean(),
  });
  const nodes = fc.array(node, { minLength: 1, maxLength: 12 });
  const options = { seed: 3, numRuns: sampled(80, 300) };

  /** `keep` filters the edges from one index to another. */
  function build(specs, keep = { owners: () => true, refers: () => true }) {
    const edges = (from, field) =>
      [...new Set(specs[from][field])].filter((to) => to < specs.length && to !== from && keep[field](from, to));
    const named = (from, field) => edges(from, field).map((to) => custom(`n${to}`));
    const objects = specs.map(({ controller, cleanup }, index) =>
      custom(`n${index}`, {
        owners: named(index, 'owners'),
        refers: named(index, 'refers'),
        link: { controller },
        finalizers: cleanup ? CLEANUP : [],
      }),
    );
    return { objects, edges, targets: objects.filter((_, index) => specs[index].target) };
  }

  const waveIn = (order) => (index) => order.findIndex((wave) => wave.includes(`n${index}`));

  test('exactly what the garbage collector would take is deleted, once each, whatever the cycles', () => {
    fc.assert(
      fc.property(nodes, (specs) => {
        const { objects, edges, targets } = build(specs);
        const taken = specs.map(({ target }) => target);
        for (const _ of specs) {
          for (const index of specs.keys()) {
            const owners = edges(index, 'owners');
            taken[index] ||= owners.length > 0 && owners.every((owner) => taken[owner]);
          }
        }
        const expected = [...specs.keys()].filter((index) => taken[index]).map((index) => `n${index}`);
        expect(plan(objects, targets).order.flat().sort()).toEqual(expected.sort());
      }),
      options,
    );
  });

  test('without cycles, owners and referrers go first and the namespace last', () => {
    fc.assert(
      fc.property(nodes, (specs) => {
        // Owners have lower numbers, and only the ownerless refer, to higher numbers that have no owner either.
        const isRoot = (index) => !specs[index].owners.some((owner) => owner < index);
        const { objects, edges } = build(specs, {
          owners: (from, to) => to < from,
          refers: (from, to) => to > from && isRoot(to),
        });
        const { order, warnings } = plan([space, ...objects], [space]);
        const wave = waveIn(order);
        for (const index of specs.keys()) {
          for (const owner of edges(index, 'owners')) expect(wave(owner)).toBeLessThan(wave(index));
          for (const referent of edges(index, 'refers')) expect(wave(index)).toBeLessThan(wave(referent));
        }
        expect(order.at(-1)).toEqual(['ns']);
        expect(warnings).toEqual([]);
      }),
      options,
    );
  });

  test('unless a cycle is reported, no cleanup loses an unrelated referent, to us or to the garbage collector', () => {
    let checked = 0;
    fc.assert(
      fc.property(nodes, (specs) => {
        const { objects, edges } = build(specs, { owners: (from, to) => to < from, refers: () => true });
        const { order, warnings } = plan([space, ...objects], [space]);
        if (warnings.length > 0) return;
        const wave = waveIn(order);
        const family = (index) => [index, ...edges(index, 'owners').flatMap(family)];
        for (const user of [...specs.keys()].filter((index) => specs[index].cleanup)) {
          for (const referent of edges(user, 'refers')) {
            if (family(referent).some((index) => family(user).includes(index))) continue;
            expect(wave(user)).toBeLessThan(Math.min(...family(referent).map(wave)));
            checked++;
          }
        }
      }),
      options,
    );
    expect(checked).toBeGreaterThan(30);
  });

  test('taking in dependents leaves nothing to strand', () => {
    fc.assert(
      fc.property(nodes, (specs) => {
        const { objects, targets } = build(specs);
        const { causes, scope } = plan(objects, targets, { outside: 'take' });
        expect(causes).toEqual([]);
        const staying = objects.filter(
          ({ metadata }) => metadata.finalizers.length > 0 && !scope.members.has(metadata.uid),
        );
        expect(staying.flatMap(({ spec }) => spec.refs).filter(({ uid }) => scope.members.has(uid))).toEqual([]);
      }),
      options,
    );
  });
});

describe('what storage was made from', () => {
  const storageClass = object('StorageClass.storage.k8s.io', 'fast');
  const volume = (spec) =>
    object('PersistentVolume', 'pv', {
      metadata: { finalizers: ['external-provisioner.volume.kubernetes.io/finalizer'] },
      spec: { storageClassName: 'fast', ...spec },
    });
  const claim = inNs('PersistentVolumeClaim', 'data');
  const snapshot = (readyToUse) =>
    inNs('VolumeSnapshot.snapshot.storage.k8s.io', 'backup', {
      metadata: { finalizers: ['snapshot.storage.kubernetes.io/volumesnapshot-bound-protection'] },
      spec: { source: { persistentVolumeClaimName: 'data' } },
      status: { readyToUse },
    });

  test.each([
    ['the class of a CSI volume may go', storageClass, volume({ csi: { driver: 'd' } }), []],
    ['that of another volume may not', storageClass, volume({ nfs: {} }), ['would-strand pv']],
    ['the claim of a finished snapshot may go', claim, snapshot(true), []],
    ['that of an unfinished one may not', claim, snapshot(false), ['would-strand backup']],
  ])('%s', (_, target, other, causes) => {
    expect(plan([target, other], [target]).causes).toEqual(causes);
  });

  test('a snapshot takes its content along, before the Secret that the driver needs for that', () => {
    const login = inNs('Secret', 'login');
    const prefix = 'snapshot.storage.kubernetes.io';
    const content = object('VolumeSnapshotContent.snapshot.storage.k8s.io', 'content', {
      metadata: {
        finalizers: [`${prefix}/volumesnapshotcontent-bound-protection`],
        annotations: { [`${prefix}/deletion-secret-name`]: 'login', [`${prefix}/deletion-secret-namespace`]: 'ns' },
      },
      spec: { deletionPolicy: 'Delete', volumeSnapshotRef: refOf(snapshot(true)) },
    });
    const { causes, order, stepOf } = plan([snapshot(true), content, login], [snapshot(true), login]);
    expect(causes).toEqual([]);
    expect(order).toEqual([['backup'], ['content'], ['login']]);
    expect(stepOf('content').action).toBe('wait');
  });

  test('a snapshot is not taken in with its claim, and goes first if both go', () => {
    const world = [claim, snapshot(true)];
    expect(plan(world, [claim], { outside: 'take' }).order).toEqual([['data']]);
    expect(plan(world, world).waves.at(-1).steps[0].onlyAfter).toEqual(['uid-backup']);
  });
});

describe('a kind that discovery does not show', () => {
  const definition = (status) => ({
    ...definitionOf(custom('one')),
    status: { conditions: [{ type: 'Established', status }] },
  });

  test.each([
    ['stops the deletion of its CRD', definition('True'), [], {}, 1],
    ['unless that never had instances', definition('False'), [], {}, 0],
    ['stops the deletion of a namespace', space, ['example.org/v1'], {}, 1],
    ['unless gaps are allowed', space, ['example.org/v1'], { allowGaps: true }, 0],
  ])('%s', (_, target, stale, request, refusals) => {
    const graph = graphOf([target]);
    const resources = graph.kinds.discovery.resources.filter(({ group }) => group !== 'example.org');
    graph.snapshot.setDiscovery({ resources, unavailable: stale.map((apiVersion) => ({ apiVersion, reason: '' })) });
    expect(planTeardown(graph, { targets: [target], ...request }).refusals).toHaveLength(refusals);
  });
});

test('a namespace with a chain of 10,000 owners goes a link at a time', () => {
  const chain = Array.from({ length: 10_000 }, (_, index) =>
    custom(`m${index}`, { owners: [custom(`m${index - 1}`)] }),
  );
  const { order } = plan([space, ...chain.toReversed()], [space]);
  expect(order.flat()).toEqual([...chain, space].map(({ metadata }) => metadata.name));
});
