// No controller manager runs here, so orphans stay until a test removes them.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { gate } from '../controller/support.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, crd, namespace, ownerReference, pod, serviceAccount } from '../support/manifests.ts';
import { CHART, controller, custom, helm, startGuard } from './support.ts';

let plane;
let proxy;
let guard;
let hooks = {};

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  await plane.create(crd('looms.test', 'Loom'));
  await helm(plane, 'install', 'guard', CHART, '--set', 'webhook.enabled=false,rbac.secrets=true');
  proxy = await startProxy(plane, {
    as: { namespace: 'default', name: 'unmoor-guard' },
    onRequest: (call) => hooks.onRequest?.(call),
    onEvent: (call, event) => hooks.onEvent?.(call, event),
  });
  guard = await startGuard(proxy.kubeconfig, '--stuck-after=2s');
});

afterAll(async () => {
  expect(await guard?.stop()).toBe(0);
  await proxy?.stop();
  await plane?.stop();
  expect(guard.logs.filter(({ level }) => level === 'error')).toEqual([]);
});

const until = (read, value) => eventually(async () => expect(await read()).toBe(value));
const patch = async (object, body, options) =>
  plane.client.patch(
    await plane.resourceOf(object),
    { ...object.metadata, resourceVersion: undefined },
    { type: 'merge', body },
    options,
  );
const release = (object) => patch(object, { metadata: { finalizers: null } });
const orphan = (name) =>
  configMap({ name, ownerReferences: [{ apiVersion: 'v1', kind: 'ServiceAccount', name, uid: randomUUID() }] });
const eventsOn = async ({ metadata }) =>
  (await plane.client.list(builtin.event, { fieldSelector: `involvedObject.uid=${metadata.uid}` })).items;

/** Returns once the guard has made no scan for longer than it ever rests. */
async function settled() {
  await eventually(async () => {
    const before = await guard.scans();
    await sleep(1500);
    return (await guard.scans()) === before;
  });
}

test('finds nothing in a healthy cluster, where heartbeats and status churn cause neither scans nor reads', async () => {
  const renewal = () => ({
    spec: { holderIdentity: 'a', leaseDurationSeconds: 60, renewTime: new Date().toISOString().replace('Z', '000Z') },
  });
  const [lease, loom] = await plane.create(
    { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'busy' }, ...renewal() },
    custom('looms.test', 'Loom', { name: 'busy' }),
  );
  await settled();
  const before = { scans: await guard.scans(), calls: proxy.calls.length };
  for (let beat = 0; beat < 10; beat++) {
    await patch(lease, renewal());
    await patch(
      loom,
      { status: { beat, conditions: [{ type: 'Ready', status: beat % 2 ? 'True' : 'False' }] } },
      { subresource: 'status' },
    );
  }
  await settled();
  expect(await guard.scans()).toBe(before.scans);
  expect(proxy.calls.slice(before.calls).filter(({ resource }) => resource)).toEqual([]);
  expect([await guard.metric('unmoor_findings'), await guard.metric('unmoor_gaps')]).toEqual([0, 0]);
});

test('takes neither a lagging watch nor a passing orphan for an orphan, and reports one that lasts', async () => {
  const lag = gate();
  hooks = { onEvent: (call) => (call.resource === 'serviceaccounts' ? lag.opened : undefined) };
  const [owner] = await plane.create(serviceAccount({ name: 'unseen' }));
  const scans = await guard.scans();
  const [, passing] = await plane.create(
    configMap({ name: 'owned', ownerReferences: [ownerReference(owner)] }),
    orphan('passing'),
  );
  await eventually(async () => (await guard.scans()) > scans);
  await plane.delete(passing);
  const [lasting] = await plane.create(orphan('lasting'));

  await until(() => guard.metric('unmoor_collector_backlog_objects'), 1);
  expect(guard.logs.flatMap(({ finding }) => finding ?? [])).toMatchObject([
    { cause: 'orphan', count: 1, object: { name: 'lasting' } },
  ]);
  lag.open();
  await plane.delete(lasting);
  await until(() => guard.findings('orphan'), 0);
});

