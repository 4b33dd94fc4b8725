import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { deleted, event, object, operator } from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { withImpact } from './advice-impact.ts';
import { explain } from './diagnose.ts';

test.each([
  [0, true, ['keep', 'scale-up data']],
  [0, false, ['scale-up']],
  [1, true, ['by-hand data', 'release']],
])('the advice on a failing GitOps controller with %i replicas, and prune: %s', async (replicas, prune, expected) => {
  const group = 'kustomize.toolkit.fluxcd.io';
  const status = { inventory: { entries: [{ id: 'prod_data__PersistentVolumeClaim' }] } };
  const pruner = deleted(object(`Kustomization.${group}`, 'flux/k', { spec: { prune }, status }), [
    'finalizers.fluxcd.io',
  ]);
  const rule = { apiGroups: [group], resources: ['kustomizations'] };
  const world = [
    pruner,
    object('PersistentVolumeClaim', 'prod/data'),
    ...operator('flux/kustomize-controller', { rule, replicas }),
    event(pruner, 'pruning failed'),
  ];
  const { result } = await ask(world, (graph) => {
    const found = graph.find(refOf(pruner));
    return found.state === 'present' ? explain(graph, [found.object]).map((it) => withImpact(graph, it)) : [];
  });
  const prunedIn = (impact = []) => impact.flatMap(({ object }) => (object.namespace === 'prod' ? object.name : []));
  expect(
    result[0].advice.map(({ repair, impact }) => [repair?.type ?? 'by-hand', ...prunedIn(impact)].join(' ')),
  ).toEqual(expected);
});
