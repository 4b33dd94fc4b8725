import { describe, expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import { CLEANUP, inNs, kustomization, stuck, thing } from '../../../test/support/impact.ts';
import { FINALIZER, GROUP, object, operator } from '../../../test/support/world.ts';
import { refOf } from '../../model/ref.ts';
import { planTeardown } from './teardown.ts';

const token = inNs('Secret', 'token');
const user = thing('user', { finalizers: [CLEANUP], spec: { secretRef: { name: 'token' } } });
const apps = kustomization('apps', ['ns_token__Secret']);
const inner = kustomization('root', ['ns_apps_kustomize.toolkit.fluxcd.io_Kustomization']);

async function plan(target, world, request) {
  const { result } = await ask([target, token, user, ...world], (graph) =>
    planTeardown(graph, { targets: [target], ...request }),
  );
  const deletes = result.waves.flatMap(({ steps }) => steps.filter(({ action }) => action === 'delete'));
  return {
    order: deletes.map(({ object }) => object.metadata.name),
    stranded: result.refusals.flatMap(({ culprit, objects }) => (culprit?.name === 'token' ? objects : [])),
  };
}

test.each([
  ['itself', apps, []],
  ['through another', inner, [apps]],
])('what a GitOps object prunes %s may not strand a cleanup, which can be taken in first', async (_, target, world) => {
  expect((await plan(target, world)).stranded).toMatchObject([{ metadata: { name: 'user' } }]);
  expect(await plan(target, world, { outside: 'take' })).toEqual({
    order: ['user', target.metadata.name],
    stranded: [],
  });
});

test.each([
  ['prunes the user too', kustomization('apps', ['ns_token__Secret', 'ns_user_example.org_Thing'])],
  ['does not prune', kustomization('apps', ['ns_token__Secret'], { spec: { prune: false } })],
])('one that %s strands nothing outside', async (_, target) => {
  expect(await plan(target, [])).toEqual({ order: ['apps'], stranded: [] });
});

test('of two GitOps objects, the one that prunes a user goes before the one that prunes its need', async () => {
  const web = kustomization('web', ['ns_user_example.org_Thing']);
  const { result } = await ask([apps, web, token, user], (graph) => planTeardown(graph, { targets: [apps, web] }));
  const waves = result.waves.map(({ steps }) => steps.map(({ object }) => object.metadata.name));
  expect(waves).toEqual([['web'], ['apps']]);
});

describe('an app of apps', () => {
  const tree = object('Tree', 'ns/oak', { metadata: { finalizers: [FINALIZER] } });
  const named = (...names) => names.map((name) => `ns_${name}_kustomize.toolkit.fluxcd.io_Kustomization`);
  const trees = kustomization('trees', [`ns_oak_${GROUP}_Tree`]);
  const gardener = kustomization('gardener', ['ops_orchard_apps_Deployment']);
  const root = kustomization('root', named('trees', 'gardener'));

  async function teardown(targets, request) {
    const world = [root, trees, gardener, tree, ...operator('ops/orchard')];
    const { result } = await ask(world, (graph) => planTeardown(graph, { targets, ...request }));
    const waveOf = (name) =>
      result.waves.findIndex(({ steps }) => steps.some((it) => it.object.metadata.name === name));
    return { waveOf, stranded: result.refusals.filter(({ finalizer }) => finalizer === FINALIZER) };
  }

  test.each([[[root, trees, gardener]], [[root, trees]]])(
    'goes after the user of an operator that it prunes',
    async (targets) => {
      const { waveOf, stranded } = await teardown(targets);
      expect([waveOf('trees'), stranded]).toEqual([0, []]);
      expect(waveOf('root')).toBeGreaterThan(0);
    },
  );

  test('may not prune an operator together with its objects, which can be taken in first', async () => {
    expect((await teardown([root])).stranded).toMatchObject([{ cause: 'would-strand', culprit: { name: 'orchard' } }]);
    const { waveOf, stranded } = await teardown([root], { outside: 'take' });
    expect([waveOf('oak'), waveOf('root'), stranded]).toEqual([0, 1, []]);
  });
});

test('a cleanup that is pruned together with what it refers to is warned of', async () => {
  const both = kustomization('apps', ['ns_token__Secret', 'ns_user_example.org_Thing']);
  const { result } = await ask([both, token, user], (graph) => planTeardown(graph, { targets: [both] }));
  expect(result.warnings).toContainEqual(expect.stringMatching(/A prune takes both.*Secret ns.token/));
});

test('what was deployed and is terminating already is torn down too, with its dependents', async () => {
  const target = kustomization('apps', ['ns_stuck_example.org_Thing']);
  const world = [target, stuck, thing('part', { owners: [stuck] })];
  const { result } = await ask(world, (graph) => planTeardown(graph, { targets: [target] }));
  expect(result.scope.objects.map(({ metadata }) => metadata.name)).toEqual(['apps', 'stuck', 'part']);
  const hasty = await ask(world, (graph) => planTeardown(graph, { targets: [target], wait: false }));
  expect(hasty.result.scope.objects.map(({ metadata }) => metadata.name)).toEqual(['apps']);
});

test.each([
  ['1', 0],
  ['0', 1],
  ['-1', 1],
])('a prune in waves, with the user of an operator in wave %s', async (wave, refusals) => {
  const annotations = { 'argocd.argoproj.io/sync-wave': wave };
  const tree = object('Tree', 'ns/oak', { metadata: { finalizers: [FINALIZER], annotations } });
  const resources = [refOf(tree), { group: 'apps', kind: 'Deployment', namespace: 'ops', name: 'orchard' }];
  const app = inNs('Application.argoproj.io', 'app', {
    finalizers: ['resources-finalizer.argocd.argoproj.io'],
    spec: { destination: { server: 'https://kubernetes.default.svc' } },
    status: { resources },
  });
  const world = [app, tree, ...operator('ops/orchard')];
  const { result } = await ask(world, (graph) => planTeardown(graph, { targets: [app] }));
  expect(result.pruned.map(({ object }) => object.metadata.name)).toContain('oak');
  expect(result.refusals.filter(({ finalizer }) => finalizer === FINALIZER)).toHaveLength(refusals);
});

test.each([
  ['apps', ['token']],
  ['other', []],
])('an object of an inventory whose label names %s', async (name, pruned) => {
  const moved = inNs('Secret', 'token', { labels: { 'kustomize.toolkit.fluxcd.io/name': name } });
  const { result } = await ask([apps, moved], (graph) => planTeardown(graph, { targets: [apps] }));
  expect(result.pruned.map(({ object }) => object.metadata.name)).toEqual(pruned);
});

test('a pruned object whose controller is down stops the teardown', async () => {
  const tree = object('Tree', 'ns/oak', { metadata: { finalizers: [FINALIZER] } });
  const target = kustomization('trees', [`ns_oak_${GROUP}_Tree`]);
  const world = [target, tree, ...operator('ops/orchard', { replicas: 0 })];
  const { result } = await ask(world, (graph) => planTeardown(graph, { targets: [target] }));
  expect(result.refusals.filter(({ finalizer }) => finalizer === FINALIZER)).toMatchObject([{ cause: 'would-strand' }]);
});
