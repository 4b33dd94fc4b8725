import { type ApplyResult, applySet } from '../apply/apply.ts';
import type { ApplyOptions } from '../apply/context.ts';
import type { ApplyReport } from '../apply/report.ts';
import { readManifests } from '../input/manifests.ts';
import { loadCatalogue } from '../input/rules.ts';
import { openJournal } from '../journal/journal.ts';
import { shellCommand } from '../model/shell.ts';
import {
  announceDestination,
  askConsent,
  type ConsentFlags,
  explainWithheld,
  type Withheld,
  willAsk,
} from './confirm.ts';
import { connectFor } from './connection.ts';
import { Exit, type ExitCode } from './exit.ts';
import { type ConnectionFlags, connectionArgs } from './flags.ts';
import { type OutputFormat, printReport } from './output.ts';
import { startProgress } from './progress.ts';
import type { Terminal } from './terminal.ts';

export interface ApplyFlags extends ConnectionFlags, ConsentFlags {
  filename: string[];
  recursive?: boolean;
  fieldManager: string;
  forceConflicts?: boolean;
  dropStaleFields?: boolean;
  replaceImmutable?: boolean;
  rules?: string[];
  timeout: number;
  output: OutputFormat;
}

/** Connects the apply engine to the terminal: input, progress, the question before a removal, and the report. */
export async function runApply(flags: ApplyFlags, terminal: Terminal): Promise<ExitCode> {
  const { stdin } = terminal;
  const sources = await readManifests(flags.filename, { stdin, recursive: flags.recursive });
  const catalogue = await loadCatalogue(flags.rules ?? [], stdin);
  const journal = openJournal(terminal.env);
  const warnings = new Set<string>();
  const client = await connectFor(flags, terminal, { onWarning: (text) => warnings.add(text) });
  announceDestination(client.destination, terminal);

  const stop = new AbortController();
  let interrupt: AbortSignal | undefined;
  let progress = startProgress(terminal, 'Checking');
  let consent: 'given' | Withheld = flags.dryRun ? 'dry-run' : 'given';
  const mayWrite = async (plan: () => ApplyReport, removes: boolean): Promise<boolean> => {
    if (removes) {
      progress.stop();
      if (flags.yes || willAsk(flags, terminal)) await printReport(plan(), 'text', terminal, terminal.stderr);
      consent = await askConsent(flags, terminal, 'Go ahead?', interrupt);
      progress = startProgress(terminal, 'Applying');
    }
    // Before the first write there is nothing to report, so Ctrl-C may simply end the process.
    interrupt ??= terminal.catchInterrupt();
    if (interrupt.aborted) stop.abort();
    else interrupt.addEventListener('abort', () => stop.abort());
    return consent === 'given';
  };

  const result = await applySet({
    sources,
    namespace: { name: client.destination.namespace, explicit: Boolean(flags.namespace) },
    options: optionsOf(flags),
    client,
    journal,
    catalogue,
    warnings,
    signal: stop.signal,
    onProgress: (activity) => progress.update(activity),
    onNote: (line) => progress.note(line),
    mayWrite,
  }).finally(() => {
    progress.stop();
    return client.close();
  });
  return conclude(result, consent, flags, terminal);
}

async function conclude(
  { report, outcome }: ApplyResult,
  consent: 'given' | Withheld,
  { output }: ApplyFlags,
  terminal: Terminal,
): Promise<ExitCode> {
  const wasJustShown = outcome === 'planned' && consent === 'declined' && output === 'text';
  if (!wasJustShown) await printReport(report, output, terminal);
  if (outcome === 'failed') return Exit.problem;
  const code = consent === 'given' ? Exit.ok : explainWithheld(consent, terminal);
  return code === Exit.ok && report.gaps.length > 0 ? Exit.incomplete : code;
}

function optionsOf(flags: ApplyFlags): ApplyOptions {
  const { fieldManager, timeout, dryRun = false } = flags;
  const { forceConflicts = false, dropStaleFields = false, replaceImmutable = false } = flags;
  const connection = connectionArgs(flags);
  const other = (...args: string[]): string => shellCommand(['unmoor', ...args, ...connection]);
  const switches = {
    '-R': flags.recursive,
    [`--namespace=${flags.namespace}`]: flags.namespace,
    [`--field-manager=${fieldManager}`]: fieldManager !== 'unmoor',
    '--force-conflicts': forceConflicts,
    '--drop-stale-fields': dropStaleFields,
    '--replace-immutable': replaceImmutable,
  };
  const typed = [
    ...flags.filename.flatMap((path) => ['-f', path]),
    ...Object.keys(switches).filter((flag) => switches[flag]),
  ];
  const commands = { again: (...more: string[]): string => other('apply', ...typed, ...more), other };
  return {
    fieldManager,
    forceConflicts,
    dropStaleFields,
    replaceImmutable,
    dryRun,
    timeout,
    connectionArgs: connection,
    commands,
  };
}
