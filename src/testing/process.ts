import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { MINUTE } from '../model/duration.ts';
import { messageOf, UnmoorError } from '../model/errors.ts';
import { eventually } from './eventually.ts';

export interface Daemon {
  readonly pid: number | undefined;
  /** Says how it ended. */
  readonly exited: Promise<string>;
  /** As a shell would give it, once it has ended. */
  exitCode(): number;
  log(): string;
  /** Polls `check`. If the program ends or time runs out, kills it and fails with the end of its log. */
  ready(check: () => boolean | Promise<boolean>): Promise<void>;
  /** Asks it to stop, with SIGTERM. */
  terminate(): void;
  /** Kills it, and all that it started, with no chance to clean up. */
  kill(): Promise<void>;
}

export interface ProcessOptions {
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string | undefined>;
}

/** Its output goes to a file, where `log` finds it, or else to `onLine`. */
export interface DaemonOptions extends ProcessOptions {
  logFile?: string;
  onLine?(line: string): void;
  /** False gives it `env` alone. */
  inheritEnv?: boolean;
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

// The kernel closes our end of a pipe however we die, so a shell that reads the other end can clean up after us.
const DIE_WITH_PARENT = '(read _ <&3; kill -s KILL 0) >/dev/null & exec "$@" 2>&1 3<&-';
const REMOVE_AFTER_PARENT = 'read _ || { sleep 1; rm -rf "$1"; }';

/** Starts a program in a process group of its own, which cannot outlive this process. */
export function startDaemon(argv: readonly string[], options: DaemonOptions): Daemon {
  const { logFile, onLine, inheritEnv = true } = options;
  const name = basename(argv[0] ?? '');
  const output = logFile ? openSync(logFile, 'w') : 'pipe';
  const child = spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', ...argv], {
    cwd: options.cwd,
    env: { ...(inheritEnv ? process.env : {}), ...options.env },
    stdio: ['ignore', output, 'ignore', 'pipe'],
    detached: true,
  });
  if (output !== 'pipe') closeSync(output);
  if (child.stdout) createInterface(child.stdout).on('line', (line) => onLine?.(line));
  const lifeline = child.stdio[3];
  const ended = new AbortController();
  const exited = once(child, 'exit')
    .then(([code, signal]) => (signal ? `was killed by ${signal}` : `exited with code ${code}`), messageOf)
    .then((how) => {
      lifeline?.destroy();
      ended.abort(new Error(`it ${how}`));
      return how;
    });
  const log = (): string => (logFile ? readFileSync(logFile, 'utf8') : '');
  const kill = async (): Promise<void> => {
    // The lifeline alone leaves it time to run its error handlers.
    if (child.pid && child.exitCode === null && child.signalCode === null) killGroup(child.pid);
    lifeline?.destroy();
    await exited;
  };
  const ready = async (check: () => boolean | Promise<boolean>): Promise<void> => {
    try {
      await eventually(check, { timeout: 2 * MINUTE, what: 'it to be ready', signal: ended.signal });
    } catch (cause) {
      await kill();
      throw new UnmoorError('start-failed', `${name} did not start: ${messageOf(cause)}\n${lastLines(log())}`, {
        cause,
      });
    }
  };
  const exitCode = (): number => (child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1));
  return { pid: child.pid, exited, exitCode, log, ready, terminate: () => void child.kill(), kill };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}

/** Runs a program to its end. A non-zero exit is a result, not a failure. */
export async function runCommand(
  [program = '', ...args]: readonly string[],
  { input, cwd, env }: ProcessOptions & { input?: string } = {},
): Promise<CommandResult> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  // A program may exit without reading its input; its exit code tells the rest.
  child.stdin.on('error', () => {}).end(input);
  const [[code], stdout, stderr] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { code: code ?? 1, stdout, stderr };
}

export interface Scratch {
  readonly path: string;
  remove(): Promise<void>;
}

/** A private temporary folder, which is removed even if this process is killed. */
export function createScratch(parent = tmpdir()): Scratch {
  const path = mkdtempSync(join(parent, 'unmoor-'));
  const janitor = spawn('/bin/sh', ['-c', REMOVE_AFTER_PARENT, 'sh', path], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  janitor.unref();
  (janitor.stdin as Socket).unref();
  return {
    path,
    async remove(): Promise<void> {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      janitor.kill();
    },
  };
}

export function lastLines(log: string, count = 30): string {
  return log.trimEnd().split('\n').slice(-count).join('\n');
}
