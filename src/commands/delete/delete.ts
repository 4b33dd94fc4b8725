import { parseSelector } from '../../graph/selector-text.ts';
import { readManifests } from '../../input/manifests.ts';
import { UsageError } from '../../model/errors.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import { checkNotBlank } from '../usage.ts';
import type { DeleteChoices } from './asked.ts';
import { DELETE_COMMAND } from './earlier-runs.ts';
import { firstRound } from './first-round.ts';
import { uninstallHelmRelease } from './helm/uninstall.ts';
import { TeardownRunner } from './runner.ts';
import { nextRound, type Round } from './survey.ts';

export interface DeleteRequest extends ChangeRequest, DeleteChoices {}

/** Tears the targets down, with all that goes with them, in an order in which nothing gets stuck. */
export async function deleteObjects(request: DeleteRequest, host: Host): Promise<ChangeResult> {
  checkUsage(request);
  const { filename, recursive, stdin, helmRelease } = request;
  const manifests = filename && (await readManifests(filename, { recursive, stdin }));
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

function checkUsage({ targets = [], filename, helmRelease, selector, namespace, ...choices }: DeleteChoices): void {
  if (helmRelease !== undefined && (targets.length > 0 || filename || selector))
    throw new UsageError('a Helm release is deleted by itself, with no other targets');
  if ([targets.length > 0, filename, helmRelease !== undefined].filter(Boolean).length !== 1)
    throw new UsageError('say what to delete, in one way: TYPE/NAME…, TYPE -l LABELS, -f PATH or --helm-release NAME');
  checkNotBlank({ selector }, 'a label');
  checkNotBlank({ namespace, 'helm-release': helmRelease });
  if (selector && (targets.length > 1 || targets[0]?.includes('/')))
    throw new UsageError('-l takes types and no names, such as: delete deployments,services -l app=shop');
  if (choices.allNamespaces && (namespace || !selector || targets.length === 0))
    throw new UsageError('-A goes with TYPE and -l, and without -n');
  if (choices.recursive && !filename) throw new UsageError('-R goes with -f');
  if (choices.noHooks && !helmRelease) throw new UsageError('--no-hooks goes with --helm-release');
  parseSelector(selector ?? '');
}
