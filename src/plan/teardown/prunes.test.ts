import { expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import { CLEANUP, inNs, kustomization, thing } from '../../../test/support/impact.ts';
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
