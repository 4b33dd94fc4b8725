import { PassThrough } from 'node:stream';
import { Argument } from 'commander';
import { addExamples, type Cli } from '../command.ts';
import type { NameSource } from '../complete.ts';
import type { Shell } from '../completion-scripts.ts';
import { connectOptions } from '../connection.ts';
import type { Terminal } from '../terminal.ts';

export function registerCompletion({ program, terminal }: Cli): void {
  const command = program
    .command('completion')
    .description('print the script that makes a shell complete commands, flags, kinds and names')
    .addArgument(new Argument('<shell>', 'your shell').choices(['bash', 'zsh', 'fish'] satisfies Shell[]));
  addExamples(command, {
    'bash, with the bash-completion package': 'completion bash > ~/.local/share/bash-completion/completions/unmoor',
    'zsh, into a folder on $fpath': 'completion zsh > ~/.zfunc/_unmoor',
    fish: 'completion fish > ~/.config/fish/completions/unmoor.fish',
  });
  command.action(async (shell: Shell) => {
    const { SCRIPTS } = await import('../completion-scripts.ts');
    terminal.stdout.write(SCRIPTS[shell]);
  });

  // The scripts ask this command, so one that was saved long ago still offers today's flags.
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => {
      const { answerCompletion } = await import('../complete.ts');
      terminal.stdout.write(await answerCompletion(program, words, namesThrough(terminal)));
    });
}

/** A credential plugin may neither ask nor print: the user is in the middle of a line. */
function namesThrough(terminal: Terminal): NameSource {
  return async (query, flags) => {
    const { namesFor } = await import('../../commands/names.ts');
    const silence = { interactive: false, stderr: new PassThrough().resume() };
    return namesFor(query, { ...connectOptions(flags, terminal), ...silence });
  };
}
