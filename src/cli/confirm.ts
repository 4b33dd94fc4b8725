import { createInterface } from 'node:readline';
import { printable } from '../model/printable.ts';
import { Exit, type ExitCode } from './exit.ts';
import type { Terminal } from './terminal.ts';

export interface ConsentFlags {
  dryRun?: boolean;
  yes?: boolean;
}

export type Withheld = 'dry-run' | 'declined' | 'no-terminal';

/** Whether `askConsent` will put a question to a person. */
export function willAsk({ dryRun, yes }: ConsentFlags, { stdin, stderr }: Terminal): boolean {
  return !dryRun && !yes && stdin.isTTY === true && stderr.isTTY === true;
}

/** Show the plan first. Only `y` and `yes` agree; an empty answer and the end of input do not. */
export async function askConsent(
  flags: ConsentFlags,
  terminal: Terminal,
  question = 'Go ahead?',
  signal?: AbortSignal,
): Promise<'given' | Withheld> {
  if (flags.dryRun) return 'dry-run';
  if (flags.yes) return 'given';
  if (!willAsk(flags, terminal)) return 'no-terminal';

  terminal.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: terminal.stdin, terminal: false, signal });
  try {
    // Input that ended during an earlier question would never end again.
    const answer = terminal.stdin.readableEnded ? undefined : await lines[Symbol.asyncIterator]().next();
    return /^y(es)?$/i.test(String(answer?.value).trim()) ? 'given' : 'declined';
  } finally {
    lines.close();
  }
}

/** Says why the plan is not carried out, and gives the exit code for that. */
export function explainWithheld(consent: Withheld | 'part-way', terminal: Terminal): ExitCode {
  const [message, code] = WITHHELD[consent];
  terminal.stderr.write(`${message}\n`);
  return code;
}

const WITHHELD = {
  'dry-run': ['Dry run: nothing was changed.', Exit.ok],
  declined: ['Declined: the plan was not carried out.', Exit.problem],
  'part-way': ['Stopped part-way: the rest of the plan was not confirmed.', Exit.problem],
  'no-terminal': ['Nothing was changed: there is no terminal to ask on. Pass --yes to carry out the plan.', Exit.usage],
} as const;
