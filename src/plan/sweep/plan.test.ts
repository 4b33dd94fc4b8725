import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ask, graphOf } from '../../../test/support/graph.ts';
import { deleted, FINALIZER, object, ownedBy, withMetadata } from '../../../test/support/world.ts';
import { SweptObjects } from './new-referrers.ts';
import { planSweep } from './plan.ts';

const SIZE = 8;

const owner = fc.record({ to: fc.nat(SIZE - 1), state: fc.constantFrom('alive', 'alive', 'gone', 'gone', 'replaced') });
const part = fc.record({
  owners: fc.array(owner, { maxLength: 2 }),
  refersTo: fc.option(fc.nat(SIZE - 1), { freq: 2 }),
  isProtected: fc.nat(9).map((roll) => roll === 0),
});
const clusters = fc.array(part, { minLength: SIZE, maxLength: SIZE });

/** The wave of each part that the plan deletes, by the part's number. */
function sweep(parts) {
  const objects = parts.map(({ owners, refersTo, isProtected }, index) => ({
    apiVersion: 'example.com/v1',
    kind: 'Part',
    metadata: {
      namespace: 'shop',
      name: `p${index}`,
      uid: `${index}`,
      labels: { 'unmoor.dev/protect': `${isProtected}` },
      ownerReferences: owners.map(({ to, state }) => ({
        apiVersion: 'example.com/v1',
        kind: 'Part',
        name: state === 'gone' ? 'absent' : `p${to}`,
        uid: state === 'alive' ? `${to}` : 'old',
      })),
    },
    spec: refersTo === null ? {} : { partRef: { name: `p${refersTo}` } },
  }));
  const graph = graphOf(objects, { reads: [{ op: 'list', kind: 'Part.example.com', whole: false }] });
  const { waves } = planSweep(graph, {}).plan;
  expect([...graph.wanted.keys()]).toEqual([]);
  return new Map(waves.flatMap((steps, wave) => steps.map(({ object }) => [Number(object.metadata.uid), wave])));
}

