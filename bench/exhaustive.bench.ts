import { spawnSync } from 'node:child_process';

/** The test suite, or the files that `args` name, with every case of the series that it usually samples. */
export async function run(args: string[]): Promise<void> {
  const env = { ...process.env, EXHAUSTIVE: '1' };
  const argv = ['node_modules/vitest/vitest.mjs', 'run', ...args];
  process.exitCode = spawnSync(process.execPath, argv, { stdio: 'inherit', env }).status ?? 1;
}
