import { spawnSync } from 'node:child_process';

/** The example operators under every kind of fault. The test suite gives each only a few kinds. */
export async function run(): Promise<void> {
  const argv = ['node_modules/vitest/vitest.mjs', 'run', 'test/controller/explored.test.ts'];
  const { status } = spawnSync(process.execPath, argv, { stdio: 'inherit', env: { ...process.env, EVERY_FAULT: '1' } });
  process.exitCode = status ?? 1;
}
