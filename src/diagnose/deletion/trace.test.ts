import { expect, test } from 'vitest';
import { deleted, HOUR, NOW, object, ownedBy } from '../../../test/support/world.ts';
import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { GARBAGE_COLLECTOR as COLLECTOR, NAMESPACE_CONTROLLER } from '../../model/deletion.ts';
import { Sieve } from './sieve.ts';
import { prunersIn } from './sought.ts';
import { trace } from './trace.ts';

const sought = { name: 'web-1-a', namespace: 'shop', group: '', plurals: ['pods'] };
const KUBELET = 'system:node:worker';
const PIPELINE = 'system:serviceaccount:ci:deployer';
const POD = 'pods/web-1-a';

/** `second` counts from an hour ago. At the level Metadata, unless `extra` says otherwise. */
function request(second, user, path, { uid, ...extra } = {}) {
  const [plural, name] = path.split('/');
  const group = plural === 'customresourcedefinitions' ? 'apiextensions.k8s.io' : '';
  const namespace = group || plural === 'namespaces' ? undefined : 'shop';
  const at = NOW + (second - HOUR) * 1000;
  return { verb: 'delete', at, user, object: { group, plural, namespace, name, uid }, doubt: 'dry-run', ...extra };
}
const created = (second, extra) => request(second, 'ci', POD, { verb: 'create', doubt: undefined, ...extra });
const SURE = { doubt: undefined };
const AT_ONCE = { isDecisive: true, uid: 'a' };

function blamed(records, terminating?) {
  const sieve = new Sieve(sought);
  for (const record of records) sieve.add(record);
  const found = trace(sieve.records, sought, terminating);
  return found && `${found.steps[0].request.user} ${found.confidence}`;
}

