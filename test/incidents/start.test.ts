import { cp, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { runCommand } from '../../src/testing/process.ts';
import { unmoor } from '../support/cli.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const start = (args, { root = ROOT, env } = {}) =>
  runCommand([process.execPath, join(root, 'scripts/start.js'), ...args], { env });

it('explains the five incidents with no cluster, and exits 0', async () => {
  const { code, stdout, stderr } = await start([]);
  expect([code, stderr]).toEqual([0, '']);
  const causes = stdout
    .split(/^=== /m)
    .slice(1)
    .map((section) => [...section.matchAll(/([a-z-]+) \((?:certain|likely)/g)].map(([, cause]) => cause));
  expect(causes).toEqual([
    ['dependency-missing'],
    ['runaway'],
    ['cleanup-failing'],
    ['controller-gone'],
    ['stale-owner', 'orphan'],
  ]);
  expect(stdout).not.toMatch(/not be read|not recorded/i);
});

it('fails when a snapshot gives no findings', async ({ onTestFinished }) => {
  const root = await mkdtemp(join(tmpdir(), 'unmoor-start-'));
  onTestFinished(() => rm(root, { recursive: true }));
  for (const part of ['package.json', 'scripts', 'demo', 'dist/cli']) {
    await cp(join(ROOT, part), join(root, part), { recursive: true });
  }
  await writeFile(join(root, 'demo/forced-apply.json.gz'), '');
  expect(await start([], { root })).toMatchObject({ code: 1, stderr: expect.stringContaining('for forced-apply.') });
});

it("runs the command in the user's folder, and passes on its exit code", async () => {
  const env = { INIT_CWD: join(ROOT, 'demo') };
  const found = await start(['scan', '--from', 'orphan-backlog.json.gz', '-o', 'json'], { env });
  expect([found.code, JSON.parse(found.stdout).findings.map(({ count }) => count)]).toEqual([1, [20, 80]]);
  expect((await start(['scan', '--from', 'absent.json'], { env })).code).toBe(2);
  expect((await start(['--version'], { env })).code).toBe(0);
});

it('still explains a snapshot of format version 1', async () => {
  const sample = join(ROOT, 'test/samples/snapshot-v1.json');
  const { findings } = (await unmoor(['why', 'ns/kubeprod', '--from', sample, '-o', 'json'])).json();
  expect(findings).toMatchObject([{ cause: 'controller-gone', count: 4, finalizer: 'finalizer.acme.cert-manager.io' }]);
});
