import { type Command, Option } from 'commander';
import type { ChangeRequest, ChangeResult } from '../commands/change.ts';
import type { Host } from '../commands/host.ts';
import { isIncomplete, type StepStatus } from '../model/report.ts';
import type { Cli } from './command.ts';
import { type ConsentFlags, explainWithheld } from './confirm.ts';
import { addConnectionFlags, type ConnectionFlags, clusterRequest } from './connection.ts';
import { Exit } from './exit.ts';
import { durationOption, modeOption, positiveInteger } from './flags.ts';
import { isText, type OutputFormat, outputOption, printReport, REPORT_FORMATS } from './output.ts';

export interface ChangeFlags extends ConnectionFlags, ConsentFlags, Omit<ChangeRequest, 'cluster' | 'env'> {
  output: OutputFormat;
}

/** The flags of a command, which are named as the fields of its request are. */
export type FlagsFor<Request> = ChangeFlags & Omit<Request, keyof ChangeRequest>;

/** Every dry run of ours asks the server, and none writes. */
const DRY_RUNS = { client: true, server: true, none: false, true: true, false: false };

/** The flags of every command that writes, the connection's included. Call it after the command's own. */
export function addChangeFlags(command: Command, formats: readonly OutputFormat[] = REPORT_FORMATS): Command {
  command
    .addOption(modeOption('--dry-run [mode]', 'show the plan and change nothing', DRY_RUNS))
    .option('-y, --yes', 'carry out the plan without asking')
    .option('--allow-data-loss', 'go on although data that you did not name would be lost')
    .addOption(durationOption('--timeout <duration>', 'longest wait for one wave, or for a lost server', '5m'))
    .option('--concurrency <n>', 'most requests in flight; fewer when the server slows down', positiveInteger, 32)
    .option('--qps <n>', 'most requests a second while changing (default: no limit)', positiveInteger)
    .addOption(outputOption(formats));
  return addConnectionFlags(command);
}

/** Runs a command that writes on this terminal, prints its one report and sets the exit code. */
export async function runChange<Flags extends ChangeFlags>(
  { terminal, exitWith }: Cli,
  flags: Flags,
  command: (request: Omit<Flags, 'cluster'> & ChangeRequest, host: Host) => Promise<ChangeResult>,
): Promise<void> {
  const { TerminalHost } = await import('./terminal-host.ts');
  const { cluster: _name, ...choices } = flags;
  const request = { ...choices, ...clusterRequest(flags, terminal), env: terminal.env };
  const host = new TerminalHost(terminal, flags);
  const { report, outcome } = await command(request, host).finally(() => host.stop());
  const has = (status: StepStatus): boolean => report.steps?.some((step) => step.status === status) === true;
  const hasWritten = has('done') || has('failed');
  const wasJustShown = host.withheld === 'declined' && isText(flags.output) && !hasWritten;
  if (!wasJustShown) await printReport(report, flags.output, terminal, terminal.stdout, host.shown);
  const hidesReasons = flags.output === 'name' || (isText(flags.output) && terminal.verbosity?.quiet);
  if (hidesReasons && outcome === 'failed') await printReport(report, 'text', terminal, terminal.stderr);
  const isUnsure = outcome === 'unverified' || (!hasWritten && !has('unchanged') && isIncomplete(report));
  if (host.withheld) exitWith(explainWithheld(hasWritten ? 'part-way' : host.withheld, terminal));
  else if (outcome === 'failed' || outcome === 'planned') exitWith(Exit.problem);
  else exitWith(isUnsure ? Exit.incomplete : Exit.ok);
}

export function retainVolumesOption(): Option {
  return new Option(
    '--retain-volumes',
    'first set the volumes at stake to Retain, so that restore brings their data back',
  );
}
