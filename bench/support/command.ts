import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** The built command, as users run it. */
export const UNMOOR = [process.execPath, fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))];

export interface Timed {
  seconds: number;
  /** The most memory that the process held, without its children. */
  peakMegabytes: number;
  stdout: string;
  stderr: string;
}

export interface TimeOptions {
  /** Added to this process's environment. */
  env?: Record<string, string>;
  /** Any other exit code fails the benchmark: a command that gave up early must not look fast. Default: 0. */
  exitCodes?: number[];
  discardOutput?: boolean;
}

export async function timeCommand(argv: readonly string[], options: TimeOptions = {}): Promise<Timed> {
  const { env, exitCodes = [0], discardOutput } = options;
  const [program = '', ...args] = argv;
  const started = performance.now();
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', discardOutput ? 'ignore' : 'pipe', 'pipe'],
  });
  const ended = once(child, 'exit').then(([code]) => ({ code, seconds: (performance.now() - started) / 1000 }));
  const [{ code, seconds }, peakMegabytes, stdout = '', stderr = ''] = await Promise.all([
    ended,
    peakMemory(child.pid, () => child.exitCode === null && child.signalCode === null),
    ...[child.stdout, child.stderr].map((stream) => (stream ? text(stream) : '')),
  ]);
  if (!exitCodes.includes(code)) {
    throw new Error(`${argv.join(' ')} exited with ${code}\n${stderr.slice(-2000)}${stdout.slice(-2000)}`);
  }
  return { seconds, peakMegabytes, stdout, stderr };
}

export async function timeWork(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/**
 * Linux keeps the high-water mark itself. Elsewhere this is the largest of the samples. They take CPU from what is
 * timed, so a long run gets fewer.
 */
export async function peakMemory(pid: number | undefined, isRunning: () => boolean): Promise<number> {
  const sample = async (): Promise<string | undefined> =>
    process.platform === 'linux'
      ? /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
      : (await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)])).stdout;
  const started = performance.now();
  let kilobytes = 0;
  while (pid !== undefined && isRunning()) {
    // The process may end between the check and the read.
    kilobytes = Math.max(kilobytes, Number(await sample().catch(() => 0)) || 0);
    await sleep(Math.min(25 + (performance.now() - started) / 100, 250));
  }
  return kilobytes / 1024;
}
