import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { builtin } from '../../src/model/builtins.ts';
import { conditionOf } from '../../src/model/fields.ts';
import { issueServerCertificate } from '../../src/pki/certificates.ts';
import { pickPort } from '../../src/testing/components.ts';
import { type ControlPlane, startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { type StandInNode, startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import {
  configMap,
  crd,
  deployment,
  namespace,
  ownerReference,
  pod,
  secret,
  serviceAccount,
  webhookConfiguration,
} from '../support/manifests.ts';
import { eventualRejection } from '../support/rejection.ts';

const widget = (metadata) => ({ apiVersion: 'rig.test/v1', kind: 'Widget', metadata });
const controllers = {
  program: { command: [process.execPath, join(import.meta.dirname, 'pod-program.mjs')], args: ['$(POD)'] },
};
const NO_CONVERSION = JSON.stringify({ spec: { conversion: { strategy: 'None', webhook: null } } });
let plane: ControlPlane;
let node: StandInNode;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  await plane.create(crd('rig.test', 'Widget'));
  node = await startNode(plane, { controllers });
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

const isGone = (object) => eventually(async () => (await plane.get(object)) === undefined);
const containerOf = async (object) => (await plane.get(object)).status.containerStatuses[0];
const logs = async (...args) => (await plane.kubectl(['logs', ...args])).stdout;

test('orphans stay until the controller manager starts, which then knows the CRDs', async () => {
  const [owner] = await plane.create(widget({ name: 'owner' }));
  const [child] = await plane.create(widget({ name: 'child', ownerReferences: [ownerReference(owner)] }));
  await plane.delete(owner);
  expect(await plane.get(child)).toBeDefined();
  await plane.startControllerManager();
  await isGone(child);
});

describe.concurrent('with every program running', () => {
  beforeAll(() => plane.startControllerManager());

  test('kubectl reads its input, reports failure by code, and matches the server', async () => {
    const input = JSON.stringify(configMap({ name: 'piped' }));
    expect(await plane.kubectl(['create', '-f', '-'], { input })).toMatchObject({ code: 0 });
    const again = await plane.kubectl(['create', '-f', '-'], { input });
    expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('already exists') });
    const { clientVersion, serverVersion } = JSON.parse((await plane.kubectl(['version', '-o', 'json'])).stdout);
    expect(clientVersion.minor).toBe(serverVersion.minor);
  });

  test('a kind that is not served is named', async () => {
    await expect(plane.create({ ...widget({ name: 'a' }), apiVersion: 'rig.test/v9' })).rejects.toThrow(
      'the server does not serve Widget.rig.test at rig.test/v9',
    );
  });

  test.for([
    [
      { user: 'ada', groups: ['devs', 'ops'] },
      { username: 'ada', groups: ['devs', 'ops', 'system:authenticated'] },
    ],
    [{ namespace: 'default', name: 'default' }, { username: 'system:serviceaccount:default:default' }],
  ])('a kubeconfig for %j has that identity and no rights', async ([subject, userInfo]) => {
    const kubeconfig = await plane.kubeconfigFor(subject);
    const whoami = await plane.kubectl(['auth', 'whoami', '-o', 'json'], { kubeconfig });
    expect(JSON.parse(whoami.stdout).status.userInfo).toMatchObject(userInfo);
    expect((await plane.kubectl(['get', 'secrets'], { kubeconfig })).stderr).toContain('Forbidden');
  });

  test('a webhook mutates, denies, and is dead once stopped', async () => {
    const webhook = await startWebhook(({ name }) =>
      name === 'bad'
        ? { allowed: false, code: 403, message: 'not that name' }
        : { allowed: true, patch: [{ op: 'add', path: '/data', value: { seen: 'yes' } }] },
    );
    await plane.create(
      webhookConfiguration('hook.rig.test', {
        mutating: true,
        clientConfig: webhook.clientConfig,
        objectSelector: { matchLabels: { hooked: 'true' } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
      }),
    );
    const manifest = (name) => configMap({ namespace: 'default', name, labels: { hooked: 'true' } });
    const attempt = (name) => plane.client.create(builtin.configMap, manifest(name), { dryRun: true });
    await eventually(async () => expect((await attempt('good')).data).toEqual({ seen: 'yes' }));
    await expect(attempt('bad')).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining('not that name'),
    });
    await webhook.stop();
    await expect(attempt('good')).rejects.toThrow('failed calling webhook');
  });

  test('a controller runs as its ServiceAccount, logs, and stops with its Deployment', async () => {
    const started = new Promise((resolve) => {
      controllers['example.test/operator'] = resolve;
    });
    const env = [
      { name: 'MODE', value: 'calm' },
      { name: 'HERE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      { name: 'LEVEL', valueFrom: { configMapKeyRef: { name: 'settings', key: 'level' } } },
    ];
    const metadata = { namespace: 'runs', name: 'operator' };
    const [, , , workload] = await plane.create(
      namespace('runs'),
      serviceAccount(metadata),
      configMap({ namespace: 'runs', name: 'settings' }, { level: '3' }),
      deployment(metadata, { image: 'example.test/operator:v2', serviceAccountName: 'operator', env }),
    );
    const { kubeconfig, log, signal, ...context } = await started;
    expect(context.env).toEqual({ MODE: 'calm', HERE: 'runs', LEVEL: '3' });
    const whoami = await plane.kubectl(['auth', 'whoami'], { kubeconfig });
    expect(whoami.stdout).toContain('system:serviceaccount:runs:operator');
    await eventually(async () => expect((await plane.get(workload)).status.readyReplicas).toBe(1));

    log('one\ntwo\n');
    await node.log(context.pod.metadata, 'three');
    expect(await logs('-n', 'runs', 'deploy/operator')).toBe('one\ntwo\nthree\n');
    expect(await logs('-n', 'runs', 'deploy/operator', '--tail=1', '--timestamps')).toMatch(/^\d{4}-\S+Z three\n$/);

    expect(signal.aborted).toBe(false);
    await plane.delete(workload);
    await isGone(context.pod);
    expect(signal.aborted).toBe(true);
  });

  test('a controller that throws is in CrashLoopBackOff, with its last run as the previous log', async () => {
    let runs = 0;
    controllers.crasher = ({ log }) => {
      log(`run ${++runs}`);
      throw new Error('no licence');
    };
    const [crasher] = await plane.create(pod({ name: 'crasher' }, { image: 'crasher' }));
    const status = { ready: false, state: { waiting: { reason: 'CrashLoopBackOff' } } };
    await eventually(async () => expect(await containerOf(crasher)).toMatchObject(status));
    expect((await containerOf(crasher)).restartCount).toBeGreaterThan(0);
    expect(await logs('crasher', '--previous')).toMatch(/^run [2-9]\nno licence\n$/);
  });

  test('each container runs its command, with the arguments, environment and account of its Pod', async () => {
    const meta = (name) => ({ namespace: 'commands', name });
    const file = join(plane.directory, 'commands.json');
    const given = [namespace('commands'), serviceAccount(meta('runner')), secret(meta('keys'), 'hush')];
    writeFileSync(file, given.map((manifest) => JSON.stringify(manifest)).join('\n'));
    const first = {
      command: ['/manager', 'serve'],
      args: ['$(BOTH)'],
      envFrom: [{ prefix: 'KEY_', secretRef: { name: 'keys' } }],
      env: [
        { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
        { name: 'BOTH', value: '$(POD):$(KEY_value)' },
      ],
    };
    const containers = [
      { name: 'first', image: 'program:1', ...first },
      { name: 'second', image: 'program', args: ['other'] },
      { name: 'idle', image: 'idle' },
    ];
    const manifest = pod(meta('pair'), { containers, serviceAccountName: 'runner', restartPolicy: 'Never' });
    await plane.create(file, manifest);
    await eventually(async () => expect((await plane.get(manifest)).status.phase).toBe('Failed'));

    const { containerStatuses } = (await plane.get(manifest)).status;
    expect(containerStatuses.map(({ state }) => state.terminated.exitCode)).toEqual([7, 7, 0]);
    const said = async (container) => JSON.parse(await logs('-n', 'commands', 'pair', '-c', container));
    const { env, host, ...rest } = await said('first');
    expect(rest).toEqual({
      positionals: ['serve', 'pair:hush', 'pair'],
      user: 'system:serviceaccount:commands:runner',
    });
    expect(env).toMatchObject({ KEY_value: 'hush', HOSTNAME: 'pair' });
    expect(host).toBe(env.KUBERNETES_SERVICE_HOST ? 'pair' : hostname());
    expect(Object.keys(process.env)).toContain('VITEST');
    expect(env).not.toHaveProperty('VITEST');
    expect((await said('second')).positionals).toEqual(['other', '$(POD)']);
  });

  test("a command's webhooks are reached through its Service, for as long as its Pod exists", async () => {
    const meta = (name) => ({ namespace: 'hooks', name });
    const port = await pickPort();
    const { cert, key } = await issueServerCertificate(plane.authority, { hosts: ['hook.hooks.svc'] });
    const clientConfig = { service: meta('hook'), caBundle: btoa(plane.authority.cert) };
    const definition = crd('hooks.test', 'Gear');
    definition.spec.versions.push({ ...definition.spec.versions[0], name: 'v2', storage: false });
    definition.spec.conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
    const container = {
      name: 'main',
      image: 'program',
      args: ['--certs=/certs', `--port=${port}`],
      ports: [{ name: 'https', containerPort: port }],
      volumeMounts: [{ name: 'certs', mountPath: '/certs' }],
    };
    const labels = { app: 'hook' };
    const [, , , server] = await plane.create(
      namespace('hooks'),
      { ...secret(meta('tls')), data: { 'tls.crt': btoa(cert), 'tls.key': btoa(key) } },
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: meta('hook'),
        spec: { selector: labels, ports: [{ port: 443, targetPort: 'https' }] },
      },
      pod(
        { ...meta('server'), labels },
        { containers: [container], volumes: [{ name: 'certs', secret: { secretName: 'tls' } }] },
      ),
      definition,
      { apiVersion: 'hooks.test/v1', kind: 'Gear', metadata: meta('one') },
      webhookConfiguration('hook.hooks.test', {
        clientConfig,
        rules: [{ apiGroups: ['hooks.test'], apiVersions: ['v1'], resources: ['gears'], operations: ['DELETE'] }],
      }),
    );
    const gear = { apiVersion: 'hooks.test/v2', kind: 'Gear', metadata: meta('one') };
    const gears = await plane.resourceOf({ ...gear, apiVersion: 'hooks.test/v1' });
    const stored = await plane.client.get(gears, gear.metadata);
    const attempt = () => plane.client.delete(gears, stored.metadata, { dryRun: true });
    await eventualRejection(attempt, 'the Pod says no');
    expect(await plane.get(gear)).toMatchObject(gear);

    await plane.delete(server);
    await eventualRejection(attempt, 'no endpoints available for service "hook"');
    // A kind that cannot be converted would hold up the garbage collector in the other tests.
    await plane.kubectl(['patch', 'crd', definition.metadata.name, '--type=merge', '-p', NO_CONVERSION]);
  });

  test('a Job completes when its controller returns, and a Pod can be made to fail', async () => {
    controllers.task = () => {};
    const template = { spec: pod({}, { image: 'task', restartPolicy: 'Never' }).spec };
    const [job, doomed] = await plane.create(
      { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'task' }, spec: { template } },
      pod({ name: 'doomed' }),
    );
    await node.finish(doomed.metadata, 3);
    expect((await plane.get(doomed)).status.phase).toBe('Failed');
    expect((await containerOf(doomed)).state.terminated.exitCode).toBe(3);
    await eventually(async () => expect(conditionOf(await plane.get(job), 'Complete')?.status).toBe('True'));
  });

  test('an unreachable node confirms no deletion until it is back', async () => {
    const remote = await startNode(plane, { name: 'remote', schedule: false });
    const [stuck] = await plane.create(pod({ name: 'stuck' }, { nodeName: 'remote' }));
    await eventually(async () => (await containerOf(stuck)).ready);
    await remote.setReachable(false);
    await plane.delete(stuck);
    expect(conditionOf(await plane.client.get(builtin.node, remote), 'Ready').status).toBe('Unknown');
    expect((await plane.kubectl(['logs', 'stuck'])).code).toBe(1);
    expect(conditionOf(await plane.get(stuck), 'Ready').status).toBe('False');
    await remote.setReachable(true);
    await isGone(stuck);
    await remote.stop();
  });

  test.for([
    ['pass', { stored: true, call: { status: 201 } }],
    ['drop-request', { stored: false, call: { dropped: 'request' }, error: { code: 'connection' } }],
    ['drop-reply', { stored: true, call: { status: 201, dropped: 'reply' }, error: { code: 'connection' } }],
    [{ status: 500 }, { stored: false, call: { status: 500 }, error: { status: 500, reason: 'InternalError' } }],
    [{ delay: 20 }, { stored: true, call: { status: 201 } }],
  ])('the proxy carries out the verdict %j', async ([verdict, expected], { task }) => {
    const proxy = await startProxy(plane, { onRequest: () => verdict });
    const client = await connect({ kubeconfig: proxy.kubeconfig, env: {} });
    const manifest = configMap({ namespace: 'default', name: `verdict-${task.id.split('_').at(-1)}` });
    const outcome = await client.create(builtin.configMap, manifest).catch((error) => error);
    await proxy.stop();
    expect(outcome).toMatchObject(expected.error ?? { kind: 'ConfigMap' });
    expect(Boolean(await plane.get(manifest))).toBe(expected.stored);
    expect(proxy.calls).toMatchObject([{ verb: 'create', name: manifest.metadata.name, ...expected.call }]);
  });

  test('kubectl works through the proxy, as the given user, and obeys its Retry-After', async () => {
    const verdicts = [{ status: 429, retryAfter: 0 }];
    const proxy = await startProxy(plane, { as: { user: 'ada' }, onRequest: () => verdicts.pop() });
    const { stdout } = await plane.kubectl(['auth', 'whoami'], proxy);
    await proxy.stop();
    expect(stdout).toMatch(/Username +ada/);
    expect(proxy.calls.map(({ status }) => status)).toEqual([429, 201]);
  });

  test('a failed start shows what the program said', async () => {
    await expect(startControlPlane({ flags: { apiServer: ['--no-such-flag'] } })).rejects.toThrow(
      /kube-apiserver did not start: it exited with code 1\n.*unknown flag: --no-such-flag/s,
    );
  });

  test('a program and its folder do not outlive a parent that is killed', async () => {
    const script = `
      import { createScratch, startDaemon } from '${new URL('../../src/testing/process.ts', import.meta.url)}';
      const { path } = createScratch();
      console.log(JSON.stringify({ path, pid: startDaemon(['sleep', '600'], { logFile: path + '/log' }).pid }));`;
    const parent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script]);
    const { path, pid } = JSON.parse((await once(parent.stdout, 'data'))[0]);
    expect(process.kill(pid, 0)).toBe(true);
    parent.kill('SIGKILL');
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'));
    await eventually(() => !existsSync(path));
  });
});

test('objects, clients and the node survive a restart of the API server', async () => {
  await plane.stopControllerManager();
  const [before] = await plane.create(configMap({ name: 'before' }));
  await plane.restartApiServer();
  expect((await plane.get(before)).metadata.uid).toBe(before.metadata.uid);
  const [after] = await plane.create(pod({ name: 'after' }));
  await eventually(async () => (await containerOf(after)).ready);
});
