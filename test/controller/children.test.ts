import { randomUUID } from 'node:crypto';
import { defineKind, done, refuse, wait } from 'unmoor/controller';
import { describe, expect, test } from 'vitest';
import { witnessOf } from '../../src/controller/witness.ts';
import { cleanupStatusesOf } from '../../src/model/conventions.ts';
import { integerOf } from '../../src/model/exact-json.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { ownerReference, webhookConfiguration } from '../support/manifests.ts';
import { gate, shows, workspace } from './support.ts';
import {
  ConfigMap,
  FINALIZER,
  interceptConfigMaps,
  plane,
  useControlPlane,
  Widget,
  withController,
} from './widgets.ts';

useControlPlane();

/** Makes one ConfigMap for each entry of `spec.children`. */
const family = {
  children: [ConfigMap],
  reconcile: ({ spec }, { child }) => Promise.all(spec.children.map((desired) => child(ConfigMap, desired))),
};
const named = (...names) => ({ spec: { children: names.map((name) => ({ metadata: { name } })) } });
const messageOf = ({ status }) => status.conditions[0].message;

/** A proxy that holds back the events of one resource, or those that `from` picks and all after, until the test ends. */
async function withFrozenWatch({ onTestFinished }, resource, { from = () => true, ...hooks }) {
  const thaw = gate();
  const onEvent = (call, { object }) => (call.resource === resource && from(object) ? thaw.opened : undefined);
  const proxy = await startProxy(plane, { ...hooks, onEvent });
  onTestFinished(() => {
    thaw.open();
    return proxy.stop();
  });
  return { kubeconfig: proxy.kubeconfig, thaw: thaw.open };
}

