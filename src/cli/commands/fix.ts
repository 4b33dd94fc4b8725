import { Option } from 'commander';
import type { FixRequest } from '../../commands/fix/fix.ts';
import { addChangeFlags, type FlagsFor, retainVolumesOption, runChange } from '../change.ts';
import { addExamples, type Cli } from '../command.ts';
import { checkStdin, durationOption, repeatable } from '../flags.ts';
import { addRulesFlag } from '../source.ts';

type FixFlags = FlagsFor<FixRequest> & { finalizer?: string[] };

export function registerFix(cli: Cli): void {
  const command = cli.program
    .command('fix')
    .description('Make the least damaging repair of what why finds')
    .argument('[target...]', 'TYPE/NAME…, TYPE/NAMESPACE/NAME…, TYPE NAME…, or TYPE with -l, --all or -A')
    .option('-l, --selector <labels>', 'the objects of TYPE that have these labels')
    .option('--all', "the namespace's deletions and stuck Helm releases, or all of TYPE that is being deleted")
    .option('-A, --all-namespaces', 'as -l or --all, in every namespace')
    .option('--force', 'also release finalizers whose controller is proven gone, unless data is at stake')
    .option('--finalizer <name>', "also release this finalizer in the targets' chains; repeatable", repeatable)
    .addOption(
      new Option('--keep', 'rescue an object that was deleted by mistake, with its dependents').conflicts([
        'force',
        'finalizer',
      ]),
    )
    .option('--helm-release <name>', 'make Helm accept this release again, in place of a target')
    .option('--adopt', 'give that release the named objects, or else what dead releases left in its way')
    .addOption(durationOption('--stuck-after <duration>', 'how long a silent Helm counts as still at work', '5m'))
    .addOption(retainVolumesOption())
    .option('--logs <file>', "add a controller's log to the evidence; repeatable", repeatable);
  addExamples(command, {
    'See what would free a namespace': 'fix ns/shop --dry-run',
    'Its controller is gone for good': 'fix ns/shop --force',
    'The same for many at once': 'fix ns -l env=preview --force',
    'Give up on one cleanup': 'fix cluster/prod -n fleet --finalizer example.com/network',
    'Helm says that another operation is in progress': 'fix --helm-release shop -n shop',
    'The delete was a mistake': 'fix cluster/prod -n fleet --keep',
  });

  addChangeFlags(addRulesFlag(command)).action(async (target: string[], flags: FixFlags) => {
    const { fix } = await import('../../commands/fix/fix.ts');
    checkStdin(flags.rules, flags.logs);
    const { finalizer: finalizers, namespace } = flags;
    await runChange(cli, { ...flags, target, finalizers, namespace: namespace || undefined }, fix);
  });
}