test('on any graph, what is deleted is condemned, and what stays is left whole', () => {
  let total = 0;
  const property = fc.property(clusters, (parts) => {
    const waves = sweep(parts);
    total += waves.size;
    for (const [index, { owners, refersTo, isProtected }] of parts.entries()) {
      const living = owners.filter(({ state }) => state === 'alive').map(({ to }) => to);
      if (waves.has(index)) {
        expect([isProtected, owners.length > 0]).toEqual([false, true]);
        expect(owners.map(({ state }) => state)).not.toContain('replaced');
        for (const to of living) expect(waves.get(to)).toBeLessThan(waves.get(index));
      } else {
        expect(waves.has(refersTo)).toBe(false);
        // Otherwise the garbage collector would take it, outside the plan and the journal.
        if (living.length > 0) expect(living.every((to) => waves.has(to))).toBe(false);
      }
    }
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
  expect(total).toBeGreaterThan(200);
});

test('on any graph, an orphan that nothing holds is deleted', () => {
  const property = fc.property(clusters, (parts) => {
    const waves = sweep(parts);
    for (const [index, { owners, isProtected }] of parts.entries()) {
      const isOrphan = owners.length > 0 && owners.every(({ state }) => state === 'gone');
      const isHeld = parts.some((other) => other.refersTo === index || other.owners.some(({ to }) => to === index));
      if (isOrphan && !isProtected && !isHeld) expect(waves.has(index)).toBe(true);
    }
  });
  fc.assert(property, { seed: 5 });
});

test('an account that a binding in another namespace names is in use', async () => {
  const orphans = ['bound', 'idle'].map((name) =>
    ownedBy(object('ServiceAccount', `shop/${name}`), object('ConfigMap', 'shop/gone')),
  );
  const subjects = [{ kind: 'ServiceAccount', namespace: 'shop', name: 'bound' }];
  const world = [...orphans, object('RoleBinding', 'far/b', { subjects }), object('ConfigMap', 'shop/other')];
  const { result } = await ask(world, (graph) => planSweep(graph, { namespace: 'shop' }));
  expect(result.plan.waves.flat().map((step) => step.object.metadata.name)).toEqual(['idle']);
});

test.each([
  ['StatefulSet', { serviceName: 'named' }],
  ['Pod', { subdomain: 'named' }],
])('a Service that a %s takes its DNS names from is in use', async (kind, spec) => {
  const orphans = ['named', 'idle'].map((name) =>
    ownedBy(object('Service', `shop/${name}`), object('ConfigMap', 'shop/gone')),
  );
  const world = [...orphans, object(kind, 'shop/db', { spec }), object('ConfigMap', 'shop/other')];
  const { result } = await ask(world, (graph) => planSweep(graph, { namespace: 'shop' }));
  expect(result.plan.waves.flat().map((step) => step.object.metadata.name)).toEqual(['idle']);
});

test.each([
  ['new', false, ['hook']],
  ['planned for', true, []],
])('Endpoints that are %s give a stake in their Service', (_, wereKnown, expected) => {
  const [hook, endpoints] = [object('Service', 'shop/hook'), { ...object('Endpoints', 'shop/hook'), apiVersion: 'v1' }];
  const swept = new SweptObjects(graphOf(wereKnown ? [hook, endpoints] : [hook]), [hook], false);
  const latest = graphOf([hook, withMetadata(endpoints, { resourceVersion: '9' })]);
  expect(swept.mayHaveNewStakes(latest, 'shop')).toBe(true);
  const stakes = swept.withNewStakes(latest, [{ action: 'delete', object: hook }]);
  expect(stakes.map(({ metadata }) => metadata.name)).toEqual(expected);
});

test('nothing is attached to a re-created owner that is being deleted too', async () => {
  const owner = deleted(object('ConfigMap', 'shop/owner'), [FINALIZER], 1);
  const dependent = ownedBy(object('Secret', 'shop/stale'), owner, { uid: 'old' });
  const { result } = await ask([owner, dependent], (graph) => planSweep(graph, { namespace: 'shop', adopt: true }));
  expect(result.plan.waves.flat().map(({ action }) => action)).toEqual(['save']);
  expect(result.unadopted).toMatchObject([{ cause: 'stale-owner', objects: [dependent] }]);
});

test('an object is adopted by its re-created owner, although another reference of it is invalid', async () => {
  const owner = object('ConfigMap', 'shop/owner');
  const list = { kind: 'ConfigMapList', uid: 'other' };
  const dependent = ownedBy(ownedBy(object('Secret', 'shop/stale'), owner, { uid: 'old' }), owner, list);
  const { result } = await ask([owner, dependent], (graph) => planSweep(graph, { namespace: 'shop', adopt: true }));
  expect(result.plan.waves.flat().map(({ action }) => action)).toEqual(['save', 'adopt']);
});

test('an orphan goes without a dependent that the collector would leave', async () => {
  const orphan = ownedBy(object('ConfigMap', 'shop/orphan'), object('ConfigMap', 'shop/gone'));
  const dependent = ownedBy(object('Secret', 'shop/dated'), orphan, { apiVersion: 'v0' });
  const { result } = await ask([orphan, dependent], (graph) => planSweep(graph, { namespace: 'shop' }));
  expect([result.plan.waves.flat().map((step) => step.object), result.plan.spared]).toMatchObject([[orphan], []]);
});

describe('with --adopt', () => {
  const gone = object('ConfigMap', 'shop/gone');
  const owner = object('ConfigMap', 'shop/owner');
  const stale = ownedBy(object('Secret', 'shop/stale'), owner, { uid: 'old' });
  const orphan = ownedBy(object('ConfigMap', 'shop/orphan'), gone);

  test.each([
    [
      'what hangs below is saved too',
      [owner, stale, ownedBy(object('Secret', 'shop/below'), stale)],
      ['save stale', 'save below', 'adopt stale'],
    ],
    ['a new owner that is an orphan is not deleted', [ownedBy(owner, gone), stale], ['save stale', 'adopt stale']],
    [
      'an object that only an orphan keeps is adopted',
      [owner, orphan, ownedBy(stale, orphan)],
      ['save stale', 'adopt stale'],
    ],
  ])('%s', async (_, world, steps) => {
    const { result } = await ask(world, (graph) => planSweep(graph, { namespace: 'shop', adopt: true }));
    expect(result.plan.waves.flat().map(({ action, object }) => `${action} ${object.metadata.name}`)).toEqual(steps);
  });
});

test('a Service with protected Endpoints is spared, and the other orphans go', async () => {
  const orphans = ['web', 'idle'].map((name) =>
    ownedBy(object('Service', `shop/${name}`), object('ConfigMap', 'shop/gone')),
  );
  const metadata = { labels: { 'unmoor.dev/protect': 'true' } };
  const world = [
    ...orphans,
    object('Endpoints', 'shop/web', { apiVersion: 'v1', metadata }),
    object('ConfigMap', 'shop/other'),
  ];
  const { result } = await ask(world, (graph) => planSweep(graph, { namespace: 'shop' }));
  expect(result.plan.waves.flat().map((step) => step.object.metadata.name)).toEqual(['idle']);
});

describe("an orphan that one of Kubernetes' own kinds names", () => {
  const orphan = (kind, metadata) => ownedBy(object(kind, 'shop/used', { metadata }), object('ConfigMap', 'shop/gone'));
  const bound = (paramRef) => [
    object('ValidatingAdmissionPolicy', 'rules', { spec: { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } } }),
    object('ValidatingAdmissionPolicyBinding', 'rules', { spec: { policyName: 'rules', paramRef } }),
  ];
  const storageClass = (name, namespace = 'shop') => {
    const key = 'csi.storage.k8s.io/provisioner-secret-name';
    return [object('StorageClass', 'disks', { parameters: { [key]: name, [`${key}space`]: namespace } })];
  };
  const clientConfig = { service: { namespace: 'shop', name: 'used' } };
  const converted = object('CustomResourceDefinition', 'a.b.test', {
    spec: { conversion: { webhook: { clientConfig } } },
  });
  const claiming = object('Pod', 'shop/web', { spec: { resourceClaims: [{ resourceClaimTemplateName: 'used' }] } });
  const labelled = orphan('ConfigMap', { labels: { tier: 'gold' } });

  test.each([
    ['as parameters, by name', true, labelled, bound({ name: 'used', namespace: 'shop' })],
    ['as parameters, in any namespace', true, labelled, bound({ name: 'used' })],
    ['as parameters, by label', true, labelled, bound({ selector: { matchLabels: { tier: 'gold' } } })],
    ['by another label', false, labelled, bound({ selector: { matchLabels: { tier: 'tin' } } })],
    ['as parameters of another kind', false, orphan('Secret'), bound({ name: 'used', namespace: 'shop' })],
    ["as a driver's Secret", true, orphan('Secret'), storageClass('used')],
    [
      "as a driver's Secret in each claim's namespace",
      true,
      orphan('Secret'),
      storageClass('used', `\${pvc.namespace}`),
    ],
    ["as another of a driver's Secrets", false, orphan('Secret'), storageClass('other')],
    ['as a conversion webhook', true, orphan('Service'), [converted]],
    ['as the template of a claim', true, orphan('ResourceClaimTemplate.resource.k8s.io'), [claiming]],
  ])('%s is spared: %s', async (_, isSpared, used, users) => {
    const { result } = await ask([used, ...users], (graph) => planSweep(graph, { namespace: 'shop' }));
    expect([result.plan.waves.flat().length, result.plan.spared.length]).toEqual(isSpared ? [0, 1] : [1, 0]);
  });
});
