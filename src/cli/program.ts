import { Command, CommanderError, Help, type Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, UnmoorError } from '../model/errors.ts';
import { printable } from '../model/printable.ts';
import { registerApply } from './commands/apply.ts';
import { registerCompletion } from './commands/completion.ts';
import { registerDelete } from './commands/delete.ts';
import { registerExplore } from './commands/explore.ts';
import { registerFix } from './commands/fix.ts';
import { registerGuard } from './commands/guard.ts';
import { registerMcp } from './commands/mcp.ts';
import { registerRestore } from './commands/restore.ts';
import { registerScan } from './commands/scan.ts';
import { registerSnapshot } from './commands/snapshot.ts';
import { registerSweep } from './commands/sweep.ts';
import { registerWhy } from './commands/why.ts';
import { Exit, type ExitCode } from './exit.ts';
import { inOurSpelling } from './kubectl-flags.ts';
import type { Terminal } from './terminal.ts';
import { verbosityOf } from './verbosity.ts';

const COMMANDS = [
  registerWhy,
  registerScan,
  registerSnapshot,
  registerDelete,
  registerFix,
  registerSweep,
  registerRestore,
  registerApply,
  registerGuard,
  registerExplore,
  registerMcp,
  registerCompletion,
];

export async function runProgram(args: string[], terminal: Terminal): Promise<ExitCode> {
  let exitCode: ExitCode = Exit.ok;
  const exitWith = (code: ExitCode): void => {
    exitCode = code;
  };
  const program = new Command('unmoor')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ optionTerm: ({ flags }) => flags.replace(' [', '[='), optionDescription })
    .hook('preAction', (_, command) => {
      terminal.verbosity = verbosityOf(command.opts());
    })
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(text),
    });
  for (const register of COMMANDS) register({ program, terminal, exitWith });

  try {
    await program.parseAsync(inOurSpelling(program, args), { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? Exit.ok : Exit.usage;
    terminal.stderr.write(`error: ${explain(error, terminal)}\n`);
    return Exit.usage;
  }
}

/** What a flag means when it stands alone goes without saying. */
function optionDescription(option: Option): string {
  return new Help().optionDescription(option).replace(/ \(preset: "\w+"\)|, preset: "\w+"/, '');
}

function explain(error: unknown, terminal: Terminal): string {
  const lines = (text: string): string => text.split('\n').map(printable).join('\n  ');
  if (terminal.env.UNMOOR_DEBUG && error instanceof Error) return lines(error.stack ?? error.message);
  if (error instanceof UnmoorError) return lines(error.message);
  return lines(`${messageOf(error)}\nThis is a fault in unmoor. Run again with UNMOOR_DEBUG=1 to see where.`);
}
