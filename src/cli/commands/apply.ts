import type { ApplyRequest } from '../../commands/apply/apply.ts';
import { addChangeFlags, type FlagsFor, runChange } from '../change.ts';
import { type Cli, examples } from '../command.ts';
import { fileList } from '../flags.ts';
import { addRulesFlag } from '../source.ts';

export function registerApply(cli: Cli): void {
  const command = cli.program
    .command('apply')
    .summary('apply manifests, and explain a rejection instead of deleting')
    .description('Dry-run a set of manifests, explain every refusal, and apply the set server-side if there is none.')
    .requiredOption('-f, --filename <path>', 'file or folder, or - for standard input; repeatable', fileList)
    .option('-R, --recursive', 'read the folders within a folder too')
    .option('--field-manager <name>', 'the manager that owns the applied fields', 'unmoor')
    .option('--force-conflicts', 'take over fields that another manager owns')
    .option('--drop-stale-fields', 'remove the leftover fields that get an object refused, and only those')
    .option('--replace-immutable', 'replace an object that cannot be changed in place, keeping its dependents')
    .addHelpText(
      'after',
      examples(
        ['See what a folder would change', 'apply -f deploy/ -R --dry-run'],
        ['Apply what helm template or kustomize build pipes in', 'apply -f - -n shop'],
        ['Upgrade past a field that another manager left behind', 'apply -f cluster.yaml --drop-stale-fields --yes'],
      ),
    );

  addChangeFlags(addRulesFlag(command)).action(async (flags: FlagsFor<ApplyRequest>) => {
    const { apply } = await import('../../commands/apply/apply.ts');
    // A dry run waits for nothing, and stops at its plan whatever that holds.
    const manner = flags.dryRun ? { timeout: 0 } : { onlyAskToRemove: true };
    await runChange(cli, { ...flags, ...manner }, apply);
  });
}
