import type { Command } from 'commander';
import type { SourceRequest } from '../commands/source.ts';
import { isProblem } from '../model/causes.ts';
import { isIncomplete, type Report } from '../model/report.ts';
import { type ConnectionFlags, clusterRequest } from './connection.ts';
import { Exit, type ExitCode } from './exit.ts';
import { checkStdin, repeatable } from './flags.ts';
import type { Terminal } from './terminal.ts';

/** Where a diagnosis gets its facts. */
export interface SourceFlags extends ConnectionFlags {
  from?: string[];
  logs?: string[];
  rules?: string[];
}

export function addRulesFlag(command: Command): Command {
  return command.option('--rules <file>', 'extend the catalogue of finalizers and references; repeatable', repeatable);
}

export function addSourceFlags(command: Command): Command {
  return addRulesFlag(command)
    .option(
      '--from <path>',
      "read a snapshot or kubectl's output instead of a cluster; repeatable, - is standard input",
      repeatable,
    )
    .option('--logs <file>', "add a controller's log to the evidence; repeatable", repeatable);
}

export function sourceRequest(flags: SourceFlags, terminal: Terminal): SourceRequest {
  const { from, logs, rules } = flags;
  checkStdin(from, logs, rules);
  return { ...clusterRequest(flags, terminal), from, logs };
}

/** A file always lacks something, so only a live cluster's gaps make an all-clear incomplete. */
export function exitCodeOf(report: Report, flags: Pick<SourceFlags, 'from'>): ExitCode {
  if (report.findings.some(isProblem)) return Exit.problem;
  // As for any other target that does not exist.
  if (report.findings.some(({ cause }) => cause === 'deleted')) return Exit.usage;
  return isIncomplete(report) && !flags.from ? Exit.incomplete : Exit.ok;
}