test('explains a deletion once it is past the threshold, in one Event, and notices the recovery', async () => {
  await plane.create(namespace('mill'));
  const [, , , weaver] = await plane.create(...controller('mill', 'weaver', 'looms.test'));
  const [loom] = await plane.create(custom('looms.test', 'Loom', { name: 'stuck', finalizers: ['looms.test/weaver'] }));
  await plane.delete(loom);
  await until(() => guard.findings('controller-down'), 1);
  expect(await guard.metric('unmoor_oldest_stuck_deletion_age_seconds')).toBeGreaterThanOrEqual(2);
  const [event] = await eventually(async () => (await eventsOn(loom)).length > 0 && eventsOn(loom));
  expect(event).toMatchObject({
    type: 'Warning',
    reason: 'ControllerDown',
    message: expect.stringContaining('Deployment mill/weaver'),
  });

  const [runner] = await plane.create(
    pod({ namespace: 'mill', name: 'weaver-0', labels: weaver.spec.selector.matchLabels }),
  );
  await settled();
  expect(await eventsOn(loom)).toHaveLength(1);
  await patch(
    runner,
    { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
    { subresource: 'status' },
  );
  // Sooner than its periodic look would come. Its own Event is no evidence of a failing cleanup.
  await eventually(async () => (await guard.findings('unknown')) === 1, { timeout: 10_000 });
  const { findings } = (
    await unmoor(['scan', '--stuck-after=2s', '-o', 'json', '--kubeconfig', plane.kubeconfig])
  ).json();
  expect(findings.map(({ cause }) => cause)).toEqual(['unknown']);

  await release(loom);
  await until(() => guard.metric('unmoor_oldest_stuck_deletion_age_seconds'), 0);
  const writes = proxy.calls.filter(({ verb }) => !['get', 'list', 'watch'].includes(verb));
  expect(new Set(writes.map(({ verb, resource }) => `${verb} ${resource}`))).toEqual(new Set(['create events']));
});

test('picks up a new kind, and treats it as a gap while it may not be watched', async () => {
  const refuse = (call) =>
    call.resource === 'spindles.looms.test' ? { status: 403, message: 'spindles is forbidden' } : 'pass';
  hooks = { onRequest: refuse };
  await plane.create(crd('looms.test', 'Spindle'));
  await until(() => guard.metric('unmoor_gaps{reason="forbidden"}'), 1);
  const ownerReferences = [{ apiVersion: 'looms.test/v1', kind: 'Spindle', name: 'gone', uid: randomUUID() }];
  const [thread] = await plane.create(configMap({ name: 'thread', ownerReferences }), orphan('control'));
  await until(() => guard.objects('orphan'), 1);
  expect(guard.logs.findLast(({ finding }) => finding).finding).toMatchObject({
    count: 1,
    object: { name: 'control' },
  });

  hooks = {};
  await until(() => guard.objects('orphan'), 2);
  expect(await guard.metric('unmoor_gaps')).toBe(0);
  await plane.delete(thread);
});

test('recovers from an expired watch, and from a restart of the API server', async () => {
  let expiries = 0;
  hooks = { onEvent: (_, { object }) => (object.metadata.name === 'missed' && expiries++ === 0 ? 'expire' : 'pass') };
  const [missed] = await plane.create(orphan('missed'));
  await eventually(() => expiries > 0);
  await until(() => guard.objects('orphan'), 2);

  const kinds = await guard.metric('unmoor_watched_kinds');
  await plane.restartApiServer();
  expect((await guard.get('/healthz')).status).toBe(200);
  await plane.delete(missed);
  await eventually(async () => {
    const state = [
      await guard.objects('orphan'),
      await guard.metric('unmoor_gaps'),
      await guard.metric('unmoor_watched_kinds'),
    ];
    expect(state).toEqual([1, 0, kinds]);
  });
});
