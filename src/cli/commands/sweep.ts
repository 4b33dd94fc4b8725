import { Option } from 'commander';
import type { SweepRequest } from '../../commands/sweep/sweep.ts';
import { UsageError } from '../../model/errors.ts';
import { addChangeFlags, type FlagsFor, runChange } from '../change.ts';
import { addExamples, type Cli } from '../command.ts';
import { addRulesFlag } from '../source.ts';

interface SweepFlags extends FlagsFor<SweepRequest> {
  allNamespaces?: boolean;
}

export function registerSweep(cli: Cli): void {
  const command = cli.program
    .command('sweep')
    .description('Delete orphans now, instead of waiting for the garbage collector')
    .addOption(new Option('-A, --all-namespaces', 'the whole cluster').conflicts('namespace'))
    .option('-l, --selector <labels>', 'only the objects with these labels')
    .option('--adopt', 'also re-attach the objects whose owner was re-created')
    .option('--duplicates <kind>', "remove this kind's runaway copies, instead of orphans")
    .option('--allow-gaps', 'delete even where a kind that might use the object cannot be read');
  addExamples(command, {
    'See what is orphaned in one namespace': 'sweep -n shop --dry-run',
    'Clear the whole backlog, and re-attach what a reinstall has reused': 'sweep -A --adopt',
    'Remove the copies that a failing controller piled up': 'sweep -n shop --duplicates configmaps',
    'Go gently on a server that is struggling': 'sweep -A --qps 50',
  });

  addChangeFlags(addRulesFlag(command)).action(async (flags: SweepFlags) => {
    // An empty value is what an unset shell variable gives. It must not widen the sweep.
    if (!flags.namespace && !flags.allNamespaces) throw new UsageError('say where to sweep: -n NAMESPACE, or -A');
    const { sweep } = await import('../../commands/sweep/sweep.ts');
    await runChange(cli, flags, sweep);
  });
}
