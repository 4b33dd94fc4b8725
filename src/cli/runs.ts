// `restore --list` and `restore --prune`, which need no cluster.
import { listRuns, pruneRuns, type RunSummary } from '../commands/restore/runs.ts';
import { printable } from '../model/printable.ts';
import type { Report } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import type { ChangeFlags } from './change.ts';
import { askConsent, explainWithheld, type Withheld } from './confirm.ts';
import { Exit, type ExitCode } from './exit.ts';
import { isText, type OutputFormat, printReport } from './output.ts';
import type { Output, Terminal } from './terminal.ts';

export async function showRuns({ output }: ChangeFlags, terminal: Terminal): Promise<ExitCode> {
  const { folder, ...listing } = await listRuns(terminal.env);
  const { runs, warnings } = listing;
  for (const warning of warnings) terminal.stderr.write(`Warning: ${printable(warning)}\n`);
  if (!isText(output)) await printData(listing, output, terminal);
  else if (runs.length > 0) writeTable(runs, terminal.stdout);
  else terminal.stdout.write(`No runs in ${printable(folder)}.\n`);
  return Exit.ok;
}

export async function forgetRuns(age: number, flags: ChangeFlags, terminal: Terminal): Promise<ExitCode> {
  const human = isText(flags.output) ? terminal.stdout : terminal.stderr;
  let withheld: Withheld | undefined;
  const result = await pruneRuns(terminal.env, age, async (runs) => {
    writeTable(runs, human);
    const answer = await askConsent(flags, terminal, `Remove ${counted(runs.length, 'run')} for good?`);
    if (answer !== 'given') withheld = answer;
    return !withheld;
  });
  if (!isText(flags.output)) await printData(result, flags.output, terminal);
  if (withheld) return explainWithheld(withheld, terminal);
  if (!terminal.verbosity?.quiet) human.write(`Pruned ${counted(result.runs.length, 'run')}.\n`);
  return Exit.ok;
}

function writeTable(runs: RunSummary[], stream: Output): void {
  const rows = runs.map(({ run, command, cluster, summary, unfinished }) =>
    [run, unfinished ? `${command} (unfinished)` : command, cluster.context ?? cluster.server, summary].map(printable),
  );
  // Not "removed": a rescue saves the dependents too, and they stay alive.
  const table = [['RUN', 'COMMAND', 'CONTEXT', 'CAN RESTORE'], ...rows];
  const widths = [0, 1, 2].map((column) => Math.max(...table.map((row) => row[column]?.length ?? 0)));
  for (const row of table) stream.write(`${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('   ')}\n`);
}

async function printData(fields: { runs: RunSummary[] }, format: OutputFormat, terminal: Terminal): Promise<void> {
  const report: Report = { apiVersion: 'unmoor/v1', findings: [], gaps: [], ...fields };
  if (format !== 'name') return printReport(report, format, terminal);
  for (const { run } of fields.runs) terminal.stdout.write(`${printable(run)}\n`);
}
