import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { bundledCatalogue } from '../../catalogue/bundled.ts';
import { builtin } from '../../model/builtins.ts';
import { nameKey, refOf } from '../../model/ref.ts';
import { apiVersionOf } from '../../model/resource.ts';
import { planRestore } from './plan.ts';
import { SavedRun } from './run.ts';

const custom = (group, kind, namespaced = true) => ({ group, version: 'v1', kind, plural: '', namespaced });
const widget = custom('example.com', 'Widget');
const UID = 'c0ffee12-3456-4789-abcd-0123456789ab';
const DELETED = '2026-01-01T00:00:00Z';

const object = (resource, name, { metadata, ...fields } = {}) => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  metadata: { name, uid: `uid-${name}`, ...(resource.namespaced && { namespace: 'shop' }), ...metadata },
  ...fields,
});
const edit = (it, metadata, fields) => ({ ...it, ...fields, metadata: { ...it.metadata, ...metadata } });
const anew = (it, fields) => edit(it, { uid: 'new' }, fields);
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});

/** Every name can be read, and only `live` has any. A saved object was deleted, unless it comes with an intent. */
function restore(saved, live = [], catalogue = bundledCatalogue) {
  const there = new Map([object(builtin.namespace, 'shop'), ...live].map((it) => [nameKey(refOf(it)), it]));
  const entries = saved.map((it) => ({ intent: 'delete', ...(it.object ? it : { object: it }) }));
  if (saved.some(({ kind }) => kind === 'Namespace')) there.delete('Namespace  shop');
  const run = new SavedRun(entries, { has: () => true, get: (key) => there.get(key) });
  const refersTo = ({ uses = [] }) => uses.map(refOf);
  const { plan, warnings, blocked } = planRestore(run, catalogue, refersTo);
  const outline = ({ action, object }) => `${action === 'recreate' ? '' : `${action} `}${object.metadata.name}`;
  return {
    steps: plan.waves.flat(),
    waves: plan.waves.map((steps) => steps.map(outline).join()),
    losses: warnings.filter((line) => line.startsWith('Not as it was')).join('\n'),
    warnings,
    blocked,
  };
}

test('a Helm release comes back without its delete hooks, and without the revision that marked its uninstall', () => {
  const hook = (resource, name, events) =>
    object(resource, name, { metadata: { annotations: { 'helm.sh/hook': events } } });
  const { waves, blocked } = restore([
    hook(builtin.job, 'running', 'pre-upgrade, pre-delete'),
    hook(builtin.secret, 'login', 'post-delete'),
    hook(builtin.configMap, 'shared', 'pre-install,pre-delete'),
    object(builtin.secret, 'revision', { metadata: { annotations: { 'unmoor.dev/uninstall': 'v1' } } }),
  ]);
  expect([waves, blocked]).toEqual([['shared'], false]);
});

describe('order', () => {
  test('containers, accounts and data come first, controllers after their objects, and webhooks last', () => {
    const needed = object(widget, 'needed');
    const owner = object(widget, 'owner', { uses: [object(widget, 'dependent'), needed] });
    const token = object(builtin.secret, 'token');
    const { waves, warnings } = restore([
      object(builtin.validatingWebhook, 'webhook'),
      object(builtin.deployment, 'controller'),
      object(widget, 'dependent', { metadata: ownedBy(owner) }),
      owner,
      needed,
      token,
      object(builtin.serviceAccount, 'account', { uses: [token] }),
      object(builtin.namespace, 'shop'),
    ]);
    expect(waves).toEqual(['shop', 'account', 'token', 'needed', 'owner', 'dependent', 'controller', 'webhook']);
    expect(warnings).toEqual([]);
  });

  const owner = object(widget, 'owner', { metadata: { uid: UID } });
  const password = object(builtin.secret, 'password', { metadata: ownedBy(owner), data: { value: 'b2xk' } });
  const far = object(builtin.secret, 'far', { metadata: { labels: { 'unmoor.dev/parent-uid': UID } } });
  const free = (it) => edit(it, { ownerReferences: [], labels: {} });
  const cycle = edit(owner, ownedBy(object(widget, 'other')));
  test.each([
    [
      'data that the owner would make anew',
      [owner, password, far],
      [],
      ['password,far', 'owner', 'attach password,attach far'],
    ],
    [
      'what a killed restore left',
      [owner, password, far],
      [anew(owner), anew(free(password)), anew(free(far))],
      ['attach password,attach far'],
    ],
    ['a dependent that outlived its owner', [owner, password], [free(password)], ['owner', 'attach password']],
    [
      'one that the run detached',
      [owner, { intent: 'change', object: password }],
      [free(password)],
      ['owner', 'attach password'],
    ],
    ['a cycle', [cycle, object(widget, 'other', { metadata: ownedBy(owner) })], [], ['other', 'owner', 'attach other']],
    ['not one with a new controller', [owner, password], [edit(password, ownedBy(object(widget, 'b')))], ['owner']],
    ['not one that is attached', [owner, password], [anew(owner), anew(edit(password, ownedBy(anew(owner))))], []],
    ['not one whose owner never went', [owner, password], [owner, free(password)], []],
  ])('attaches afterwards: %s', (_, saved, live, waves) => {
    expect(restore(saved, live)).toMatchObject({ waves, blocked: false });
  });
});

