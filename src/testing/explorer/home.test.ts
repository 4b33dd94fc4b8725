import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createScratch } from '../process.ts';
import { Supervisor } from './supervisor.ts';

test("an operator that reads ~/.kube/config finds the explorer's cluster, and the rest of its home", async () => {
  const scratch = createScratch();
  const [home, kubeconfig, seen] = ['home', 'kubeconfig', 'seen'].map((name) => join(scratch.path, name));
  await mkdir(join(home, '.kube'), { recursive: true });
  await writeFile(join(home, '.kube/config'), 'production\n');
  await writeFile(join(home, '.settings'), 'settings\n');
  await writeFile(kubeconfig, 'explorer\n');
  const command = ['sh', '-c', 'cat ~/.kube/config ~/.settings > "$0"; exec sleep 600', seen];
  const openProxy = async () => ({ kubeconfig, calls: [{}], stop: async () => {} });
  const supervisor = new Supervisor({ command, env: { HOME: home } }, openProxy, () => {});
  try {
    await expect.poll(() => readFile(seen, 'utf8'), { timeout: 30_000 }).toBe('explorer\nsettings\n');
  } finally {
    await supervisor.stop();
    await scratch.remove();
  }
});