describe.concurrent('results', () => {
  test('the finalizer is stored before reconcile runs, and stays until cleanup is done', async (context) => {
    const stored = [];
    let result = () => wait('draining', { on: { kind: 'Node', name: 'one' } });
    const { space, running } = await withController(context, {
      reconcile: async (widget) => void stored.push((await plane.get(widget)).metadata.finalizers),
      cleanup: () => result(),
    });
    await space.create(Widget, 'w', { metadata: { finalizers: ['other.example/keep'] } });
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w');
    const cleanupShows = (status) =>
      space.until(Widget, 'w', (widget) => expect(cleanupStatusesOf(widget)).toEqual({ [FINALIZER]: status }));
    await cleanupShows({ state: 'waiting', message: 'draining', on: { kind: 'Node', name: 'one' } });
    expect(running.errors()).toEqual([]);
    result = () => Promise.reject(new Error('the cloud is down'));
    await cleanupShows({ state: 'failing', message: 'the cloud is down' });
    result = () => refuse('it holds data');
    await cleanupShows({ state: 'refused', message: 'it holds data' });
    result = () => undefined;
    await space.patch(Widget, 'w', { metadata: { annotations: { confirmed: 'yes' } } });
    const released = await space.until(Widget, 'w', ({ metadata }) => metadata.finalizers.length === 1);
    expect(released.metadata).toMatchObject({ finalizers: ['other.example/keep'] });
    expect(released.metadata.annotations).toEqual({ confirmed: 'yes' });
    expect(stored).toEqual([['other.example/keep', FINALIZER]]);
    const { items } = await plane.client.list(defineKind({ apiVersion: 'v1', kind: 'Event' }), {
      namespace: space.namespace,
    });
    expect(items.map(({ reason, message }) => `${reason}: ${message}`).sort()).toEqual([
      'Failing: the cloud is down',
      'Refused: it holds data',
    ]);
  });

  test('a 64-bit integer that is passed on keeps every digit, and works as a number', async (context) => {
    const { space } = await withController(context, {
      reconcile: ({ spec }, { setStatus }) =>
        setStatus({ id: spec.id, positive: JSON.parse(JSON.stringify(spec)).id > 0 }),
    });
    await space.create(Widget, 'w', { spec: { id: integerOf(9223372036854775001n) } });
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.patch(Widget, 'w', { spec: { id: integerOf(9223372036854775002n) } });
    await space.until(Widget, 'w', ({ status }) => `${status.id} ${status.positive}` === '9223372036854775002 true');
  });

  test('reporting a new error each time does not cut the back-off short', async (context) => {
    const times = [];
    const reconcile = () => Promise.reject(new Error(`request ${times.push(performance.now())} failed`));
    const { space } = await withController(context, { reconcile }, { backoff: { initial: 1000, max: 1000 } });
    await space.create(Widget, 'w');
    await eventually(() => times.length >= 3);
    expect(times[2] - times[0]).toBeGreaterThan(1500);
  });

  test("status, Events and rechecks repeat without writes, and other controllers' conditions stay", async (context) => {
    const { space, running } = await withController(context, {
      reconcile(_widget, { setStatus, setCondition, event }) {
        setStatus({ size: 3 });
        setCondition({ type: 'Sized', status: 'True', reason: 'Measured' });
        event('Normal', 'Measured', 'it is 3');
        return done({ recheckAfter: 10 });
      },
    });
    await space.create(Widget, 'w');
    await eventually(async () => (await running.passes('done')) > 10);
    expect(await running.writes()).toBe(3);
    const { metadata } = await space.get(Widget, 'w');
    const status = { conditions: [{ type: 'Theirs', status: 'False' }], size: 1 };
    await plane.client.patch(Widget, metadata, { type: 'merge', body: { status } }, { subresource: 'status' });
    const widget = await space.until(Widget, 'w', ({ status }) => status.size === 3);
    expect(widget.status).toMatchObject({
      observedGeneration: 1,
      conditions: [{ type: 'Theirs' }, { type: 'Sized' }, { type: 'Ready' }],
    });
  });

  test('a conflict is retried without an error', async (context) => {
    const { space, running } = await withController(context, {
      async reconcile({ spec }, { update }) {
        if (!spec) await space.patch(Widget, 'w', { spec: { theirs: 1 } });
        await update({ spec: { ours: 1 } });
      },
    });
    await space.create(Widget, 'w');
    expect((await space.until(Widget, 'w', shows('Reconciled'))).spec).toEqual({ theirs: 1, ours: 1 });
    expect([await running.passes('stale'), running.errors()]).toEqual([1, []]);
  });

  test.for([
    ['an undeclared kind', { reconcile: (_, { get }) => get(ConfigMap, { name: 'a' }) }, 'add ConfigMap to `watches`'],
    [
      'one child twice',
      { ...family, reconcile: (_, context) => family.reconcile(named('a', 'a'), context) },
      'asked for twice',
    ],
    [
      'a caught failure',
      { ...family, reconcile: (_, { child }) => child(ConfigMap, { data: { '!': '' } }).catch(() => {}) },
      'is invalid',
    ],
    [
      'a hold without a finalizer',
      { finalizer: false, reconcile: (_, { hold }) => hold(ConfigMap, { name: 'a' }) },
      'needs a finalizer',
    ],
    ['a thrown value with no text', { reconcile: () => Promise.reject(Object.create(null)) }, 'cannot be shown'],
    [
      'a pass that hangs',
      { timeout: 2000, reconcile: (_, { signal }) => new Promise((_, fail) => signal.addEventListener('abort', fail)) },
      'longer than 2s',
    ],
  ])('%s fails with its cause', async ([_name, controller, message], context) => {
    const { space } = await withController(context, controller);
    await space.create(Widget, 'w');
    expect(messageOf(await space.until(Widget, 'w', shows('Failing')))).toContain(message);
  });

  test('a huge error is logged cut short, with its frames', async (context) => {
    const reconcile = () => Promise.reject(new Error('no luck '.repeat(250_000)));
    const { space, running } = await withController(context, { reconcile }, { backoff: { initial: 60_000 } });
    await space.create(Widget, 'w');
    await space.until(Widget, 'w', shows('Failing'));
    const [line] = running.errors();
    expect(JSON.stringify(line).length).toBeLessThan(8000);
    expect(line.stack).toMatch(/^Error: no luck.*children\.test\.ts/s);
  });
});

