// What surrounds the controllers: the Lease, watches that break, shutdown, and the command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { build } from 'esbuild';
import { defineKind, LeaseLostError } from 'unmoor/controller';
import { beforeAll, describe, expect, test } from 'vitest';
import { Informer } from '../../src/controller/informer.ts';
import { connect } from '../../src/kube/connect.ts';
import { untilAborted } from '../../src/kube/pause.ts';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startBalancer } from '../kube/relays.ts';
import { exampleManifests, examplePath, gate, QUICK, shows, workspace } from './support.ts';
import { ConfigMap, plane, useControlPlane, Widget, withController } from './widgets.ts';

useControlPlane();

const PERIODS = { watch: 1000, slack: 1500, stale: 60_000 };

describe.concurrent('in process', () => {
  /** Its pass lasts until `finish` opens or it is aborted. */
  function lingering() {
    const [begun, finish] = [gate(), gate()];
    const signals = [];
    const reconcile = async (_widget, { signal, child }) => {
      signals.push(signal);
      begun.open();
      await Promise.race([finish.opened, untilAborted(signal)]);
      await child(ConfigMap, {});
    };
    return { begun, finish, signals, controller: { children: [ConfigMap], reconcile } };
  }

  test('passes that hang show on their objects, and end the term, so that a standby serves the rest', async (context) => {
    const { begun, finish } = lingering();
    context.onTestFinished(finish.open);
    const hanging = {
      timeout: 500,
      concurrency: 1,
      reconcile: () => Promise.resolve(begun.open()).then(() => finish.opened),
    };
    const { space, running, start } = await withController(context, hanging, { lease: {} });
    await space.create(Widget, 'hung');
    await begun.opened;
    await space.patch(Widget, 'hung', { metadata: { labels: { changed: 'meanwhile' } } });
    await space.create(Widget, 'starved');
    start({ reconcile() {} });
    const { status } = await space.until(Widget, 'hung', shows('Failing'));
    expect(status.conditions[0].message).toMatch(/took longer than .*, and is still running/);
    expect(await running.ended).toMatchObject({ code: 'still-running' });
    await expect(running.fetchPath('/healthz')).rejects.toThrow();
    // Spares the test most of the wait for the Lease to expire.
    await space.patch(builtin.lease, 'widgets', { spec: { leaseDurationSeconds: 1 } });
    await space.until(Widget, 'starved', shows('Reconciled'));
  });

  test('behind a balancer that forgets its connections, a leader keeps the Lease and catches up', async (context) => {
    const balancer = await startBalancer(plane);
    context.onTestFinished(balancer.stop);
    const text = (await readFile(plane.kubeconfig, 'utf8')).replace(plane.server, balancer.server);
    const options = { kubeconfig: { exportConfig: () => text }, watchPeriods: PERIODS, lease: {} };
    const { space, running } = await withController(context, { reconcile() {} }, options);
    await Promise.all(['a', 'b', 'c'].map((name) => space.create(Widget, name)));
    await eventually(async () => (await running.passes('done')) >= 3);
    balancer.forgetConnections();
    const { renewTime } = (await space.get(builtin.lease, 'widgets')).spec;
    await space.create(Widget, 'unseen');
    await space.until(Widget, 'unseen', shows('Reconciled'));
    await space.until(builtin.lease, 'widgets', ({ spec }) => spec.renewTime !== renewTime);

    balancer.loseBackend(0);
    await eventually(async () => (await running.fetchPath('/readyz')).status === 503);
    expect(await running.metric(/^unmoor_watch_staleness_seconds/)).toBeGreaterThan(0.5);
  });

  test('a pass gives up a request on a connection that died in silence, and the next gets a new one', async (context) => {
    const balancer = await startBalancer(plane);
    context.onTestFinished(balancer.stop);
    const text = (await readFile(plane.kubeconfig, 'utf8')).replace(plane.server, balancer.server);
    let passes = 0;
    const reconcile = async (_, { child }) => {
      if (passes++ === 0) balancer.forgetConnections();
      await child(ConfigMap, { data: {} });
    };
    const options = { kubeconfig: { exportConfig: () => text }, requestTimeout: 1000 };
    const { space, running } = await withController(context, { children: [ConfigMap], reconcile }, options);
    await space.create(Widget, 'w');
    await space.until(Widget, 'w', shows('Reconciled'));
    expect(running.logs).toContainEqual(
      expect.objectContaining({ err: expect.stringContaining('timed out after 1s') }),
    );
  });

  test('work stops at once, and writes nothing more, when another replica takes the Lease', async (context) => {
    const { begun, signals, controller } = lingering();
    const { space, running } = await withController(context, controller, { lease: {}, shutdownGrace: 600_000 });
    await space.create(Widget, 'w');
    await begun.opened;
    await space.patch(builtin.lease, 'widgets', { spec: { holderIdentity: 'usurper' } });
    expect(await running.ended).toBeInstanceOf(LeaseLostError);
    expect(signals[0].reason).toBeInstanceOf(LeaseLostError);
    expect([await space.names(ConfigMap), (await space.get(Widget, 'w')).status]).toEqual([[], undefined]);
    expect((await space.get(builtin.lease, 'widgets')).spec.holderIdentity).toBe('usurper');
  });

  test('a leader that cannot renew gives up', async (context) => {
    const subject = { kind: 'User', name: 'renewer' };
    const binding = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: 'renewer' },
    };
    const [granted] = await plane.create({
      ...binding,
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [subject],
    });
    const kubeconfig = await plane.kubeconfigFor({ user: 'renewer' });
    const { running } = await withController(context, lingering().controller, {
      kubeconfig,
      lease: { duration: 4000 },
    });
    await eventually(() => running.logs.some(({ msg }) => msg === 'leading'));
    await plane.delete(granted);
    expect((await running.ended).message).toMatch(/could not be renewed in time/);
  });

  test('a stopping leader finishes its pass and then hands over to a standby that was ready and idle', async (context) => {
    const { begun, finish, signals, controller } = lingering();
    const { space, running, start } = await withController(context, controller, { lease: {}, shutdownGrace: 600_000 });
    await space.create(Widget, 'w');
    await begun.opened;
    const standby = start();
    expect([(await standby.fetchPath('/readyz')).status, await standby.metric(/^unmoor_leader/)]).toEqual([200, 0]);
    const stopped = running.stop();
    const { renewTime } = (await space.get(builtin.lease, 'widgets')).spec;
    await space.until(builtin.lease, 'widgets', ({ spec }) => spec.renewTime !== renewTime);
    expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
    finish.open();
    expect(await stopped).toBeUndefined();
    expect(await space.names(ConfigMap)).toEqual(['w']);
    await eventually(async () => (await standby.metric(/^unmoor_leader/)) === 1);
  });

  test('a pass that ignores its signal fails the shutdown, and the Lease is not handed over', async (context) => {
    const { begun, finish } = lingering();
    context.onTestFinished(finish.open);
    const reconcile = () => Promise.resolve(begun.open()).then(() => finish.opened);
    const { space, running } = await withController(context, { reconcile }, { lease: {} });
    await space.create(Widget, 'w');
    await begun.opened;
    expect(await running.stop()).toMatchObject({ code: 'still-running' });
    expect((await space.get(builtin.lease, 'widgets')).spec.holderIdentity).not.toBe('');
  });

  test('a kind that cannot be listed makes the operator unready and keeps it from reconciling', async (context) => {
    const watches = [defineKind({ apiVersion: 'test.example/v1', kind: 'Gadget' })];
    const { space, running } = await withController(context, { watches, reconcile() {} });
    await space.create(Widget, 'w');
    await eventually(async () => running.errors().length > 2 && (await running.metric(/^unmoor_cached_objects/)) === 1);
    const answers = await Promise.all(['/healthz', '/readyz', '/other'].map(running.fetchPath));
    expect(answers.map(({ status }) => status)).toEqual([200, 503, 404]);
    expect([await answers[1].text(), await running.passes()]).toEqual([
      expect.stringContaining('gadgets.test.example'),
      0,
    ]);
  });

  /** An informer behind a balancer. `states` fills with its health. */
  async function inform({ onTestFinished }, kind, { periods = PERIODS, wrap = (client) => client } = {}) {
    const [balancer, { namespace }] = await Promise.all([startBalancer(plane), workspace(plane)]);
    const client = await connect({ kubeconfig: plane.kubeconfig, server: balancer.server });
    const [states, watches, stop] = [[], [], new AbortController()];
    const watch = (resource, options) => watches.push(options) && client.watch(resource, options);
    const onHealth = ({ state }) => states.push(state);
    void new Informer(wrap({ ...client, watch }), kind, { namespace, periods, onHealth }).run(stop.signal);
    onTestFinished(() => {
      stop.abort();
      balancer.stop();
    });
    await eventually(() => states.length > 0);
    return { balancer, states, watches };
  }

  test('a quiet watch is neither a gap nor listed again, with a watch cache or without', async (context) => {
    const periods = { ...PERIODS, slack: 30_000 };
    const informers = await Promise.all([Widget, builtin.event].map((kind) => inform(context, kind, { periods })));
    for (const { balancer, states, watches } of informers) {
      await eventually(() => watches.length >= 3);
      expect([states, balancer.asked.length]).toEqual([['synced'], 1]);
    }
  });

  test('a server that ignores the timeout of a watch is listed again, and is no gap', async (context) => {
    const wrap = (client) => ({
      ...client,
      watch: (kind, options) => client.watch(kind, { ...options, timeoutSeconds: 600 }),
    });
    const { states } = await inform(context, Widget, { wrap });
    await eventually(() => states.length > 1);
    expect(states).toEqual(['synced', 'synced']);
  });

  test('a watch that is accepted and dropped is a gap, however long that takes, until one is established', async (context) => {
    const { balancer, states } = await inform(context, Widget, { periods: { ...PERIODS, slack: 60_000 } });
    // With the client's own retries, each watch takes more than a second to fail.
    balancer.loseBackend(100);
    await eventually(() => states.includes('failing'));
    expect(balancer.asked.length).toBeLessThan(15);
    balancer.findBackend();
    await eventually(() => states.at(-1) === 'synced');
  });

  test.for([
    ['is never answered', { ...PERIODS, slack: 0 }],
    ['hangs past all patience', { watch: 60_000, slack: 0, stale: 500 }],
  ])('a watch that %s is a gap, though lists work', async ([_, periods], context) => {
    const wrap = (client) => ({
      ...client,
      async *watch(_, { signal }) {
        yield await untilAborted(signal).then(() => Promise.reject(signal.reason));
      },
    });
    const { states } = await inform(context, Widget, { periods, wrap });
    await eventually(() => states.length >= (periods.stale === 500 ? 2 : 3));
    expect(states.lastIndexOf('synced')).toBe(0);
  });

  test("client-node's KubeConfig is accepted", async (context) => {
    const kubeconfig = new KubeConfig();
    kubeconfig.loadFromFile(plane.kubeconfig);
    const { space } = await withController(context, { reconcile() {} }, { kubeconfig });
    await space.create(Widget, 'w');
    await space.until(Widget, 'w', shows('Reconciled'));
  });
});

