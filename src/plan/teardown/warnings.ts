import type { Graph } from '../../graph/graph.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { accountsOf } from '../../graph/rbac.ts';
import { gitOpsKeeping } from '../../graph/returns/git-ops.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { isTerminating, ownersOf } from '../../model/object.ts';
import { describeKinds, describeObject } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { CONSTRAINTS, type Constraint } from './constraint.ts';
import { leftBehind } from './left-behind.ts';
import { membersNamed, type Scope } from './scope.ts';

/** What the user should know before agreeing. */
export function warningsFor(graph: Graph, scope: Scope, gaveWay: readonly Constraint[]): string[] {
  return [
    ...gitOps(graph, scope),
    ...outsideProducers(graph, scope),
    ...cycles(gaveWay),
    ...leftoverRights(graph, scope),
    ...uncollected(graph, scope),
  ];
}

function gitOps(graph: Graph, { objects, going }: Scope): string[] {
  return gitOpsKeeping(graph, objects, going).map(({ tool, managed, idleUntil }) =>
    idleUntil
      ? `${tool} manages ${describeKinds(managed)}, and leaves that deleted only until ${idleUntil}.`
      : `${tool} manages ${describeKinds(managed)}, and would put that back. Change its source, or suspend it, first.`,
  );
}

function outsideProducers(graph: Graph, scope: Scope): string[] {
  const produced = [...scope.members.values()].flatMap(({ object, role }) => {
    const isControlled = role === 'target' && ownersOf(object).some(({ controller }) => controller);
    const [owner] = isControlled ? liveOwnersOf(graph, object) : [];
    return owner && !isTerminating(owner) && !scope.members.has(owner.metadata.uid) ? [{ object, owner }] : [];
  });
  return [...groupBy(produced, ({ owner }) => owner.kind).values()].map((group) => {
    const owners = describeKinds([...new Set(group.map(({ owner }) => owner))]);
    return `${describeKinds(group.map(({ object }) => object))} may be re-created by ${owners}, which will stay.`;
  });
}

function cycles(gaveWay: readonly Constraint[]): string[] {
  const alike = groupBy(gaveWay, ({ type, first, second }) => `${type} ${first.object.kind} ${second.object.kind}`);
  return [...alike.values()].map(([{ type, first, second }, ...others]) => {
    const edge = `${describeObject(first.object)} should go before ${describeObject(second.object)}`;
    const more = others.length > 0 ? `, as did ${others.length} more like it` : '';
    return `The order has a cycle. ${edge}, ${CONSTRAINTS[type].because}; that gave way${more}.`;
  });
}

/** Bindings that will grant nothing to anyone, until an account of the same name appears. */
function leftoverRights(graph: Graph, scope: Scope): string[] {
  if (!scope.objects.some((object) => isKind(object, builtin.serviceAccount))) return [];
  const { objects } = graph.listAll([builtin.clusterRoleBinding, builtin.roleBinding], { whole: true });
  const bindings = objects
    .filter((binding) => !scope.members.has(binding.metadata.uid))
    .filter((binding) => membersNamed(graph, scope, accountsOf(binding)).length > 0);
  return bindings.length > 0
    ? [`Left behind, for a ServiceAccount that is deleted: ${listed(bindings.map(describeObject), 10)}.`]
    : [];
}

function uncollected(graph: Graph, scope: Scope): string[] {
  const names = listed([...new Set(leftBehind(graph, scope).map(({ dependent }) => describeObject(dependent)))], 10);
  return names ? [`Left behind, because the garbage collector cannot follow the owner reference: ${names}.`] : [];
}
