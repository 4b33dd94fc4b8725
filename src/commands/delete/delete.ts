import { identifyCluster } from '../../execute/cluster.ts';
import type { Graph } from '../../graph/graph.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { readManifests } from '../../input/manifests.ts';
import { UnmoorError } from '../../model/errors.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, groupKindOf } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { drainingOf } from '../../plan/teardown/steps.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { ChangeRequest, ChangeResult, Conclusion } from '../change.ts';
import { type Change, changing } from '../change.ts';
import type { Host } from '../host.ts';
import type { DeleteTargets } from './asked.ts';
import { type Asked, findAsked } from './asked.ts';
import { DELETE_COMMAND, recall } from './earlier-runs.ts';
import { helmUninstall, type Uninstall } from './helm.ts';
import { type FoundRelease, readRelease } from './release.ts';
import { TeardownRunner } from './runner.ts';
import type { Round } from './survey.ts';
import { nextRound, roundOf, type Survey, survey } from './survey.ts';

export interface DeleteRequest extends ChangeRequest, DeleteTargets {
  /** What to do about objects outside the targets that would be stranded. Default: `refuse`. */
  outside?: TeardownRequest['outside'];
  allowGaps?: boolean;
  ignoreNotFound?: boolean;
}

/** Tears the targets down, with all that goes with them, in an order in which nothing gets stuck. */
export async function deleteObjects(request: DeleteRequest, host: Host): Promise<ChangeResult> {
  const { filename, recursive, stdin, selector = '' } = request;
  parseSelector(selector);
  const manifests = filename && (await readManifests(filename, { recursive, stdin }));
  return changing(DELETE_COMMAND, request, host, async (change) => {
    const { client } = change;
    const release = request.helmRelease === undefined ? undefined : await readRelease(client, request.helmRelease);
    const asked = { ...request, manifests, release, defaultNamespace: client.destination.namespace };
    const options = !request.cluster || 'destination' in request.cluster ? {} : request.cluster;
    const uninstall = release?.hasDeleteHooks
      ? helmUninstall(release, options, client.destination, change.timeout)
      : undefined;

    const first = await change.agree<Round>((agreed) =>
      agreed ? nextRound(change, agreed) : firstRound(change, asked, uninstall),
    );
    if (!first) return undefined;
    const runner = new TeardownRunner(change, first);
    const ending = uninstall ? await finishWithHelm(change, runner, uninstall) : await runner.finish();
    return (
      ending && { ...ending, warnings: [...(ending.warnings ?? []), ...successors(runner.latest), ...first.notes] }
    );
  });
}

async function firstRound(change: Change, asked: Asked & DeleteRequest, uninstall?: Uninstall): Promise<Round> {
  const { release, outside, allowGaps, retainVolumes } = asked;
  const memory = await recall(change.journal, await identifyCluster(change.client));
  const requestFor = (graph: Graph): TeardownRequest & FoundRelease => {
    const found = findAsked(graph, asked, memory.remembered);
    const named = new Set(release ? [] : found.targets.map(({ metadata }) => metadata.uid));
    return { ...found, ...memory, named, records: release?.records, outside, allowGaps, retainVolumes };
  };
  const surveyed = await survey(change, requestFor);
  const request = requestFor(surveyed.graph);
  checkFound(asked, surveyed, request, memory.remembered);
  const notes = [...absences(asked, surveyed, request), ...surveyed.result.warnings];
  const handover = uninstall
    ? [`The release has delete hooks. After the cleanups, this removes the rest: ${uninstall.command}`]
    : [];
  const round = await roundOf(surveyed, { request, notes });
  return {
    ...round,
    warnings: round.refusals?.length ? notes : [...notes, ...surveyed.result.predictions, ...handover],
  };
}

async function finishWithHelm(
  change: Change,
  runner: TeardownRunner,
  { command, run }: Uninstall,
): Promise<Conclusion | undefined> {
  const drained = await runner.finish(drainingOf);
  if (!drained?.finished) return drained;
  if (!(await runner.saveAll('helm uninstall removes it'))) return { ...drained, finished: false };
  const problem = await run(change.signal);
  if (problem)
    return { ...drained, finished: false, warnings: [`The cleanups are done, but this failed: ${command}`, problem] };
  const ending = (await runner.lookAgain()) ? await runner.finish() : undefined;
  return ending && { ...ending, warnings: [`Ran ${command}`] };
}

/** A name that neither the cluster nor the journal knows is more likely a slip than a job well done. */
function checkFound(
  { ignoreNotFound, release }: Asked & DeleteRequest,
  { result, gaps }: Survey,
  found: FoundRelease,
  remembered: readonly KubeObject[],
): void {
  const { unread, absent, targets, kept } = found;
  if (unread.length > 0) throw new UnmoorError('unreadable', `cannot read ${listed(unread)}: ${gaps[0]?.reason}`);
  const exposed = release?.hasDeleteHooks ? kept.find(({ isKnownToHelm }) => !isKnownToHelm) : undefined;
  if (exposed) {
    const { object, reason } = exposed;
    throw new UnmoorError(
      'helm',
      `only helm uninstall can run this release's hooks, and it would delete ${describeObject(object)} (${reason})`,
    );
  }
  const known = new Set(remembered);
  if (ignoreNotFound || result.scope.members.size > 0 || targets.some((target) => known.has(target))) return;
  if (release)
    throw new UnmoorError('not-found', `there is no Helm release ${release.name} in namespace ${release.namespace}`);
  if (absent.length > 0)
    throw new UnmoorError(
      'not-found',
      `${listed(absent.map(describeRef))} ${absent.length > 1 ? 'do' : 'does'} not exist`,
    );
}

function absences({ selector }: Asked, { result }: Survey, { absent }: FoundRelease): string[] {
  if (absent.length > 0) return [`Already gone: ${listed(absent.map(describeRef))}.`];
  return selector && result.scope.members.size === 0 ? [`Nothing has the labels ${selector}.`] : [];
}

/** Objects that have taken the name of a target during the run. They were never in the plan. */
function successors({ graph, result }: Survey): string[] {
  const names = result.targets.flatMap((target) => {
    const { namespace, name } = target.metadata;
    const bearer = graph.snapshot.entry(groupKindOf(target), namespace, name)?.object;
    return bearer && !result.scope.members.has(bearer.metadata.uid) ? [describeObject(bearer)] : [];
  });
  return names.length > 0 ? [`Created again during the run, and left alone: ${listed([...new Set(names)])}.`] : [];
}