describe.concurrent('as a command', () => {
  const fleetKind = (kind, namespaced) => defineKind({ apiVersion: 'fleet.cattle.io/v1alpha1', kind, namespaced });
  const program = (name) => join(plane.directory, `${name}.mjs`);

  beforeAll(async () => {
    const js =
      "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);";
    await build({
      entryPoints: { fleet: examplePath('fleet/main.ts'), sleeper: join(import.meta.dirname, 'sleeper.ts') },
      outdir: plane.directory,
      outExtension: { '.js': '.mjs' },
      bundle: true,
      format: 'esm',
      platform: 'node',
      banner: { js },
    });
    await plane.create(...(await exampleManifests('fleet/crds.yaml')));
  });

  function launch({ onTestFinished }, args, name = 'fleet') {
    const child = spawn(process.execPath, [program(name), ...args], { env: { KUBECONFIG: plane.kubeconfig } });
    const replica = { child, output: '', exited: once(child, 'close').then(([code]) => code) };
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => Object.assign(replica, { output: replica.output + text }));
    onTestFinished(() => void child.kill('SIGKILL'));
    return replica;
  }

  test('killing the leader of two replicas mid-cascade loses nothing', async (context) => {
    const [GitRepo, Bundle, BundleDeployment] = ['GitRepo', 'Bundle', 'BundleDeployment'].map((kind) =>
      fleetKind(kind),
    );
    const space = await workspace(plane);
    for (const name of ['east', 'west', 'north']) {
      await workspace(plane, name);
      await space.create(fleetKind('Cluster'), name, { spec: { namespace: name } });
    }
    const count = async (kind) => (await plane.client.list(kind, { metadataOnly: true })).items.length;
    const leader = launch(context, ['--lease-duration', '8s']);
    await eventually(() => leader.output.includes('leading'));
    const standby = launch(context, ['--lease-duration', '8s']);
    const bundles = Array.from({ length: 10 }, (_, index) => ({
      name: `app-${index}`,
      manifest: `chart-${index % 3}`,
    }));
    await space.create(GitRepo, 'apps', { spec: { bundles } });
    await eventually(
      async () => (await count(builtin.secret)) === 30 && standby.output.includes('waiting for the Lease'),
    );

    const { resourceVersion } = await plane.client.list(builtin.secret);
    await space.delete(GitRepo, 'apps');
    for await (const { type } of plane.client.watch(builtin.secret, { resourceVersion })) if (type === 'DELETED') break;
    leader.child.kill('SIGKILL');
    expect(standby.output).not.toContain('leading');
    await leader.exited;
    expect(await space.names(GitRepo)).toEqual(['apps']);

    await space.gone(GitRepo, 'apps').catch((cause) => {
      throw new Error(`the standby (exit code ${standby.child.exitCode}) said:\n${standby.output}`, { cause });
    });
    expect(
      await Promise.all([Bundle, BundleDeployment, builtin.secret, fleetKind('Content', false)].map(count)),
    ).toEqual([0, 0, 0, 0]);
    standby.child.kill('SIGTERM');
    expect(await standby.exited).toBe(0);
    expect(leader.output + standby.output).not.toContain('"level":"error"');
    expect((await space.get(builtin.lease, 'default/fleet-controller')).spec).toMatchObject({
      holderIdentity: '',
      leaseTransitions: 1,
    });
  });

  test('a leader that wakes after its Lease has run out aborts before it does more', async (context) => {
    const space = await workspace(plane);
    const flags = ['-n', space.namespace, '--lease-duration', '6s'];
    const leader = launch(context, flags, 'sleeper');
    await eventually(() => leader.output.includes('started'));
    await Promise.all(['asks', 'throws', 'writes'].map((name) => space.create(Widget, name)));
    await eventually(() => leader.output.includes('pausing'));
    const standby = launch(context, flags, 'sleeper');
    await eventually(() => standby.output.includes('leading'));
    standby.child.kill('SIGKILL');
    leader.child.kill('SIGCONT');
    expect(await leader.exited).toBe(1);
    expect(leader.output.match(/woke|went on/g)).toEqual(['woke', 'woke', 'woke']);
    expect(await space.names(ConfigMap)).toEqual([]);
  });

  test.for([
    [['--help'], 0, '--lease-namespace'],
    [['--lease-duration', 'soon'], 2, '"soon" is not a duration'],
    [['--kubeconfig', '/nonexistent/config'], 2, '/nonexistent/config'],
  ])('%j exits with %i', async ([args, code, text], context) => {
    const replica = launch(context, args);
    expect([await replica.exited, replica.output]).toEqual([code, expect.stringContaining(text)]);
  });
});