test.each([
  ['one delete, with its options', [request(0, 'ann', POD, SURE)], 'ann certain'],
  ['one that could be a dry run', [request(0, 'ann', POD)], 'ann likely'],
  ['the first of two', [request(0, 'ann', POD, SURE), request(9, 'bob', POD, SURE)], 'ann certain'],
  ['two of which the first could be a dry run', [request(0, 'ann', POD), request(9, 'bob', POD)], 'ann possible'],
  [
    'a dry run that a second delete shows up',
    [request(0, 'ann', POD, AT_ONCE), request(9, 'bob', POD, AT_ONCE)],
    'bob likely',
  ],
  [
    'a dry run that a later read shows up',
    [request(0, 'ann', POD, AT_ONCE), request(9, 'ci', POD, { verb: 'use' })],
    undefined,
  ],
  [
    'a dry run that the garbage collector shows up',
    [
      request(0, 'ann', POD),
      request(59, 'bob', 'deployments/web'),
      request(60, COLLECTOR, POD),
      request(61, 'cy', POD),
    ],
    'bob likely',
  ],
  ['not the kubelet', [request(0, 'ann', POD, { verb: 'evict' }), request(30, KUBELET, POD)], 'ann likely'],
  ['an earlier object, by its creation', [request(0, 'ann', POD), created(5), request(9, 'bob', POD)], 'bob likely'],
  [
    'an earlier object, by its UID',
    [request(0, 'ann', POD, { uid: 'a' }), request(9, 'bob', POD, { uid: 'b' })],
    'bob likely',
  ],
  [
    'an earlier object, by its kubelet',
    [request(0, 'ann', POD), request(1, KUBELET, POD), request(9, 'bob', POD)],
    'bob likely',
  ],
  ['an earlier object, by the time alone', [request(0, 'ann', POD), request(3000, 'bob', POD)], 'bob possible'],
  ['only the deletion of an earlier object', [request(0, 'ann', POD), created(5)], undefined],
  ['a namespace that went before it was made', [request(0, 'ann', 'namespaces/shop'), created(50)], undefined],
  ['another namespace', [request(0, 'ann', 'namespaces/bank')], undefined],
  ['a collection with a selector', [created(0), request(5, 'ann', 'pods', { doubt: 'selector' })], 'ann possible'],
  ['such a collection, and no sign of the object', [request(5, 'ann', 'pods', { doubt: 'selector' })], undefined],
  [
    'such a collection before its namespace',
    [created(0), request(5, 'ann', 'pods', { doubt: 'selector' }), request(900, 'bob', 'namespaces/shop')],
    'bob possible',
  ],
  [
    'a person whose name begins as those of controllers do',
    [
      created(0, { owners: [{ kind: 'Tree', name: 'oak' }] }),
      request(1, 'ann', 'trees/oak'),
      request(9, 'system:admin', POD),
    ],
    'system:admin likely',
  ],
  [
    'a pipeline, long after the owner went',
    [
      created(0, { owners: [{ kind: 'Tree', name: 'oak' }] }),
      request(1, 'ann', 'trees/oak'),
      request(3000, PIPELINE, POD),
    ],
    `${PIPELINE} likely`,
  ],
  [
    'a namespace, after a dry run',
    [
      request(0, 'ann', 'namespaces/shop'),
      request(20, 'bob', 'namespaces/shop'),
      request(25, NAMESPACE_CONTROLLER, 'pods'),
      request(26, 'cy', 'namespaces/shop'),
      request(55, KUBELET, POD),
    ],
    'bob possible',
  ],
  [
    'its own delete before that of its namespace',
    [request(0, 'ann', POD), request(9, 'bob', 'namespaces/shop')],
    'ann likely',
  ],
  [
    'owners, by their names',
    [
      request(0, 'ann', 'deployments/web'),
      request(1, COLLECTOR, 'replicasets/web-1'),
      request(1.5, 'bob', 'secrets/token'),
      request(2, COLLECTOR, POD),
    ],
    'ann likely',
  ],
  ['an owner, by the time alone', [request(0, 'ann', 'trees/oak'), request(1, COLLECTOR, POD)], 'ann possible'],
  [
    'an owner on record, over a namesake',
    [
      created(0, { owners: [{ kind: 'Tree', name: 'oak', uid: 'o' }] }),
      request(1, 'ann', 'trees/oak', { ...SURE, uid: 'o' }),
      request(2, 'bob', 'services/web', SURE),
      request(3, COLLECTOR, POD, SURE),
    ],
    'ann certain',
  ],
  [
    'a cascade that began before the log',
    [request(0, 'ann', 'trees/oak'), request(900, COLLECTOR, POD)],
    `${COLLECTOR} likely`,
  ],
])('an object that is gone: %s', (_, records, expected) => {
  expect(blamed(records)).toBe(expected);
  expect(blamed(records.toReversed())).toBe(expected);
});

const at = (group, plural, namespace, name, uid?) => ({ object: { group, plural, namespace, name, uid } });
const edit = (second, user, name = 'web', plural = 'deployments') =>
  request(second, user, '', { ...at('apps', plural, 'shop', name), verb: 'use', isEdit: true, doubt: undefined });
const own = (name) => `system:serviceaccount:kube-system:${name}`;
const scaledDown = [
  edit(99.5, own('deployment-controller'), 'web-1', 'replicasets'),
  request(100, own('replicaset-controller'), POD, SURE),
];

const UID = '0a1b2c3d-0000-4000-8000-000000000001';
const volume = { name: `pvc-${UID}`, group: '', plurals: ['persistentvolumes'] };
const claim = (second, user, name, uid?) =>
  request(second, user, '', { ...at('', 'persistentvolumeclaims', 'shop', name, uid), ...SURE });
const reclaim = (extra = {}) =>
  request(100, own('csi'), '', {
    ...at('', 'persistentvolumes', undefined, volume.name),
    ...SURE,
    userAgent: 'csi-provisioner/v5',
    ...extra,
  });
const BOUND = { claim: { namespace: 'shop', name: 'data' } };

const FLUX = 'system:serviceaccount:flux:kustomize-controller';
const deployer = (second, user, name) =>
  request(second, user, '', { ...at('kustomize.toolkit.fluxcd.io', 'kustomizations', 'flux', name), ...SURE });
const fluxed = created(0, {
  marks: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux' } },
});
const prune = request(100, FLUX, POD, SURE);

