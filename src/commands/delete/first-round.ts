import { identifyCluster } from '../../execute/cluster.ts';
import type { Graph } from '../../graph/graph.ts';
import { UnmoorError } from '../../model/errors.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef } from '../../model/ref.ts';
import { resourceName } from '../../model/resource.ts';
import { listed } from '../../model/wording.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { Change } from '../change.ts';
import { type Asked, findAsked, readWithFields, selectsByType, termsOf } from './asked.ts';
import { readEarlierRuns } from './earlier-runs.ts';
import { type Round, roundOf, type Survey, survey } from './survey.ts';
import type { Found } from './targets.ts';

/** Finds the targets by name. Every later round knows them by UID. */
export async function firstRound(change: Change, asked: Asked): Promise<Round> {
  const memory = await readEarlierRuns(change.journal, await identifyCluster(change.client));
  const withFields = await readWithFields(change.client, asked);
  const requestFor = (graph: Graph): TeardownRequest & Found => ({
    ...findAsked(graph, { ...asked, withFields }, memory.remembered),
    ...memory,
    ...termsOf(asked),
    retainVolumes: asked.retainVolumes,
    releaseIfGone: asked.releaseIfGone,
  });
  const surveyed = await survey(change, requestFor);
  const request = requestFor(surveyed.graph);
  checkFound(asked, surveyed, request, memory.remembered);
  const notes = [...absences(asked, surveyed, request), ...surveyed.result.warnings];
  const round = await roundOf(surveyed, { request, notes });
  return { ...round, warnings: round.refusals?.length ? notes : [...notes, ...surveyed.result.predictions] };
}

/** A name that neither the cluster nor the journal knows is more likely a slip than a job well done. */
function checkFound(
  { ignoreNotFound, release }: Asked,
  { result, gaps }: Survey,
  { unread, absent, targets }: Found,
  remembered: readonly KubeObject[],
): void {
  if (unread.length > 0) {
    const names = unread.map(({ resource }) => resource && resourceName(resource));
    const gap = gaps.find(({ resource }) => names.includes(resource)) ?? gaps[0];
    throw new UnmoorError('unreadable', `cannot read ${listed(unread.map(({ what }) => what))}: ${gap?.reason}`);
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

function absences(asked: Asked, { result }: Survey, { absent }: Found): string[] {
  if (absent.length > 0) return [`Already gone: ${listed(absent.map(describeRef))}.`];
  if (!selectsByType(asked) || result.scope.members.size > 0) return [];
  return [
    asked.selector && !asked.fieldSelector ? `Nothing has the labels ${asked.selector}.` : 'Nothing was selected.',
  ];
}
