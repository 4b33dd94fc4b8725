import type { Readable, Writable } from 'node:stream';
import type { Verbosity } from './verbosity.ts';

export type Output = Writable & { isTTY?: boolean; columns?: number };

/** All that a command knows of the process that it runs in. */
export interface Terminal {
  stdin: Readable & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
  env: Record<string, string | undefined>;
  /** Set from the flags, before the command starts. */
  verbosity?: Verbosity;
  /** From this call on, Ctrl-C, SIGTERM or a hangup aborts the signal instead of ending the process. A second Ctrl-C ends it. */
  catchInterrupt(): AbortSignal;
}

export function processTerminal(): Terminal {
  // A reader that stops early, such as `head` or a closed terminal, must neither crash us nor cut a change short.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
    });
  }
  return {
    get stdin(): Readable {
      return process.stdin;
    },
    stdout: process.stdout,
    stderr: process.stderr,
    env: process.env,
    catchInterrupt,
  };
}

function catchInterrupt(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort());
  // A closing terminal sends it more than once, and nobody is left to insist.
  process.on('SIGHUP', () => interrupt.abort());
  return interrupt.signal;
}
