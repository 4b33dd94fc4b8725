import { Option } from 'commander';
import type { ApplyRequest } from '../../commands/apply/apply.ts';
import { addChangeFlags, type FlagsFor, runChange } from '../change.ts';
import { addExamples, type Cli } from '../command.ts';
import { modeOption, refusedOption, repeatable } from '../flags.ts';
import { addRulesFlag } from '../source.ts';
import { addManifestFlags, addTeardownFlags, outsideOf, type TeardownFlags } from '../teardown-flags.ts';

const VALIDATIONS = { strict: 'strict', warn: 'warn', ignore: 'ignore', true: 'strict', false: 'ignore' };

export function registerApply(cli: Cli): void {
  const command = cli.program
    .command('apply')
    .summary('apply manifests, and explain a rejection instead of deleting')
    .description('Dry-run a set of manifests, explain every refusal, and apply the set server-side if there is none.');
  addManifestFlags(command)
    .option('-l, --selector <labels>', 'apply and prune only the objects that have these labels')
    .addOption(modeOption('--validate [mode]', 'what to do about an unknown field; strict refuses it', VALIDATIONS))
    .option('--field-manager <name>', 'the manager that owns the applied fields', 'unmoor')
    .option('--force-conflicts', 'take over fields that another manager owns')
    .option('--drop-stale-fields', 'remove the leftover fields that get an object refused, and only those')
    .option('--replace-immutable', 'replace an object that cannot be changed in place, keeping its dependents')
    .option('--server-side', 'apply on the server, which is the only way here')
    .addOption(new Option('--overwrite').hideHelp())
    .addOption(new Option('--openapi-patch').hideHelp())
    .addOption(
      refusedOption(
        '--force',
        'deletes an object on any rejection. Use --replace-immutable, which first proves that the new one passes',
      ),
    )
    .addOption(refusedOption('--applyset <name>', 'is not supported. Use --prune with -l'))
    .addOption(refusedOption('--subresource <name>', 'is not supported. Use kubectl apply for that'))
    .addOption(
      refusedOption('--record', 'is not supported. Set the annotation kubernetes.io/change-cause in the manifest'),
    )
    .optionsGroup('Pruning:')
    .option('--prune', 'then tear down what was applied before and is not in the set; needs -l or --all')
    .option('--all', 'prune whatever its labels')
    .option(
      '--prune-allowlist <type>',
      "GROUP/VERSION/KIND to prune, in place of kubectl's list; repeatable",
      repeatable,
    );
  addTeardownFlags(command).optionsGroup('Options:');
  addExamples(command, {
    'See what a folder would change': 'apply -f deploy/ -R --dry-run',
    'Apply what helm template or kustomize build pipes in': 'apply -f - -n shop',
    'See what has left the set, and would be pruned': 'apply -f deploy/ -n shop --prune --all --dry-run',
    'Upgrade past a field that another manager left behind': 'apply -f cluster.yaml --drop-stale-fields --yes',
  });

  addChangeFlags(addRulesFlag(command)).action(async (flags: FlagsFor<ApplyRequest> & TeardownFlags) => {
    const { apply } = await import('../../commands/apply/apply.ts');
    // A dry run waits for nothing, and stops at its plan whatever that holds.
    const manner = flags.dryRun ? { timeout: 0 } : { onlyAskToRemove: true };
    await runChange(cli, { ...flags, ...manner, outside: outsideOf(flags) }, apply);
  });
}
