import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { EVERYTHING, object, rights } from '../../test/support/world.ts';
import { surroundingsOf } from './surroundings.ts';

const target = object('Secret', 'shop/token');
const far = ['ConfigMap', 'Service'].map((kind) => object(kind, `park/${kind.toLowerCase()}`));

test.each([
  ['the accounts of another namespace', 'system:serviceaccounts:park', 'editor', ['service']],
  ["the target's accounts", 'system:serviceaccounts:shop', 'editor', ['configmap', 'service']],
  ['every account', 'system:serviceaccounts', 'editor', ['configmap', 'service']],
  ['every account, as Kubernetes does', 'system:serviceaccounts', 'system:discovery', ['service']],
])('what is read of a namespace that gives rights to %s', async (_, group, role, names) => {
  const binding = object('RoleBinding', 'park/b', {
    roleRef: { name: role },
    subjects: [{ kind: 'Group', name: group }],
  });
  const { result } = await ask([target, binding, ...far], (graph) => surroundingsOf(graph, [target]));
  const read = result.objects.map(({ metadata }) => metadata.name);
  expect(['configmap', 'service'].filter((name) => read.includes(name))).toEqual(names);
});

const WORKERS = { apiGroups: ['apps'], resources: ['deployments'] };

test.each([
  ['a Secret', 'may edit Deployments', 'Secret', WORKERS, ['worker']],
  ['a Secret', 'may only read them', 'Secret', { ...WORKERS, verbs: ['get'] }, []],
  ['a Secret', 'may do anything', 'Secret', EVERYTHING, []],
  ['a Secret', 'may edit ConfigMaps', 'Secret', { apiGroups: [''], resources: ['configmaps'] }, []],
  ['what no annotation names', 'may edit Deployments', 'Job', WORKERS, []],
])('what is read elsewhere for %s, if an operator %s', async (_, __, kind, rule, names) => {
  const target = object(kind, 'shop/target');
  const world = [target, ...far, object('Deployment', 'park/worker'), ...rights('keeper', 'ops/keeper', rule)];
  const { result } = await ask(world, (graph) => surroundingsOf(graph, [target]));
  const read = result.objects.map(({ metadata }) => metadata.name);
  expect(['configmap', 'worker'].filter((name) => read.includes(name))).toEqual(names);
});
