import { Option } from 'commander';
import { UsageError } from '../../model/errors.ts';
import { addChangeFlags, type ChangeFlags, runChange } from '../change.ts';
import { addExamples, type Cli } from '../command.ts';
import { duration } from '../flags.ts';

interface RestoreFlags extends ChangeFlags {
  selector?: string;
  list?: boolean;
  prune?: number;
}

export function registerRestore(cli: Cli): void {
  const command = cli.program
    .command('restore')
    .description('Re-create what a run removed, from the journal')
    .argument('[run]', 'a run from --list (default: the latest)')
    .argument('[target...]', 'TYPE/NAME…: only these, with what went because they did')
    .option('-l, --selector <labels>', 'the same for the objects that had these labels')
    .option('--list', 'show the runs in the journal')
    .addOption(new Option('--prune <age>', 'remove the runs older than this').argParser(duration).conflicts('list'));
  addExamples(command, {
    'Undo the latest delete, fix or sweep': 'restore',
    'Undo only what it did in one namespace': 'restore -n shop',
    'Bring back one object of it': 'restore cm/old -n shop',
    'See what can be undone': 'restore --list',
    'See what one run would bring back': 'restore 20260301-091500-a1b2c3 --dry-run',
    'Forget old runs, and the Secret values in them': 'restore --prune 30d',
  });

  addChangeFlags(command).action(async (first: string | undefined, rest: string[], flags: RestoreFlags) => {
    // The name of a run has no slash.
    const [run, targets] = first?.includes('/') ? [undefined, [first, ...rest]] : [first, rest];
    if (!flags.list && flags.prune === undefined) {
      const { restore } = await import('../../commands/restore/restore.ts');
      return runChange(cli, { ...flags, run, targets }, restore);
    }
    if (first !== undefined) throw new UsageError(`${flags.list ? '--list' : '--prune'} takes no run`);
    if (flags.namespace !== undefined || flags.selector !== undefined)
      throw new UsageError('--list and --prune work on whole runs, and take no --namespace or --selector');
    const { showRuns, forgetRuns } = await import('../runs.ts');
    const { terminal } = cli;
    cli.exitWith(
      await (flags.prune === undefined ? showRuns(flags, terminal) : forgetRuns(flags.prune, flags, terminal)),
    );
  });
}
