// The collector takes a dependent as soon as its owner is gone, whatever the plan says. So what has to precede an
// object has to precede its forebears too, and within one family the order depends on how the owner is deleted.

import type { Graph } from '../../../graph/graph.ts';
import { hasCleanup, isContainer } from '../../../graph/traits.ts';
import { holdKey } from '../../../model/conventions.ts';
import { blocksOwner, finalizersOf } from '../../../model/object.ts';
import type { Constraint } from '../constraint.ts';
import { ancestorsOf, isOrphaning, type Member, type Scope } from '../scope.ts';
import { wouldRecreate } from './producer.ts';

export interface OwnerOrder {
  constraints: Constraint[];
  /** The owners that must not be deleted in the background. */
  propagation: Map<Member, 'Foreground' | 'Orphan'>;
}

export function withOwners(graph: Graph, scope: Scope, given: readonly Constraint[]): OwnerOrder {
  const { members } = scope;
  const propagation: OwnerOrder['propagation'] = new Map();
  const inverted = new Map<Member, Set<Member>>();
  const ordersItsOwn = ({ object }: Member): boolean => hasCleanup(graph, object);

  // A foreground deletion would override their wish to keep their own dependents.
  const orphaning = [...members.values()].filter(({ object }) => isOrphaning(graph, object.metadata, scope));
  const aboveOrphaning = new Set([...orphaning, ...ancestorsOf(orphaning)]);
  const owners = ancestorsOf([...members.values()]);

  /** A dependent's need for one of its own forebears. */
  const upwards = (constraint: Constraint): Constraint[] => {
    const { type, first: child, second: owner } = constraint;
    if (type === 'reference' || (type === 'cleanup' && ordersItsOwn(owner))) return [];
    if (type !== 'cleanup' || !child.parents.includes(owner)) return [constraint];
    if (!wouldRecreate(owner, child)) {
      inverted.set(child, (inverted.get(child) ?? new Set<Member>()).add(owner));
    } else if (
      blocksOwner(child.object, owner.object) &&
      !aboveOrphaning.has(owner) &&
      propagation.get(owner) !== 'Orphan'
    ) {
      propagation.set(owner, 'Foreground');
      return [];
    }
    return [constraint];
  };

  const lifted = given.flatMap((constraint): Constraint[] => {
    const { type, first, second } = constraint;
    const hasFamily = second.parents.length > 0 || owners.has(second);
    if (type === 'producer' || !hasFamily) return [constraint];
    const own = ancestorsOf(first);
    if (own.has(second)) return upwards(constraint);
    const theirs = [...ancestorsOf(second)].filter(({ object }) => !isContainer(object));
    if (theirs.includes(first)) return [constraint];
    const shared = theirs.filter((ancestor) => own.has(ancestor));
    if (isAtRisk(constraint) && !shared.some(ordersItsOwn))
      for (const owner of shared) propagation.set(owner, 'Orphan');
    const others = theirs.filter((ancestor) => !own.has(ancestor));
    return [constraint, ...others.map((ancestor) => ({ ...constraint, second: ancestor }))];
  });
  const stands = ({ type, first, second }: Constraint): boolean =>
    type !== 'producer' || !inverted.get(second)?.has(first);
  return { constraints: lifted.filter(stands), propagation };
}

/** Deleting both at once would break a cleanup. A hold keeps its object however early that is deleted. */
export function isAtRisk({ type, first, second }: Constraint): boolean {
  if (type === 'cleanup') return !finalizersOf(second.object).includes(holdKey(first.object.metadata.uid));
  return type === 'controller';
}
