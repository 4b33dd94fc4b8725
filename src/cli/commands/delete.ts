import { Option } from 'commander';
import type { DeleteRequest } from '../../commands/delete/delete.ts';
import { addChangeFlags, type FlagsFor, retainVolumesOption, runChange } from '../change.ts';
import { type Cli, examples } from '../command.ts';
import { checkStdin, fileList } from '../flags.ts';
import { OUTPUT_FORMATS } from '../output.ts';
import { addRulesFlag } from '../source.ts';

interface DeleteFlags extends FlagsFor<DeleteRequest> {
  hooks: boolean;
  withDependents?: boolean;
  abandon?: boolean;
}

export function registerDelete(cli: Cli): void {
  const command = cli.program
    .command('delete')
    .description('Tear down in an order in which nothing gets stuck')
    .argument('[target...]', 'TYPE/NAME…, TYPE NAME…, or TYPE with -l')
    .option('-f, --filename <path>', 'the objects in a file or folder; repeatable, - is standard input', fileList)
    .option('-R, --recursive', 'also read the folders within a folder')
    .option('-l, --selector <labels>', 'the objects of TYPE, or of -f, that have these labels')
    .addOption(new Option('-A, --all-namespaces', 'with TYPE and -l: in every namespace').conflicts('namespace'))
    .addOption(
      new Option('--helm-release <name>', 'a Helm release, and its record').conflicts(['filename', 'selector']),
    )
    .option('--no-hooks', 'with --helm-release: do not run its pre-delete and post-delete hooks')
    .addOption(new Option('--with-dependents', 'also delete what would be stranded outside').conflicts('abandon'))
    .option('--abandon', 'go on although something would be stranded')
    .option('--allow-gaps', 'go on although some kinds cannot be read, and so can be neither checked nor journalled')
    .addOption(retainVolumesOption())
    .option('--ignore-not-found', 'succeed when no target exists')
    .addHelpText(
      'after',
      examples(
        ['See the order, and what a plain kubectl delete would leave stuck', 'delete ns/shop --dry-run'],
        [
          'Remove an operator, and first the objects that it serves elsewhere',
          'delete ns/cert-manager --with-dependents',
        ],
        ['Return only when a reinstall is safe', 'delete gitrepo/shop -n fleet-default --yes'],
        ['Undo an apply', 'delete -f manifests/ -R'],
        ['Uninstall a Helm release', 'delete --helm-release shop -n shop'],
      ),
    );

  // Waves make a picture, which the plans of the other commands that write do not.
  addChangeFlags(addRulesFlag(command), OUTPUT_FORMATS).action(async (targets: string[], flags: DeleteFlags) => {
    checkStdin(flags.filename, flags.rules);
    const { deleteObjects } = await import('../../commands/delete/delete.ts');
    const outside: DeleteFlags['outside'] = flags.withDependents ? 'take' : flags.abandon ? 'abandon' : 'refuse';
    await runChange(cli, { ...flags, targets, outside, noHooks: !flags.hooks }, deleteObjects);
  });
}
