import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { deleted, object, operator } from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { withImpact } from './advice-impact.ts';
import { explain } from './diagnose.ts';

test.each([
  [true, ['keep', 'scale-up data']],
  [false, ['scale-up']],
])('the advice on a stopped GitOps controller, with prune: %s', async (prune, expected) => {
  const group = 'kustomize.toolkit.fluxcd.io';
  const status = { inventory: { entries: [{ id: 'prod_data__PersistentVolumeClaim' }] } };
  const pruner = deleted(object(`Kustomization.${group}`, 'flux/k', { spec: { prune }, status }), [
    'finalizers.fluxcd.io',
  ]);
  const rule = { apiGroups: [group], resources: ['kustomizations'] };
  const world = [
    pruner,
    object('PersistentVolumeClaim', 'prod/data'),
    ...operator('flux/kustomize-controller', { rule, replicas: 0 }),
  ];
  const { result } = await ask(world, (graph) => {
    const found = graph.find(refOf(pruner));
    return found.state === 'present' ? explain(graph, [found.object]).map((it) => withImpact(graph, it)) : [];
  });
  const prunedIn = (impact = []) => impact.flatMap(({ object }) => (object.namespace === 'prod' ? object.name : []));
  expect(result[0].advice.map(({ repair, impact }) => [repair.type, ...prunedIn(impact)].join(' '))).toEqual(expected);
});