test.each([
  [
    'a scale-down',
    sought,
    [edit(20, 'bob'), edit(99, 'ann'), edit(99.2, 'cy', 'web-api'), ...scaledDown],
    'ann likely',
  ],
  [
    'a rollout that two may have begun',
    sought,
    [edit(20, 'bob'), edit(30, 'ann'), ...scaledDown],
    'ann possible or bob',
  ],
  ['an edit long before', sought, [edit(-900, 'ann'), ...scaledDown], `${own('replicaset-controller')} certain`],
  ['an edit before a delete by hand', sought, [edit(99, 'ann'), request(100, 'bob', POD, SURE)], 'bob certain'],
  [
    'two selectors',
    sought,
    [created(0), ...['ann', 'bob'].map((it, n) => request(n + 1, it, 'pods', { doubt: 'selector' }))],
    'ann possible or bob',
  ],
  [
    'a reclaim, by the claim',
    volume,
    [claim(1, 'ann', 'data'), claim(99, 'bob', 'logs'), reclaim(BOUND)],
    'ann certain',
  ],
  [
    "a reclaim, by the claim's UID",
    volume,
    [claim(1, 'ann', 'data', UID), claim(99, 'bob', 'logs', 'b'), reclaim()],
    'ann certain',
  ],
  [
    'a reclaim, by the time alone',
    volume,
    [claim(90, 'ann', 'data'), claim(99, 'bob', 'logs'), reclaim()],
    'bob possible or ann',
  ],
  [
    'a retained volume that a pipeline deletes',
    volume,
    [claim(99, 'ann', 'data'), reclaim({ ...BOUND, user: PIPELINE, userAgent: 'kubectl/v1' })],
    `${PIPELINE} certain`,
  ],
  [
    'a prune, by its marks',
    sought,
    [fluxed, deployer(98, 'ann', 'apps'), deployer(99, 'bob', 'other'), prune],
    'ann likely',
  ],
  ['a prune after a commit', sought, [fluxed, deployer(99, 'bob', 'other'), prune], `${FLUX} certain`],
  ['a prune, by the time alone', sought, [deployer(99, 'ann', 'apps'), prune], 'ann possible'],
])('what made a controller delete it: %s', (_, target, records, expected) => {
  const asked = { ...target, pruners: prunersIn(bundledCatalogue) };
  const sieve = new Sieve(asked);
  for (const record of records) sieve.add(record);
  const { steps, confidence } = trace(sieve.records, asked);
  const [{ request, rivals }] = steps;
  expect([`${request.user} ${confidence}`, ...rivals.map(({ user }) => user)].join(' or ')).toBe(expected);
});

const terminating = deleted(ownedBy(object('Pod', 'shop/web-1-a'), object('Tree', 'shop/oak')), ['a/b']);

test.each([
  [
    'the request of that moment',
    [request(-20, 'ann', POD), request(0.4, 'bob', POD), request(3, 'cy', POD)],
    'bob likely',
  ],
  ['only a repeat', [request(60, 'cy', POD)], undefined],
  ['a request for another UID', [request(0.4, 'ann', POD, { uid: 'other' })], undefined],
  [
    'its owner',
    [request(-1, 'ann', 'trees/oak'), request(-0.5, 'bob', 'services/web'), request(0.1, COLLECTOR, POD)],
    'ann likely',
  ],
  ['its namespace', [request(-5, 'ann', 'namespaces/shop')], 'ann likely'],
  ['a namespace that was deleted afterwards', [request(60, 'ann', 'namespaces/shop')], undefined],
])('an object that is terminating: %s', (_, records, expected) => {
  expect(blamed(records, terminating)).toBe(expected);
});

test('keeps a bounded number of records, and the owner among them, in either order', () => {
  const noise = (from) => Array.from({ length: 50_000 }, (_, n) => request(from + n / 1000, 'ci', `secrets/s${n}`));
  const records = [...noise(0), request(100, 'ann', 'deployments/web'), request(101, COLLECTOR, POD), ...noise(200)];
  for (const order of [records, records.toReversed()]) {
    const sieve = new Sieve(sought);
    for (const record of order) sieve.add(record);
    expect(sieve.records.length).toBeLessThan(31_000);
    expect(trace(sieve.records, sought).steps[0].request.user).toBe('ann');
  }
});
