import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { object } from '../../test/support/world.ts';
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