describe('what is left out', () => {
  const set = object(builtin.replicaSet, 'set');
  const pod = (phase, metadata, spec) => object(builtin.pod, 'pod', { metadata, spec, status: { phase } });
  const cronJob = (concurrencyPolicy) => object(builtin.cronJob, 'cron', { spec: { concurrencyPolicy } });
  const job = (conditions) => object(builtin.job, 'job', { metadata: ownedBy(cronJob()), status: { conditions } });
  const service = (spec) => [
    object(builtin.service, 'web', { spec }),
    object(custom('', 'Endpoints'), 'web', { metadata: { uid: 'e' } }),
  ];
  const scratch = pod('Running', {}, { volumes: [{ name: 'tmp', ephemeral: {} }] });
  const parent = object(widget, 'w', { metadata: { uid: UID } });
  const child = (name, resource = builtin.deployment) => object(resource, name, { metadata: ownedBy(parent) });

  test.each([
    ['a Pod of a restored ReplicaSet', [set, pod('Running', ownedBy(set))], ['set']],
    ['not one whose ReplicaSet is not in the run', [pod('Running', ownedBy(set))], ['pod']],
    ['a Pod that succeeded', [pod('Succeeded')], []],
    ['a Pod that failed', [pod('Failed')], []],
    [
      'not one that its deletion stopped',
      [pod('Failed', { deletionTimestamp: DELETED }, { restartPolicy: 'Always' })],
      ['pod'],
    ],
    ["a CronJob's finished Job", [cronJob('Forbid'), job([{ type: 'Complete', status: 'True' }])], ['cron']],
    ['not its running Job', [cronJob('Forbid'), job([])], ['job', 'cron', 'attach job']],
    ['the Endpoints of a Service with a selector', service({ selector: { app: 'web' } }), ['web']],
    ['not those that someone wrote', service({}), ['web,web']],
    ['an ephemeral claim', [scratch, object(builtin.claim, 'pod-tmp', { metadata: ownedBy(scratch) })], ['pod']],
    ...[UID, UID.slice(0, 5), UID.slice(-12), hash('sha256', UID).slice(0, 10)].map((suffix) => [
      `a child named w-${suffix}, and its own child`,
      [parent, child(`w-${suffix}`), object(builtin.replicaSet, 'set', { metadata: ownedBy(child(`w-${suffix}`)) })],
      ['w'],
    ]),
    ['not a child with another suffix', [parent, child('w-c0ffe1')], ['w', 'w-c0ffe1']],
  ])('%s', (_, saved, waves) => {
    expect(restore(saved)).toMatchObject({ waves, blocked: false });
  });

  test('a child named after the UID of a parent that never went comes back', () => {
    expect(restore([parent, child(`w-${UID}`)], [parent]).waves).toEqual([`w-${UID}`]);
  });

  test('a Secret named after the UID is a loss', () => {
    expect(restore([parent, child(`w-${UID}`, builtin.secret)]).losses).toContain(`Secret shop/w-${UID}`);
  });

  test('a Job stays away from a living CronJob that allows one run at a time', () => {
    expect(restore([job([])], [cronJob('Forbid')])).toMatchObject({ waves: [], blocked: true });
    expect(restore([job([])], [cronJob('Allow')])).toMatchObject({ waves: ['job'], blocked: false });
  });
});

