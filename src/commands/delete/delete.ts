import { parseSelector } from '../../graph/selector-text.ts';
import { readManifests } from '../../input/manifests.ts';
import { UsageError } from '../../model/errors.ts';
import { type ChangeRequest, type ChangeResult, changing } from '../change.ts';
import type { Host } from '../host.ts';
import type { DeleteChoices } from './asked.ts';
import { DELETE_COMMAND } from './earlier-runs.ts';
import { firstRound } from './first-round.ts';
import { uninstallHelmRelease } from './helm/uninstall.ts';
import { TeardownRunner } from './runner.ts';
import { nextRound, type Round } from './survey.ts';

export interface DeleteRequest extends ChangeRequest, DeleteChoices {}

/** Tears the targets down, with all that goes with them, in an order in which nothing gets stuck. */
export async function deleteObjects(request: DeleteRequest, host: Host): Promise<ChangeResult> {
  const { targets = [], filename, recursive, stdin, selector = '', helmRelease, noHooks } = request;
  if (helmRelease === undefined && noHooks) throw new UsageError('--no-hooks goes with --helm-release');
  if (helmRelease !== undefined && (targets.length > 0 || filename || selector))
    throw new UsageError('a Helm release is deleted by itself, with no other targets');
  parseSelector(selector);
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
