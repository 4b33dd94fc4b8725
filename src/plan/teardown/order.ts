import type { Graph } from '../../graph/graph.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { inLayers } from '../layers.ts';
import { CONSTRAINTS, type Constraint } from './constraint.ts';
import type { Dependency } from './dependency.ts';
import { contentFirst } from './rules/container.ts';
import { type OwnerOrder, withOwners } from './rules/owners.ts';
import { producersFirst } from './rules/producer.ts';
import type { Member, Scope } from './scope.ts';
import { rankOf, type Stage } from './stage.ts';

export interface Order extends OwnerOrder {
  waves: Member[][];
  /** The constraints that would have closed a cycle. `constraints` holds the others, the strongest first. */
  gaveWay: Constraint[];
}

const STRENGTHS = Object.keys(CONSTRAINTS);

export function orderOf(
  graph: Graph,
  scope: Scope,
  dependencies: readonly Dependency[],
  stageOf: (member: Member) => Stage,
): Order {
  const members = [...scope.members.values()];
  const given = [
    ...contentFirst(scope),
    ...producersFirst(scope),
    ...dependencies.flatMap((it) => usersFirst(scope, it)),
  ];
  const cascade = withOwners(graph, scope, given);
  const all = uniqueBy(
    cascade.constraints.sort((a, b) => STRENGTHS.indexOf(a.type) - STRENGTHS.indexOf(b.type)),
    ({ first, second }) => `${first.object.metadata.uid} ${second.object.metadata.uid}`,
  );
  const { layers, gaveWay } = inLayers(members, all);
  const broken = new Set(gaveWay);
  const constraints = all.filter((constraint) => !broken.has(constraint));
  const ranks = ranksOf(layers.flat(), constraints, stageOf);
  const waves = inLayers(members, constraints, (member) => ranks.get(member) ?? 0).layers;
  return { waves, constraints, gaveWay, propagation: cascade.propagation };
}

function usersFirst({ members }: Scope, { type, user, needs }: Dependency): Constraint[] {
  const first = members.get(user.metadata.uid);
  const needed = needs.flatMap(({ metadata }) => members.get(metadata.uid) ?? []);
  return first ? needed.map((second) => ({ type, first, second })) : [];
}

/**
 * What has to precede a member joins that member's stage, so that a cleanup is never put off until the workloads are
 * gone. Content is not hurried for its container's sake, or it would lose its own order.
 */
function ranksOf(
  sorted: readonly Member[],
  constraints: readonly Constraint[],
  stageOf: (member: Member) => Stage,
): Map<Member, number> {
  const outgoing = groupBy(
    constraints.filter(({ type }) => type !== 'container'),
    ({ first }) => first,
  );
  const ranks = new Map<Member, number>();
  for (const member of sorted.toReversed()) {
    const followers = outgoing.get(member) ?? [];
    const own = rankOf(stageOf(member));
    const rank = followers.reduce((least, { second }) => Math.min(least, ranks.get(second) ?? least), own);
    ranks.set(member, rank);
  }
  return ranks;
}