describe('a name that is in use', () => {
  const password = object(builtin.secret, 's', { metadata: { annotations: { note: '1' } }, data: { value: 'b2xk' } });
  const account = object(builtin.serviceAccount, 'default', { imagePullSecrets: [{ name: 'registry' }] });
  const policy = object(custom('networking.k8s.io', 'NetworkPolicy'), 'deny', { spec: { policyTypes: ['Ingress'] } });

  test.each([
    ['the object that never went', password, password, [], ''],
    ['an equal one', password, edit(password, { uid: 'new', annotations: { note: '2' } }), [], ''],
    [
      'another setting in an annotation',
      password,
      edit(password, { uid: 'new', annotations: { note: 'public' } }),
      [],
      /annotations.note/,
    ],
    [
      'a rule that the saved one lacked',
      policy,
      anew(policy, { spec: { ...policy.spec, ingress: [{}] } }),
      [],
      /spec.ingress/,
    ],
    [
      'other data',
      password,
      anew(password, { data: { value: 'bmV3' } }),
      [],
      /Secret shop\/s: .* differs in data.value\.$/,
    ],
    ['a missing annotation', password, edit(password, { uid: 'new', annotations: {} }), [], /annotations.note/],
    [
      'one that is being deleted',
      password,
      edit(password, { uid: 'new', deletionTimestamp: DELETED }),
      [],
      /restore again/,
    ],
    ['a bare default account', account, anew(account, { imagePullSecrets: [] }), ['default'], ''],
  ])('%s', (_, saved, live, waves, loss) => {
    const result = restore([saved], [live]);
    expect(result).toMatchObject({ waves, blocked: Boolean(loss) });
    expect(result.losses).toMatch(loss);
  });
});

describe('a claim', () => {
  const claim = object(builtin.claim, 'data', { spec: { volumeName: 'disk' }, status: { phase: 'Bound' } });
  const ours = { namespace: 'shop', name: 'data', uid: 'uid-data' };
  const volume = (policy, claimRef = ours) =>
    object(builtin.volume, 'disk', { spec: { persistentVolumeReclaimPolicy: policy, claimRef } });
  const retained = { intent: 'change', object: volume('Delete'), unedited: volume('Delete') };
  const rebound = volume('Retain', { ...ours, uid: 'new' });

  test.each([
    ['that was Retain all along', [], [volume('Retain')], ['data', 'bind data']],
    ['that someone has made available', [], [volume('Retain', null)], ['data', 'bind data']],
    ['that the run retained', [retained], [volume('Retain')], ['data', 'bind data', 'reclaim-policy disk']],
    ['after a kill between the two writes', [retained], [anew(claim), rebound], ['reclaim-policy disk']],
    ['whose object was deleted under Retain', [volume('Retain')], [], ['data,disk', 'bind data']],
    ['whose cleanup was skipped', [{ intent: 'release', object: volume('Delete') }], [], ['data,disk', 'bind data']],
    ['that went from under the living claim', [volume('Retain')], [claim], ['disk', 'bind data']],
    ['and keeps it Retain if the claim never went', [retained], [claim, volume('Retain')], []],
  ])('gets the volume %s', (_, saved, live, waves) => {
    expect(restore([claim, ...saved], live)).toMatchObject({ waves, blocked: false });
  });

  test.each([
    ['was destroyed', [volume('Delete')], [], 'no longer exists'],
    ['is gone, and not in the run', [], [], 'no longer exists'],
    ['is being destroyed', [volume('Delete')], [volume('Delete')], 'is being destroyed'],
    ['was recycled', [], [volume('Recycle', null)], 'is wiped'],
    ['has another claim', [retained], [volume('Retain', { ...ours, name: 'b' })], 'has since been claimed'],
    ['has had another claim of its name', [retained], [rebound], 'has since been claimed'],
  ])('is a loss, and only holds its name, if the volume %s', (_, saved, live, why) => {
    const { waves, blocked, losses } = restore([claim, ...saved], live);
    expect([waves, blocked]).toEqual([['data'], true]);
    expect(losses).toContain(
      `PersistentVolumeClaim shop/data: it has no data, and stays Pending: its volume disk ${why}`,
    );
  });

  test('is bound before a LimitRange comes back that it may exceed', () => {
    const limits = object({ ...builtin.resourceQuota, kind: 'LimitRange' }, 'limits');
    expect(restore([claim, limits], [volume('Retain')]).waves).toEqual(['data', 'bind data', 'limits']);
  });

  test('is a loss too if it was saved before its status showed the binding', () => {
    const { blocked, losses } = restore([{ ...claim, status: { phase: 'Pending' } }], [volume('Delete')]);
    expect([blocked, losses]).toEqual([true, expect.stringContaining('is being destroyed')]);
  });

  test('is a loss if a blank one has its name, and the volume is not touched', () => {
    const blank = anew(claim, { spec: { volumeName: 'other' } });
    expect(restore([claim, retained], [blank, volume('Retain')])).toMatchObject({ waves: [], blocked: true });
  });

  test('has to be there before its StatefulSet is', () => {
    const set = object(builtin.statefulSet, 'db', { spec: { volumeClaimTemplates: [{ metadata: { name: 'data' } }] } });
    const { steps } = restore([set, object(builtin.claim, 'data-db-0'), object(builtin.claim, 'data-db-other-0')]);
    expect(steps.at(-1).restore.claims).toEqual(['data-db-0']);
  });
});