describe.concurrent('children', () => {
  test("drift is mended, dropped fields and children go, and others' fields stay", async (context) => {
    const { space, running } = await withController(context, family);
    const children = [{ data: { a: '1', b: '2' } }, { metadata: { name: 'extra' } }];
    await space.create(Widget, 'w', { spec: { children } });
    const { metadata } = await space.until(ConfigMap, 'w');
    await space.patch(ConfigMap, 'w', { data: { a: 'drifted', theirs: '3' }, metadata: { labels: null } });
    await space.until(ConfigMap, 'w', ({ data, metadata }) => data.a === '1' && Boolean(metadata.labels));
    await space.patch(Widget, 'w', { spec: { children: [{ data: { a: '1' } }] } });
    await space.until(Widget, 'w', shows('Reconciled'));
    const child = await space.get(ConfigMap, 'w');
    expect([child.data, child.metadata.uid]).toEqual([{ a: '1', theirs: '3' }, metadata.uid]);
    expect([await space.names(ConfigMap), running.errors()]).toEqual([['w'], []]);
  });

  test('a value that the server rewrites is not drift', async (context) => {
    const Quota = defineKind({ apiVersion: 'v1', kind: 'ResourceQuota' });
    const { space, running } = await withController(context, {
      children: [Quota],
      reconcile: (_, { child }) =>
        child(Quota, { spec: { hard: { cpu: '1000m' } } }).then(() => done({ recheckAfter: 10 })),
    });
    await space.create(Widget, 'w');
    await eventually(async () => (await running.passes('done')) > 5);
    const [passes, writes] = [await running.passes('done'), await running.writes()];
    await eventually(async () => (await running.passes('done')) > passes + 5);
    expect([(await space.get(Quota, 'w')).spec.hard.cpu, await running.writes()]).toEqual(['1', writes]);
  });

  test('a pass that fails prunes nothing', async (context) => {
    const { space } = await withController(context, family);
    await space.create(Widget, 'w', named('a', 'b'));
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.patch(Widget, 'w', named('Not Valid'));
    await space.until(Widget, 'w', shows('Failing'));
    expect(await space.names(ConfigMap)).toEqual(['a', 'b']);
  });

  test("a dead owner's leftover is adopted; a live owner's child and an ownerless object are not", async (context) => {
    const { space } = await withController(context, family);
    const rival = await space.create(defineKind({ apiVersion: 'v1', kind: 'ServiceAccount' }), 'rival');
    const dead = {
      apiVersion: Widget.apiVersion,
      kind: 'Widget',
      name: 'leftover',
      uid: randomUUID(),
      controller: true,
    };
    const before = {
      leftover: await space.create(ConfigMap, 'leftover', { metadata: { ownerReferences: [dead] } }),
      taken: await space.create(ConfigMap, 'taken', { metadata: { ownerReferences: [ownerReference(rival)] } }),
      handmade: await space.create(ConfigMap, 'handmade'),
    };
    for (const name of Object.keys(before)) await space.create(Widget, name, named(name));
    const parent = await space.until(Widget, 'leftover', shows('Reconciled'));
    expect((await space.get(ConfigMap, 'leftover')).metadata).toMatchObject({
      uid: before.leftover.metadata.uid,
      ownerReferences: [{ uid: parent.metadata.uid }],
    });
    expect(messageOf(await space.until(Widget, 'taken', shows('Waiting')))).toMatch(
      /belongs to ServiceAccount .*rival/,
    );
    expect(messageOf(await space.until(Widget, 'handmade', shows('Waiting')))).toMatch(/has no owner/);
    await space.delete(Widget, 'handmade');
    await space.gone(Widget, 'handmade');
    for (const name of ['taken', 'handmade']) expect(await space.get(ConfigMap, name)).toEqual(before[name]);
    await plane.delete(rival);
    await space.until(Widget, 'taken', shows('Reconciled'));
  });

  test('an ownerless object is handed over by labelling it', async (context) => {
    const { space } = await withController(context, family);
    await space.create(ConfigMap, 'a');
    const { uid } = (await space.create(Widget, 'w', named('a'))).metadata;
    await space.until(Widget, 'w', shows('Waiting'));
    await space.patch(ConfigMap, 'a', { metadata: { labels: { 'unmoor.dev/parent-uid': uid } } });
    await space.until(ConfigMap, 'a', ({ metadata }) => metadata.ownerReferences?.[0].uid === uid);
  });

  test('the cascade takes a child that neither a reply nor the watch has told of', async (context) => {
    const { kubeconfig } = await withFrozenWatch(context, 'configmaps', {
      onRequest: ({ verb, resource }) => (verb === 'create' && resource === 'configmaps' ? 'drop-reply' : 'pass'),
    });
    const { space } = await withController(context, family, {
      kubeconfig,
      backoff: { initial: 600_000, max: 600_000 },
    });
    await space.create(Widget, 'w', named('a'));
    await space.until(Widget, 'w', shows('Failing'));
    expect(await space.names(ConfigMap)).toEqual(['a']);
    await space.delete(Widget, 'w');
    await space.gone(Widget, 'w');
    expect(await space.names(ConfigMap)).toEqual([]);
  });

  test('the budget stops children with changing names, and a changed spec renews it but a restart does not', async (context) => {
    const { space, running, start } = await withController(context, {
      children: [ConfigMap],
      creationBudget: 3,
      async reconcile({ spec }, { child }) {
        await child(ConfigMap, { metadata: { name: spec.name ?? randomUUID() } });
        if (!spec.name) throw new Error('the second step failed');
      },
    });
    await space.create(Widget, 'w', { spec: {} });
    await space.until(Widget, 'w', shows('CreationBudgetExceeded'));
    await eventually(async () => (await running.passes('failing')) > 8);
    expect(await space.names(ConfigMap)).toHaveLength(4);
    await running.stop();
    const restarted = start();
    await eventually(async () => (await restarted.passes('failing')) > 5);
    expect(await space.names(ConfigMap)).toHaveLength(5);
    await space.patch(Widget, 'w', { spec: { name: 'stable' } });
    await space.until(Widget, 'w', shows('Reconciled'));
    expect(await space.names(ConfigMap)).toEqual(['stable']);
  });

  test('a protected child is not pruned, and the cascade waits for its label to go', async (context) => {
    const { space, running } = await withController(context, family);
    const protect = (value) => space.patch(ConfigMap, 'a', { metadata: { labels: { 'unmoor.dev/protect': value } } });
    await space.create(Widget, 'w', named('a', 'b'));
    await space.until(Widget, 'w', shows('Reconciled'));
    await protect('true');
    await space.patch(Widget, 'w', named('b'));
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w');
    expect(messageOf(await space.until(Widget, 'w', shows('Waiting')))).toContain('unmoor.dev/protect');
    expect(await space.names(ConfigMap)).toEqual(['a']);
    await protect(null);
    await space.gone(Widget, 'w');
    expect([await space.names(ConfigMap), running.errors()]).toEqual([[], []]);
  });

  test('an object deleted during its pass creates no more children', async (context) => {
    const created = [];
    const { space, running } = await withController(context, {
      children: [ConfigMap],
      watches: [Widget],
      async reconcile(_widget, { child, get }) {
        await space.delete(Widget, 'w');
        await eventually(async () => Boolean((await get(Widget, { name: 'w' })).metadata.deletionTimestamp));
        created.push(await child(ConfigMap, {}));
      },
    });
    await space.create(Widget, 'w');
    await space.gone(Widget, 'w');
    expect([created, running.errors()]).toEqual([[], []]);
  });

  test('one child that cannot be deleted does not shield the others', async (context) => {
    const { space } = await withController(context, family);
    await interceptConfigMaps(context, space, 'DELETE', ({ name }) => ({
      allowed: name !== 'a',
      message: 'protected',
    }));
    await space.create(Widget, 'w', named('a', 'b'));
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w');
    expect(cleanupStatusesOf(await space.until(Widget, 'w', shows('Failing')))[FINALIZER].message).toContain(
      'protected',
    );
    expect(await space.names(ConfigMap)).toEqual(['a', 'probe']);
  });

  test('two operators of one parent leave alone what the other made', async (context) => {
    const { space, start } = await withController(context, family);
    start(
      {
        children: [ConfigMap],
        finalizer: 'test.example/second',
        condition: 'Second',
        reconcile: (_, context) => family.reconcile(named('b'), context),
      },
      'second',
    );
    await space.create(Widget, 'w', named('a'));
    const { uid } = (await space.until(ConfigMap, 'b')).metadata;
    await space.patch(Widget, 'w', named());
    await space.until(Widget, 'w', ({ status }) =>
      expect(status.conditions).toMatchObject([{ observedGeneration: 2 }, { observedGeneration: 2 }]),
    );
    expect([await space.names(ConfigMap), (await space.get(ConfigMap, 'b')).metadata.uid]).toEqual([['b'], uid]);
  });
});

