import { parseSelector } from '../../graph/selector-text.ts';
import { UsageError } from '../../model/errors.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { readManifestSource } from '../manifest-source.ts';
import { checkNotBlank } from '../usage.ts';
import { type DeleteChoices, selectsByType } from './asked.ts';
import { DELETE_COMMAND } from './earlier-runs.ts';
import { firstRound } from './first-round.ts';
import { uninstallHelmRelease } from './helm/uninstall.ts';
import { TeardownRunner } from './runner.ts';
import { nextRound, type Round } from './survey.ts';

export interface DeleteRequest extends ChangeRequest, DeleteChoices {}

/** Tears the targets down, with all that goes with them, in an order in which nothing gets stuck. */
export async function deleteObjects(request: DeleteRequest, host: Host): Promise<ChangeResult> {
  checkUsage(request);
  const { helmRelease } = request;
  const manifests = await readManifestSource(request, host);
  return changing(DELETE_COMMAND, request, host, async (change) => {
    const asked = { ...request, manifests, defaultNamespace: change.client.destination.namespace };
    if (helmRelease !== undefined) return uninstallHelmRelease(change, helmRelease, asked);
    const first = await change.agree<Round>((agreed) =>
      agreed ? nextRound(change, agreed) : firstRound(change, asked),
    );
    if (!first) return undefined;
    const runner = new TeardownRunner(change, first);
    return runner.conclude(await runner.finish());
  });
}

function checkUsage(choices: DeleteChoices): void {
  const { targets = [], filename, kustomize, helmRelease, selector, fieldSelector, all, namespace } = choices;
  const hasManifests = filename !== undefined || kustomize !== undefined;
  const byType = selectsByType(choices);
  if (helmRelease !== undefined && (targets.length > 0 || hasManifests || byType))
    throw new UsageError('a Helm release is deleted by itself, with no other targets');
  if ([targets.length > 0, hasManifests, helmRelease !== undefined].filter(Boolean).length !== 1)
    throw new UsageError(
      'say what to delete, in one way: TYPE/NAME…, TYPE -l LABELS, TYPE --all, -f PATH, -k FOLDER or --helm-release NAME',
    );
  checkNotBlank({ selector }, 'a label');
  checkNotBlank({ 'field-selector': fieldSelector }, 'a field');
  checkNotBlank({ namespace, 'helm-release': helmRelease });
  if (all && (selector || fieldSelector)) throw new UsageError('--all goes with neither -l nor --field-selector');
  if (hasManifests && (all || fieldSelector)) throw new UsageError('--all and --field-selector go with a TYPE');
  if (byType && (targets.length > 1 || targets[0]?.includes('/'))) {
    const flag = all ? '--all' : selector ? '-l' : '--field-selector';
    throw new UsageError(`${flag} takes types and no names, such as: delete deployments,services -l app=shop`);
  }
  if (choices.allNamespaces && (namespace || !byType || targets.length === 0))
    throw new UsageError('-A goes with TYPE and -l, --field-selector or --all, and without -n');
  if (choices.recursive && !hasManifests) throw new UsageError('-R goes with -f');
  if (choices.noHooks && !helmRelease) throw new UsageError('--no-hooks goes with --helm-release');
  const { cascade = 'background', gracePeriod = -1 } = choices;
  if (helmRelease && (cascade !== 'background' || gracePeriod >= 0))
    throw new UsageError('--cascade and --grace-period bear on objects that you select, and not on a Helm release');
  parseSelector(selector ?? '');
}
