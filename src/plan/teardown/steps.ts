import type { Graph } from '../../graph/graph.ts';
import { parentsOf } from '../../graph/parents.ts';
import { hasCleanup, isContainer, isWorkload } from '../../graph/traits.ts';
import { detachSteps } from '../../impact/detach.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { PARENT_LABEL } from '../../model/conventions.ts';
import { finalizersOf, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { versionOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { type DeleteStep, propagationBy, type SaveStep, type Step } from '../../model/step.ts';
import { CONSTRAINTS } from './constraint.ts';
import { isNamespaceDefault } from './namespace-defaults.ts';
import type { Order } from './order.ts';
import { ancestorsOf, childrenByParent, isOrphaning, type Member, type Scope } from './scope.ts';
import { STAGES, type Stage } from './stage.ts';

export interface TeardownWave {
  steps: Step[];
  /** It takes away what a newcomer could need, or destroys newcomers, so the cluster is read again before it. */
  needsFreshLook: boolean;
}

export interface Staging {
  stageOf(member: Member): Stage;
  /** It was not there when the plan was agreed to. */
  isNewcomer(member: Member): boolean;
}

/** The order as steps. A first wave saves the members that Kubernetes or a storage driver is left to remove. */
export function wavesOf(graph: Graph, scope: Scope, order: Order, { stageOf, isNewcomer }: Staging): TeardownWave[] {
  const incoming = groupBy(order.constraints, ({ second }) => second);
  const needy = order.constraints
    .filter(({ type }) => type === 'controller' || type === 'cleanup' || type === 'backend')
    .map(({ first }) => first);
  const urgent = new Set([...needy, ...ancestorsOf(needy)]);
  // Whoever put a newcomer there may do so for ever. Only the deletion of its container stops that.
  const goesWithContainer = (member: Member): boolean =>
    member.containers.length > 0 &&
    !isContainer(member.object) &&
    !urgent.has(member) &&
    (isNamespaceDefault(graph, member.object) || stageOf(member) === 'record' || isNewcomer(member));

  const childrenOf = childrenByParent(scope.members);

  const stepsFor = (member: Member): Step[] => {
    const { object, role } = member;
    const common = { resource: resourceOf(graph, object), object };
    if (goesWithContainer(member)) return [];
    if (role === 'volume') {
      const reason = 'its storage driver removes it, which deleting it by hand would prevent';
      return hasCleanup(graph, object) ? [{ ...common, action: 'wait', until: { type: 'gone' }, reason }] : [];
    }
    const before = incoming.get(member) ?? [];
    const step: DeleteStep = {
      ...common,
      action: 'delete',
      reason: before[0] && stageOf(member) !== 'record' ? CONSTRAINTS[before[0].type].after : STAGES[stageOf(member)],
      onlyAfter: before.map(({ first }) => first.object.metadata.uid),
      ...(isTerminating(object) ? {} : policyFor(member, order, childrenOf.get(member) ?? [])),
      spareIf:
        role === 'child'
          ? (live) => newOwnerOf(live, object, scope) ?? releaseOf(graph, live, member, order)
          : undefined,
    };
    return [step];
  };

  const saves = order.waves.flat().flatMap((member) => {
    if (member.role === 'volume')
      return saveStep(
        graph,
        member.object,
        `it goes with its ${isKind(member.object, builtin.volume) ? 'claim' : 'snapshot'}`,
      );
    const container = member.containers.some(({ object }) => isKind(object, builtin.namespace)) ? 'namespace' : 'CRD';
    return goesWithContainer(member) ? saveStep(graph, member.object, `it goes with its ${container}`) : [];
  });
  const isNeeded = (member: Member): boolean =>
    isContainer(member.object) ||
    // The journal is to name just the dependents that it has by then.
    order.propagation.get(member) === 'Orphan' ||
    stageOf(member) === 'record' ||
    (isWorkload(member.object) && member.parents.length === 0) ||
    (incoming.get(member) ?? []).some(
      ({ type }) => type === 'controller' && member.parents.length === 0 && stageOf(member) !== 'passive',
    );
  return [
    { steps: saves, needsFreshLook: false },
    { steps: scope.spared.flatMap((it) => keepOrphan(graph, scope, it)), needsFreshLook: false },
    ...order.waves.map((members) => ({
      steps: members.flatMap(stepsFor),
      needsFreshLook: members.some((member) => !goesWithContainer(member) && isNeeded(member)),
    })),
  ].filter(({ steps }) => steps.length > 0);
}

function policyFor(
  member: Member,
  order: Order,
  children: readonly Member[],
): Pick<DeleteStep, 'propagation' | 'orphans'> {
  const propagation = order.propagation.get(member);
  if (propagation === 'Orphan') return { propagation, orphans: children.map(({ object }) => object.metadata.uid) };
  // kubectl and the namespace controller delete in the background, which takes less than the foreground may.
  const isOverruled = member.role !== 'child' && propagationBy(finalizersOf(member.object)) === 'Foreground';
  return { propagation: propagation ?? (isOverruled ? 'Background' : undefined) };
}

/** Left with only its other owners once one has orphaned it, a dependent would be collected after all. */
function keepOrphan(graph: Graph, scope: Scope, object: KubeObject): Step[] {
  const leaving = ownersOf(object).filter(({ uid }) => scope.going.has(uid));
  const others = leaving.filter((owner) => !isOrphaning(graph, owner, scope)).map(({ uid }) => uid);
  if (others.length === leaving.length) return [];
  return detachSteps(graph, object, others, 'another owner of it keeps its dependents');
}

export function saveStep(graph: Graph, object: KubeObject, reason: string): SaveStep {
  return { action: 'save', resource: resourceOf(graph, object), object, reason };
}

/** At the version in which it could be read, which a failing conversion may make the only one that works. */
function resourceOf(graph: Graph, object: KubeObject): Resource {
  const resource = graph.resourceOf(object);
  if (!resource) throw new Error(`${object.kind} was read, and yet is not served`);
  return { ...resource, version: versionOf(object.apiVersion) };
}

/** A reinstall may adopt a dependent between the plan and the delete. */
function newOwnerOf(live: KubeObject, planned: KubeObject, { going }: Scope): string | undefined {
  const ownerUidsOf = (object: KubeObject): string[] => [
    ...ownersOf(object).map(({ uid }) => uid),
    object.metadata.labels?.[PARENT_LABEL] ?? '',
  ];
  const known = ownerUidsOf(planned);
  const isAdopted = ownerUidsOf(live).some((uid) => uid !== '' && !known.includes(uid) && !going.has(uid));
  return isAdopted ? 'it has gained another owner' : undefined;
}

/** A cleanup that is told to retain a child takes the link off it, and so may a person. */
function releaseOf(graph: Graph, live: KubeObject, member: Member, { propagation }: Order): string | undefined {
  const detaching = member.parents.filter((parent) => propagation.get(parent) === 'Orphan');
  const accounted = [
    ...parentsOf(graph, live).map(([key]) => key),
    ...detaching.map(({ object }) => object.metadata.uid),
  ];
  const isFreed = parentsOf(graph, member.object).some(([key]) => !accounted.includes(key));
  return isFreed ? 'it has been detached from its parent' : undefined;
}