// These operators see every namespace, so they run alone, and mind only their own Widget.
describe('across namespaces', () => {
  async function spanning(context, controller = {}, options = {}) {
    const far = await workspace(plane);
    const children = [{ metadata: { name: 'near' } }, { metadata: { namespace: far.namespace, name: 'far' } }];
    const reconcile = (widget, context) =>
      widget.spec?.far === far.namespace ? family.reconcile(widget, context) : refuse('not ours');
    const { space, running, start } = await withController(
      context,
      { ...family, reconcile, ...controller },
      { ...options, namespace: undefined },
    );
    await space.create(Widget, 'w', { spec: { far: far.namespace, children } });
    return { space, far, running, start, parent: await space.until(Widget, 'w', shows('Reconciled')) };
  }

  test('the parent stays until its last child is gone, and names it', async (context) => {
    let childrenAtCleanup = ['never cleaned up'];
    const { space, far, parent } = await spanning(context, {
      async cleanup({ spec }, { deleteChildren }) {
        await deleteChildren();
        if (spec?.far) childrenAtCleanup = await far.names(ConfigMap);
      },
    });
    const { metadata } = await far.patch(ConfigMap, 'far', { metadata: { finalizers: ['other.example/keep'] } });
    expect([metadata.labels, metadata.ownerReferences]).toEqual([
      { 'unmoor.dev/parent-uid': parent.metadata.uid },
      undefined,
    ]);
    await far.create(ConfigMap, 'copy', { metadata: { labels: metadata.labels, annotations: metadata.annotations } });
    await space.delete(Widget, 'w');
    const waiting = cleanupStatusesOf(await space.until(Widget, 'w', shows('Waiting')))[FINALIZER];
    expect(waiting).toMatchObject({
      state: 'waiting',
      on: { kind: 'ConfigMap', namespace: far.namespace, name: 'far', uid: metadata.uid },
    });
    await far.patch(ConfigMap, 'far', { metadata: { finalizers: null } });
    await space.gone(Widget, 'w');
    expect([await space.names(ConfigMap), childrenAtCleanup]).toEqual([[], ['copy']]);
  });

  test("an orphaning delete spares a far child although the parent's watch lags", async (context) => {
    await plane.startControllerManager();
    const from = ({ metadata }) => metadata.deletionTimestamp;
    const { kubeconfig, thaw } = await withFrozenWatch(context, 'widgets.test.example', { from });
    const { space, far, parent, running } = await spanning(context, {}, { kubeconfig });
    await space.patch(Widget, 'w', { spec: { children: [{ ...parent.spec.children[1], data: { a: '1' } }] } });
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w', { propagation: 'Orphan' });
    await space.until(Widget, 'w', ({ metadata }) => !metadata.finalizers.includes('orphan'));
    // Drift makes the operator read the parent, and so learn of its deletion ahead of the watch.
    await far.patch(ConfigMap, 'far', { data: { a: '2' } });
    await eventually(async () => (await running.passes('stale')) > 3);
    thaw();
    await space.gone(Widget, 'w');
    expect(await far.get(ConfigMap, 'far')).toBeDefined();
  });

  const forgetWitness = (space) => space.patch(Widget, 'w', { metadata: { managedFields: [{}] } });
  const dropNear = (space) => space.get(ConfigMap, 'near').then((near) => plane.delete(near));
  const addOwner = async (space) => {
    const [other, near] = [await space.create(ConfigMap, 'other'), await space.get(ConfigMap, 'near')];
    const ownerReferences = [...near.metadata.ownerReferences, ownerReference(other)];
    await space.patch(ConfigMap, 'near', { metadata: { ownerReferences } });
  };
  const editMuch = async (space) => {
    const { metadata } = await space.get(Widget, 'w');
    const target = { ...metadata, resourceVersion: undefined };
    for (let n = 0; n < 12; n++) {
      const body = { metadata: { labels: { [`editor-${n}`]: 'was-here' } } };
      await plane.client.patch(Widget, target, { type: 'merge', body }, { fieldManager: `editor-${n}` });
    }
  };

  test.for([
    ['Orphan', 'with a near child', [], 'kept'],
    ['Orphan', 'with no near child', [dropNear], 'kept'],
    ['Orphan', 'whose near child has a second owner', [addOwner], 'kept'],
    ['Orphan', 'that many have edited', [dropNear, editMuch], 'kept'],
    ['Orphan', 'with no witness', [forgetWitness, addOwner], 'kept, with a warning'],
    ['Background', 'with no near child', [dropNear], 'deleted'],
    ['Foreground', 'with no near child', [dropNear], 'deleted'],
    ['Background', 'that many have edited', [dropNear, editMuch], 'deleted'],
    ['Background', 'with no witness but a near child', [forgetWitness], 'deleted'],
    ['Background', 'with neither', [forgetWitness, dropNear], 'kept, with a warning'],
  ])('the operator misses a delete (%s) of a parent %s', async ([propagation, , changes, fate], context) => {
    await plane.startControllerManager();
    const { space, far, running, start } = await spanning(context);
    await running.stop();
    for (const change of changes) await change(space);
    await space.delete(Widget, 'w', { propagation });
    await space.until(Widget, 'w', ({ metadata }) => metadata.finalizers.length === 1);
    const { logs } = start();
    await space.gone(Widget, 'w');
    const warning = logs.some(({ msg }) => msg.includes('cannot tell')) ? ', with a warning' : '';
    expect(((await far.get(ConfigMap, 'far')) ? 'kept' : 'deleted') + warning).toBe(fate);
    const hasNear = propagation === 'Orphan' && !changes.includes(dropNear);
    expect(Boolean(await space.get(ConfigMap, 'near'))).toBe(hasNear);
  });

  test('a witness that is lost is put back, by one write', async (context) => {
    const { space, running } = await spanning(context);
    const writes = await running.writes();
    await forgetWitness(space);
    await space.until(Widget, 'w', (widget) => witnessOf(widget) === 'intact');
    await eventually(async () => expect(await running.writes()).toBe(writes + 1));
  });

  test('where the server keeps no witness, a delete that the watch saw takes the far child', async (context) => {
    const patch = [{ op: 'add', path: '/metadata/managedFields', value: [] }];
    const webhook = await startWebhook(() => ({ allowed: true, patch }));
    const [configuration] = await plane.create(
      webhookConfiguration('no-managed-fields.test.example', {
        mutating: true,
        clientConfig: webhook.clientConfig,
        rules: [{ apiGroups: ['test.example'], apiVersions: ['v1'], resources: ['widgets'], operations: ['UPDATE'] }],
      }),
    );
    context.onTestFinished(() => plane.delete(configuration).then(webhook.stop));
    const { space, far } = await spanning(context);
    await space.patch(Widget, 'w', { spec: { children: [{ metadata: { namespace: far.namespace, name: 'far' } }] } });
    expect(witnessOf(await space.until(Widget, 'w', shows('Reconciled')))).toBe('missing');
    await space.delete(Widget, 'w');
    await far.gone(ConfigMap, 'far');
  });

  test('a child that was set free earlier does not spare the others', async (context) => {
    const { space, far, parent, running, start } = await spanning(context);
    await running.stop();
    await space.patch(ConfigMap, 'near', { metadata: { ownerReferences: null } });
    await space.patch(Widget, 'w', { spec: { children: parent.spec.children.slice(1) } });
    start();
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w');
    await space.gone(Widget, 'w');
    expect([Boolean(await space.get(ConfigMap, 'near')), await far.get(ConfigMap, 'far')]).toEqual([true, undefined]);
  });

  test('an orphaning delete spares every child, and a new parent adopts them', async (context) => {
    await plane.startControllerManager();
    const { space, far, parent } = await spanning(context);
    const uids = async () => [
      (await space.get(ConfigMap, 'near')).metadata.uid,
      (await far.get(ConfigMap, 'far')).metadata.uid,
    ];
    const before = await uids();
    await space.delete(Widget, 'w', { propagation: 'Orphan' });
    await space.gone(Widget, 'w');
    await space.create(Widget, 'w', { spec: parent.spec });
    await space.until(Widget, 'w', shows('Reconciled'));
    expect(await uids()).toEqual(before);
    await space.delete(Widget, 'w');
    await far.gone(ConfigMap, 'far');
  });
});
