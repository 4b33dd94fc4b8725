// No controller manager runs here, so orphans stay until a test removes them.
import { randomUUID } from 'node:crypto';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runGuard } from '../../src/guard/guard.ts';
import { builtin } from '../../src/model/builtins.ts';
import { createAuthority, issueServerCertificate } from '../../src/pki/certificates.ts';
import { pickPort } from '../../src/testing/components.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { sendJson, serveOnLoopback } from '../../src/testing/loopback.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { gate } from '../controller/support.ts';
import { startBalancer } from '../kube/relays.ts';
import { unmoor } from '../support/cli.ts';
import {
  configMap,
  crd,
  namespace,
  ownerReference,
  pod,
  serviceAccount,
  webhookConfiguration,
} from '../support/manifests.ts';
import { CHART, connectTo, controller, custom, helm, startGuard } from './support.ts';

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
  expect(proxy.calls.slice(before.calls).filter(({ resource, verb }) => resource && verb !== 'watch')).toEqual([]);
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

test('reports a Helm operation once it has been silent past the threshold', async () => {
  const labels = { owner: 'helm', name: 'till', version: '1', status: 'pending-install' };
  const release = btoa(JSON.stringify({ name: 'till', info: { status: labels.status } }));
  const [record] = await plane.create(configMap({ name: 'sh.helm.release.v1.till.v1', labels }, { release }));
  await until(() => guard.findings('release-stuck'), 1);
  const [event] = await eventually(async () => (await eventsOn(record)).length > 0 && eventsOn(record));
  expect(event).toMatchObject({ reason: 'ReleaseStuck', message: expect.stringContaining('the install is dead') });
  await plane.delete(record);
  await until(() => guard.findings('release-stuck'), 0);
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

test('does not announce an object that only a lagging watch still shows', async () => {
  const [lag, confirming, answer] = [gate(), gate(), gate()];
  const onRequest = ({ resource, verb }) =>
    resource === 'looms.looms.test' && verb === 'list'
      ? Promise.resolve(confirming.open()).then(() => answer.opened)
      : undefined;
  hooks = {
    onRequest,
    onEvent: (_, { type, object }) => (type === 'DELETED' && object.kind === 'Loom' ? lag.opened : undefined),
  };
  const [loom] = await plane.create(custom('looms.test', 'Loom', { name: 'long-gone', finalizers: ['a.test/b'] }));
  await plane.delete(loom);
  await release(loom);
  await confirming.opened;
  const scans = await guard.scans();
  answer.open();
  await eventually(async () => (await guard.scans()) > scans);
  expect(JSON.stringify(guard.logs)).not.toContain('long-gone');
  lag.open();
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

test('sees a conversion webhook fail while nothing of its kind changes, and recover', async (context) => {
  let isBroken = false;
  const converter = await serveOnLoopback(async (incoming, response) => {
    const { request, ...review } = await json(incoming);
    const convertedObjects = request.objects.map((object) => ({ ...object, apiVersion: request.desiredAPIVersion }));
    const result = { status: isBroken ? 'Failure' : 'Success' };
    sendJson(response, 200, { ...review, response: { uid: request.uid, result, convertedObjects } });
  });
  context.onTestFinished(() => converter.stop());
  const { spec, ...head } = crd('looms.test', 'Bobbin');
  const versions = [...spec.versions, { ...spec.versions[0], name: 'v2', storage: false }];
  const clientConfig = { url: converter.url, caBundle: btoa(converter.ca) };
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  const seen = gate();
  hooks = { onEvent: (_, { object }) => void (object.kind === 'Bobbin' && seen.open()) };
  const [definition] = await plane.create({ ...head, spec: { ...spec, versions, conversion } });
  await eventually(() =>
    proxy.calls.some(({ resource, verb }) => resource === 'bobbins.looms.test' && verb === 'watch'),
  );
  await plane.create(custom('looms.test', 'Bobbin', { name: 'idle' }));
  await seen.opened;

  isBroken = true;
  // Any change to a CRD brings the guard's next round forward.
  await patch(definition, { metadata: { labels: { touched: 'true' } } });
  await until(() => guard.findings('conversion-failing'), 1);
  isBroken = false;
  await until(() => guard.findings('conversion-failing'), 0);
  await plane.delete(definition);
  await until(() => plane.get(definition), undefined);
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

/** A second guard, with a webhook that denies, behind a load balancer. */
async function startBehindBalancer({ onTestFinished }, name, certificate) {
  const [balancer, port, stopping, logs] = [await startBalancer(plane), await pickPort(), new AbortController(), []];
  const [configuration] = await plane.create(
    webhookConfiguration(name, {
      clientConfig: { url: `https://127.0.0.1:${port}/validate` },
      failurePolicy: 'Ignore',
      timeoutSeconds: 30,
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['namespaces'], operations: ['DELETE'] }],
    }),
  );
  const finished = runGuard({
    connection: { kubeconfig: plane.kubeconfig, server: balancer.server },
    watchPeriods: { watch: 2000, slack: 2000, stale: 60_000 },
    webhook: { port, mode: 'deny', exemptUsers: [], configuration: name, certificate },
    ...{ stuckAfter: 0, host: '127.0.0.1', metricsPort: 0, events: false },
    log: (line) => logs.push(JSON.parse(line)),
    signal: stopping.signal,
  });
  onTestFinished(async () => {
    stopping.abort();
    await Promise.all([finished, plane.delete(configuration)]);
    balancer.stop();
  });
  return { balancer, logs };
}

test('sees again when its connections have died in silence, and says so when it has none', async (context) => {
  const { balancer, logs } = await startBehindBalancer(context, 'blind.guard.test', { secret: 'tls', lifetime: 1e9 });
  const second = await connectTo(() => logs);
  balancer.forgetConnections();
  const [, , stuck] = await plane.create(
    namespace('vault'),
    configMap({ namespace: 'vault', name: 'keys', labels: { 'unmoor.dev/protect': 'true' } }),
    configMap({ name: 'stuck-unseen', finalizers: ['a.test/b'] }),
  );
  await plane.delete(stuck);
  const deleteVault = () => plane.client.request({ method: 'DELETE', path: '/api/v1/namespaces/vault?dryRun=All' });
  await eventually(() => expect(deleteVault()).rejects.toThrow('protected'));
  await eventually(() => logs.some(({ finding }) => finding?.object.name === 'stuck-unseen'));

  balancer.loseBackend(0);
  await eventually(async () => {
    const ready = await second.get('/readyz');
    expect([ready.status, await ready.text()]).toEqual([503, expect.stringContaining('cannot watch namespaces')]);
    expect(await second.metric('unmoor_gaps{reason="failing"}')).toBeGreaterThan(0);
    expect(await second.metric('unmoor_watch_staleness_seconds')).toBeGreaterThan(1);
  });
});

test('is not ready with an expired certificate', async (context) => {
  const directory = await mkdtemp(join(plane.directory, 'tls-'));
  const { cert, key } = await issueServerCertificate(await createAuthority('old'), {
    hosts: ['a.test'],
    days: -0.0001,
  });
  await Promise.all([writeFile(join(directory, 'tls.crt'), cert), writeFile(join(directory, 'tls.key'), key)]);
  const { logs } = await startBehindBalancer(context, 'expired.guard.test', { directory });
  const { metricsPort } = await eventually(() => logs.find((line) => line.metricsPort) ?? false);
  const problems = async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).text();
  await eventually(async () => expect(await problems()).toContain('certificate has expired'));
});

test('reports a drain from when a budget comes to block it, until the Node is uncordoned', async () => {
  const blocked = () => guard.findings('drain-blocked');
  const [node, owner] = await plane.create(
    { apiVersion: 'v1', kind: 'Node', metadata: { name: 'worker' }, spec: { unschedulable: true } },
    serviceAccount({ name: 'resident' }),
  );
  const metadata = { name: 'resident', ownerReferences: [ownerReference(owner, { controller: true })] };
  const [resident] = await plane.create(pod(metadata, { nodeName: 'worker', serviceAccountName: 'resident' }));
  await patch(resident, { status: { phase: 'Running' } }, { subresource: 'status' });
  const spec = { maxUnavailable: 0, selector: {} };
  await plane.create({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'all' },
    spec,
  });
  await until(blocked, 1);
  await patch(node, { spec: { unschedulable: false } });
  await until(blocked, 0);
  expect(proxy.calls.filter(({ subresource }) => subresource === 'eviction')).toEqual([]);
});