test('an informer whose watch has expired lists again, and tells a new UID from an update', async ({
  onTestFinished,
}) => {
  const space = await workspace(plane);
  for (const name of ['changed', 'deleted', 'replaced', 'untouched']) await space.create(ConfigMap, name);
  const resume = gate();
  const statuses = [];
  async function* lateWatch(...args) {
    await resume.opened;
    try {
      yield* plane.client.watch(...args);
    } catch (error) {
      statuses.push(error.status);
      throw error;
    }
  }
  const events = [];
  const informer = new Informer({ ...plane.client, watch: lateWatch }, ConfigMap, {
    namespace: space.namespace,
    backoff: QUICK.backoff,
    onEvent: ({ type, object }) => events.push(`${type} ${object.metadata.name}`),
  });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void informer.run(stop.signal);
  await eventually(() => events.length === 4);
  await space.patch(ConfigMap, 'changed', { data: { a: '1' } });
  for (const name of ['deleted', 'replaced']) await space.delete(ConfigMap, name);
  await space.create(ConfigMap, 'replaced');
  // A new API server has no history to replay.
  await plane.restartApiServer();
  resume.open();
  await eventually(() => events.length >= 8);
  await space.create(ConfigMap, 'later');
  await eventually(() => events.length >= 9);
  expect(statuses).toContain(410);
  expect(events.slice(4)).toEqual(['delete deleted', 'update changed', 'delete replaced', 'add replaced', 'add later']);
  expect(informer.health).toEqual({ state: 'synced' });
});
