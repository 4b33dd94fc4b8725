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
  /** From this call on, Ctrl-C or SIGTERM aborts the signal instead of ending the process. A second one still ends it. */
  catchInterrupt(): AbortSignal;
}

export function processTerminal(): Terminal {
  // A reader that stops early, such as `head`, must neither crash us nor cut a change short.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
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
  return interrupt.signal;
}
