import type { Command } from 'commander';
import type { ExitCode } from './exit.ts';
import type { Terminal } from './terminal.ts';

/** What a command's file is given to declare itself. */
export interface Cli {
  program: Command;
  terminal: Terminal;
  exitWith(code: ExitCode): void;
}

/** Ends a command's help with the arguments that serve each purpose. */
export function addExamples(command: Command, byPurpose: Record<string, string>): void {
  const examples = Object.entries(byPurpose).map(([purpose, args]) => `  # ${purpose}\n  unmoor ${args}`);
  command.addHelpText('after', `\nExamples:\n${examples.join('\n\n')}`);
}