describe('a volume snapshot', () => {
  const group = 'snapshot.storage.k8s.io';
  const snapshot = object(custom(group, 'VolumeSnapshot'), 'nightly', {
    spec: { source: { persistentVolumeClaimName: 'data' } },
    status: { boundVolumeSnapshotContentName: 'content', readyToUse: true },
  });
  const ref = { namespace: 'shop', name: 'nightly' };
  const content = (deletionPolicy, spec) =>
    object(custom(group, 'VolumeSnapshotContent', false), 'content', {
      metadata: { annotations: { 'snapshot.storage.kubernetes.io/volumesnapshot-being-deleted': 'yes' } },
      spec: {
        deletionPolicy,
        source: { volumeHandle: 'v' },
        volumeSnapshotRef: { ...ref, uid: 'uid-nightly' },
        ...spec,
      },
      status: { snapshotHandle: 'stored' },
    });
  const imported = { deletionPolicy: 'Retain', source: { snapshotHandle: 'stored' }, volumeSnapshotRef: ref };

  test.each([
    ['is still there', [], [content('Retain')], 'restored-uid-nightly'],
    ['was deleted under Retain', [content('Retain')], [], 'content'],
    ['was released', [{ intent: 'release', object: content('Delete') }], [], 'content'],
  ])('imports the stored snapshot, and takes no new one, if its content %s', (_, saved, live, name) => {
    const { steps, blocked } = restore([snapshot, ...saved], live);
    const of = (kind) => steps.find(({ object }) => object.kind === kind).object;
    expect([blocked, steps.length, steps.at(-1).action]).toEqual([false, 3, 'wait']);
    expect(of('VolumeSnapshot').spec.source).toEqual({ volumeSnapshotContentName: name });
    const { metadata, spec, status } = of('VolumeSnapshotContent');
    expect([metadata.name, metadata.annotations, spec, status]).toEqual([name, {}, imported, undefined]);
  });

  test('binds a content that was imported in the first place', () => {
    const { waves } = restore([snapshot], [content('Retain', { source: imported.source })]);
    expect(waves).toEqual(['nightly,patch content', 'wait nightly']);
  });

  test.each([
    ['was destroyed', [snapshot, content('Delete')], []],
    ['is being destroyed', [snapshot], [content('Delete')]],
    ['belongs to another', [snapshot], [content('Retain', { volumeSnapshotRef: { ...ref, uid: 'another' } })]],
    ['was never made', [{ ...snapshot, status: {} }], []],
  ])('is a loss, and stays away, if its content %s', (_, saved, live) => {
    expect(restore(saved, live)).toMatchObject({ waves: [], losses: expect.stringContaining('shop/nightly') });
  });
});

test('an object whose cleanup destroyed its data is a loss, unless we skipped that cleanup', () => {
  const entry = { finalizer: 'example.com/db', match: 'exact', controller: {}, destroys: 'data' };
  const catalogue = { ...bundledCatalogue, finalizers: [entry] };
  const database = object(widget, 'db', { metadata: { finalizers: [entry.finalizer] } });
  expect(restore([database], [], catalogue).losses).toContain('Widget shop/db');
  expect(restore([{ intent: 'release', object: database }], [], catalogue).blocked).toBe(false);
});

test.each([
  [
    'half-way',
    builtin.statefulSet,
    { replicas: 3, updatedReplicas: 1, currentRevision: 'a', updateRevision: 'b' },
    true,
  ],
  ['over', builtin.statefulSet, { replicas: 3, updatedReplicas: 3, currentRevision: 'a', updateRevision: 'b' }, false],
  ['never begun', builtin.statefulSet, { replicas: 3, currentRevision: 'a', updateRevision: 'a' }, false],
  ['half-way', builtin.daemonSet, { currentNumberScheduled: 3, updatedNumberScheduled: 1 }, true],
  ['over', builtin.daemonSet, { currentNumberScheduled: 3, updatedNumberScheduled: 3 }, false],
])(
  'a rollout that was %s is a loss only if it left Pods at an earlier revision (%#)',
  (_, resource, status, blocked) => {
    expect(restore([object(resource, 'db', { status })])).toMatchObject({ waves: ['db'], blocked });
  },
);
