// Runs the main jobs with dist/bin/unmoor against a real control plane, with no Node on the PATH.
import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest } from '../src/model/object.ts';
import { startControlPlane } from '../src/testing/control-plane.ts';
import { eventually } from '../src/testing/eventually.ts';

interface Running {
  child: ChildProcess;
  /** Both streams, so far. */
  said(): string;
  code: Promise<number>;
}

const BINARY = join(import.meta.dirname, '../dist/bin/unmoor');
const plane = await startControlPlane({ controllerManager: false });
const folder = join(plane.directory, 'work');
const started: ChildProcess[] = [];

function start(kubeconfig: string | undefined, ...args: string[]): Running {
  const child = spawn(BINARY, args, { cwd: folder, env: { PATH: folder, HOME: folder, KUBECONFIG: kubeconfig } });
  started.push(child);
  let said = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
  return { child, said: () => said, code: once(child, 'close').then(([code]) => code) };
}

async function expectEnd({ code, said }: Running, expected: number, text: RegExp): Promise<void> {
  assert.equal(await code, expected, said());
  assert.match(said(), text);
}

async function check(what: string, job: () => Promise<void>): Promise<void> {
  await job();
  console.log(`ok: ${what}`);
}

function configMap(name: string, finalizers: string[] = []): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name, finalizers } };
}

function withExecPlugin(): string {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: plane.token } });
  writeFileSync(join(folder, 'login'), `#!/bin/sh\necho '${credential}'\n`, { mode: 0o755 });
  const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
  config.users[0].user = { exec: { apiVersion, command: 'login', interactiveMode: 'Never' } };
  writeFileSync(join(folder, 'exec.json'), JSON.stringify(config));
  return join(folder, 'exec.json');
}

try {
  mkdirSync(folder);
  const certified = await plane.kubeconfigFor({ user: 'operator', groups: ['system:masters'] });
  await plane.create(configMap('plain'), configMap('held', ['example.test/cleanup']));

  await check('no settings from the current folder', async () => {
    writeFileSync(join(folder, '.env'), `KUBECONFIG=${plane.kubeconfig}\n`);
    for (const name of ['package.json', 'node.config.json']) writeFileSync(join(folder, name), '{ not JSON');
    await expectEnd(start(undefined, 'scan'), 2, /no cluster is configured/);
  });
  await check('a client certificate, and the journal', async () => {
    await expectEnd(start(certified, 'delete', 'cm/plain', '--yes'), 0, /Journalled as run/);
    await expectEnd(start(certified, 'restore', '--yes'), 0, /1 done/);
    assert.ok(await plane.get(configMap('plain')));
  });
  await check('a watch, in the guard', async () => {
    const guard = start(certified, 'guard', 'run', '--bind-address=127.0.0.1', '--metrics-port=0', '--stuck-after=0s');
    await eventually(() => assert.match(guard.said(), /"watching"/));
    await plane.delete(...(await plane.create(configMap('watched', ['example.test/cleanup']))));
    await eventually(() => assert.match(guard.said(), /ConfigMap default\/watched/));
    guard.child.kill('SIGTERM');
    assert.equal(await guard.code, 0, guard.said());
  });
  await check('Ctrl-C ends a wait with a report', async () => {
    const deletion = start(certified, 'delete', 'cm/held', '--abandon', '--yes');
    await eventually(async () => assert.ok((await plane.get(configMap('held')))?.metadata.deletionTimestamp));
    deletion.child.kill('SIGINT');
    await expectEnd(deletion, 1, /interrupted.*Journalled as run/is);
  });
  await check('an exec plugin, and a page', async () => {
    await expectEnd(start(withExecPlugin(), 'why', 'cm/held', '-o', 'html'), 1, /<svg.*example\.test\/cleanup/s);
  });
  await check('MCP', async () => {
    const server = start(certified, 'mcp');
    const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'check', version: '1' } };
    server.child.stdin?.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`);
    await eventually(() => assert.match(server.said(), /"serverInfo"/));
    server.child.stdin?.end();
    await expectEnd(server, 0, /"unmoor"/);
  });
} finally {
  for (const child of started) child.kill('SIGKILL');
  await plane.stop();
}
