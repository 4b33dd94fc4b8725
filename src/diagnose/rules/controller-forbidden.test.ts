import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { event, FINALIZER, logLine, operator, rights, stuck } from '../../../test/support/world.ts';

const DENIAL = 'trees "oak" is forbidden: User "system:serviceaccount:ops:keeper" cannot update resource "trees"';
const UNBOUND = operator('ops/keeper', { without: ['ClusterRoleBinding'] });
const DENIED = { logs: { keeper: [logLine(stuck(), { error: DENIAL })] } };

test.each([
  [
    'its binding was deleted',
    UNBOUND,
    {},
    { confidence: 'likely', evidence: expect.stringContaining('bound to nobody') },
  ],
  ['its log says so too', UNBOUND, DENIED, { confidence: 'certain' }],
  ['its account was deleted', operator('ops/keeper', { without: ['ServiceAccount'] }), {}, { confidence: 'likely' }],
  [
    'the server rejects the token of that account',
    operator('ops/keeper', { without: ['ServiceAccount'] }),
    { logs: { keeper: ['E0101 11:59:00.000000 1 reflector.go:150] failed to list *v1.Tree: Unauthorized'] } },
    { confidence: 'certain' },
  ],
  [
    'an Event says that another right is missing',
    [
      ...operator(),
      event(stuck(), 'secrets "k" is forbidden: User "system:serviceaccount:a:b" cannot get resource "secrets"'),
    ],
    {},
    { confidence: 'likely' },
  ],
])('a controller is forbidden when %s', async (_, others, circumstances, expected) => {
  expect(await why(stuck(), others, circumstances)).toMatchObject([
    { cause: 'controller-forbidden', culprit: 'Deployment ops/keeper', finalizer: FINALIZER, repairs: [], ...expected },
  ]);
});

test.each([
  [
    'the server grants what no binding shows',
    UNBOUND,
    { reply: ({ op }) => op === 'access' && { allowed: true } },
    'unknown',
  ],
  [
    'it fails at something else',
    UNBOUND,
    { logs: { keeper: [logLine(stuck(), { error: 'roots too deep' })] } },
    'cleanup-failing',
  ],
  ['a cloud refuses it', [...operator(), event(stuck(), 'DeleteBucket: 403 Forbidden')], {}, 'cleanup-failing'],
  [
    'it is only an application with a like name',
    operator('shop/orchard-shop', { without: ['ClusterRole', 'ClusterRoleBinding'] }),
    {},
    'unknown',
  ],
])('a controller is not forbidden when %s', async (_, others, circumstances, cause) => {
  expect(await why(stuck(), others, circumstances)).toMatchObject([{ cause }]);
});

test('a role is not called unbound when the bindings could not be read', async () => {
  expect(await why(stuck(), operator(), { unreadable: ['ClusterRoleBinding'] })).toMatchObject([
    {
      cause: 'unknown',
      evidence: expect.not.stringContaining('bound to nobody'),
      gaps: ['clusterrolebindings.rbac.authorization.k8s.io'],
    },
  ]);
});

const denied = (verb, resource, account = 'ops:keeper') =>
  `${resource} is forbidden: User "system:serviceaccount:${account}" cannot ${verb} resource "${resource}" in API group "" at the cluster scope`;
const about = (error) => logLine(stuck(), { error });
const inPassing = (error) => `E0101 11:59:00.000000 1 reflector.go:150] Failed to watch: ${error}`;
const READER = rights('reader', 'ops/keeper', { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list'] });

test.each([
  ['its own account, on another kind', about(denied('get', 'secrets')), [], 'controller-forbidden'],
  ['the same, in a line about no object', inPassing(denied('list', 'secrets')), [], 'controller-forbidden'],
  ['a right that it has by now', about(denied('get', 'secrets')), READER, 'unknown'],
  ['the same, in a line about no object', inPassing(denied('list', 'secrets')), READER, 'unknown'],
  ['a verb that it still lacks', about(denied('delete', 'secrets')), READER, 'controller-forbidden'],
  ['an Event', inPassing(denied('create', 'events')), [], 'unknown'],
  ['an Event about the object', about(denied('create', 'events')), [], 'unknown'],
  ['an account that it impersonates', about(denied('delete', 'secrets', 'shop:deployer')), [], 'cleanup-failing'],
  ['a token, while its own account is sound', about('cannot reach the registry: Unauthorized'), [], 'cleanup-failing'],
])('a denial of %s', async (_, line, others, cause) => {
  expect(await why(stuck(), [...operator(), ...others], { logs: { keeper: [line] } })).toMatchObject([{ cause }]);
});

test('a denial does not hide what else fails', async () => {
  const logs = { keeper: [about('roots too deep'), about(denied('get', 'secrets'))] };
  expect(await why(stuck(), operator(), { logs })).toMatchObject([
    { cause: 'controller-forbidden', evidence: expect.stringContaining('roots too deep') },
  ]);
});
