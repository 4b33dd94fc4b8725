import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { runProgram } from '../../src/cli/program.ts';

export const BUILT_CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

function result(code, stdout, stderr) {
  return { code, stdout, stderr, json: () => JSON.parse(stdout) };
}

async function* typed(stdin) {
  yield Buffer.from(typeof stdin === 'function' ? await stdin() : stdin);
}

/**
 * Runs the command line in this process, with only the given environment. `tty` makes all three streams terminals.
 * A function for `stdin` is called when the command first reads, which at a terminal is its question.
 */
export async function unmoor(args, { env = {}, stdin = '', tty = false, signal = new AbortController().signal } = {}) {
  const written = { stdout: '', stderr: '' };
  const capture = (name) => {
    const write = (chunk, _encoding, done) => {
      written[name] += chunk;
      done();
    };
    return Object.assign(new Writable({ write }), { isTTY: tty });
  };
  const code = await runProgram(args, {
    stdin: Object.assign(Readable.from(typed(stdin)), { isTTY: tty }),
    stdout: capture('stdout'),
    stderr: capture('stderr'),
    env: { HOME: '/nonexistent', PATH: process.env.PATH, ...env },
    catchInterrupt: () => signal,
  });
  return result(code, written.stdout, written.stderr);
}

/** Starts the built command as a process of its own, for tests that signal or kill it. */
export function spawnUnmoor(args, { env = {} } = {}) {
  const child = spawn(process.execPath, [BUILT_CLI, ...args], {
    env: { HOME: '/nonexistent', PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const written = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      written[name] += text;
    });
  }
  const finished = new Promise((resolve) =>
    child.on('close', (code) => resolve(result(code, written.stdout, written.stderr))),
  );
  return { child, written, finished };
}

/** The words that name an object on a command line. */
export function targetOf({ apiVersion, kind, metadata: { name, namespace } }) {
  const group = apiVersion.includes('/') ? `.${apiVersion.split('/')[0]}` : '';
  return [`${kind}${group}/${name}`, ...(namespace ? ['-n', namespace] : [])];
}
