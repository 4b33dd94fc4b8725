import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { EVERYTHING, object, rights, stuck, TREES, withMetadata, workload } from '../../test/support/world.ts';
import { writersOf } from './rbac.ts';

const grant = (rule, subject = 'ops/keeper') => rights('r', subject, rule);
const local = (home, roleKind = 'Role') => [
  object(roleKind, roleKind === 'Role' ? `${home}/r` : 'r', { rules: [{ ...TREES, verbs: ['patch'] }] }),
  object('RoleBinding', `${home}/r`, {
    roleRef: { kind: roleKind, name: 'r' },
    subjects: [{ kind: 'ServiceAccount', name: 'keeper' }],
  }),
];
const bootstrapped = (name) => {
  const [role, binding] = rights(name, 'ops/keeper', EVERYTHING);
  return [role, withMetadata(binding, { labels: { 'kubernetes.io/bootstrapping': 'rbac-defaults' } })];
};

function writers(objects, circumstances?) {
  const graph = graphOf([stuck(), ...objects], circumstances);
  return writersOf(graph, graph.resourceOf(stuck()), 'shop');
}

test.each([
  ['a rule for the kind', grant(TREES), ['ops/keeper explicitly']],
  ['a rule for its group', grant({ ...TREES, resources: ['*'] }), ['ops/keeper explicitly']],
  ['a wildcard', grant({ ...EVERYTHING, verbs: ['*'] }), ['ops/keeper']],
  ['a Role in its namespace', local('shop'), ['shop/keeper explicitly']],
  ['a ClusterRole that is bound in its namespace', local('shop', 'ClusterRole'), ['shop/keeper explicitly']],
  [
    'an account that is named as a User',
    grant(TREES, { kind: 'User', name: 'system:serviceaccount:ops:keeper' }),
    ['ops/keeper explicitly'],
  ],
  [
    "a namespace's group",
    [...grant(TREES, { kind: 'Group', name: 'system:serviceaccounts:ops' }), workload('Deployment', 'ops/x')],
    ['ops/default explicitly'],
  ],
  ['an account that someone added to cluster-admin', bootstrapped('cluster-admin'), ['ops/keeper']],
  ["Kubernetes' own binding", bootstrapped('system:controller:generic-garbage-collector'), []],
  ['a Role in another namespace', local('park'), []],
  ['verbs that do not edit', grant({ ...TREES, verbs: ['get', 'create', 'delete'] }), []],
  ['only its status', grant({ ...TREES, resources: ['trees/status'] }), []],
  ['a kind of the same name in another group', grant({ ...TREES, apiGroups: ['other.test'] }), []],
])('who may edit a Tree, given %s', (_, objects, expected) => {
  const { grants } = writers(objects);
  expect(
    grants.map(({ account, explicit }) => `${account.namespace}/${account.name}${explicit ? ' explicitly' : ''}`),
  ).toEqual(expected);
});

test.each([
  ['with no binding', grant(TREES).slice(0, 1), [], 1],
  ['with its binding', grant(TREES), [], 0],
  ['that does not name the kind', grant(EVERYTHING).slice(0, 1), [], 0],
  ['whose bindings cannot be read', grant(TREES), ['ClusterRoleBinding'], 0],
])('a role %s is unbound or not', (_, objects, unreadable, count) => {
  expect(writers(objects, { unreadable }).unboundRoles).toHaveLength(count);
});
