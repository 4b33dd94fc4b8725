import { Option } from 'commander';
import type { DeleteRequest } from '../../commands/delete/delete.ts';
import { DAY } from '../../model/duration.ts';
import { addChangeFlags, type FlagsFor, retainVolumesOption, runChange } from '../change.ts';
import { addExamples, type Cli } from '../command.ts';
import { checkStdin, refusedOption } from '../flags.ts';
import { OUTPUT_FORMATS } from '../output.ts';
import { addRulesFlag } from '../source.ts';
import { addManifestFlags, addTeardownFlags, outsideOf, type TeardownFlags } from '../teardown-flags.ts';

interface DeleteFlags extends FlagsFor<DeleteRequest>, TeardownFlags {
  hooks: boolean;
  now?: boolean;
}

const FORCE =
  'would drop a Pod while its containers may still run, and releases no finalizer. Use --now to stop a Pod at once, and unmoor fix for an object that is stuck';

/** What kubectl waits for when its --timeout is 0. */
const WEEK = 7 * DAY;

export function registerDelete(cli: Cli): void {
  const command = cli.program
    .command('delete')
    .description('Tear down in an order in which nothing gets stuck')
    .argument(
      '[target...]',
      'TYPE/NAME…, TYPE NAME…, or TYPE with -l or --all; a TYPE may be a list, or the category all',
    );
  addManifestFlags(command)
    .option('-l, --selector <labels>', 'the objects of TYPE, or of -f, that have these labels')
    .option('--field-selector <fields>', 'the objects of TYPE that have these fields')
    .option('--all', 'every object of TYPE')
    .addOption(new Option('-A, --all-namespaces', 'with TYPE and no name: in every namespace').conflicts('namespace'))
    .addOption(
      new Option('--helm-release <name>', 'a Helm release, and its record').conflicts(['filename', 'selector']),
    )
    .option('--no-hooks', 'with --helm-release: do not run its pre-delete and post-delete hooks');
  addTeardownFlags(command)
    .addOption(new Option('--now', 'the same as --grace-period=1').conflicts('gracePeriod'))
    .addOption(new Option('-i, --interactive', 'ask first, which is the default').conflicts('yes').hideHelp())
    .addOption(refusedOption('--force', FORCE))
    .addOption(refusedOption('--raw <path>', 'can be neither planned nor journalled. Name the object as TYPE/NAME'))
    .addOption(retainVolumesOption())
    .option('--release-if-gone', 'also release the finalizers that fix --force would: their controller is proven gone')
    .option('--ignore-not-found', 'succeed when no target exists');
  addExamples(command, {
    'See the order, and what a plain kubectl delete would leave stuck': 'delete ns/shop --dry-run',
    'Remove an operator, and first the objects that it serves elsewhere': 'delete ns/cert-manager --with-dependents',
    'Return only when a reinstall is safe': 'delete gitrepo/shop -n fleet-default --yes',
    'Undo an apply': 'delete -f manifests/ -R',
    'Uninstall a Helm release': 'delete --helm-release shop -n shop',
  });

  // Waves make a picture, which the plans of the other commands that write do not.
  addChangeFlags(addRulesFlag(command), OUTPUT_FORMATS).action(async (targets: string[], flags: DeleteFlags) => {
    checkStdin(flags.filename, flags.rules);
    const { deleteObjects } = await import('../../commands/delete/delete.ts');
    const terms = {
      outside: outsideOf(flags),
      gracePeriod: flags.now ? 1 : flags.gracePeriod,
      timeout: flags.timeout || WEEK,
    };
    await runChange(cli, { ...flags, ...terms, targets, noHooks: !flags.hooks }, deleteObjects);
  });
}
