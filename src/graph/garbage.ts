import { finalizersOf, isTerminating, type KubeObject, type OwnerReference, ownersOf } from '../model/object.ts';
import type { Graph } from './graph.ts';
import { ownerState } from './owners.ts';

/** A foreground deletion has begun, so the garbage collector no longer counts it as keeping its dependents. */
export function isDeletingDependents(owner: KubeObject): boolean {
  return isTerminating(owner) && finalizersOf(owner).includes('foregroundDeletion');
}

/** Whether the garbage collector will delete it as soon as it gets to it. */
export function isGarbage(graph: Graph, object: KubeObject): boolean {
  const isKeeper = (reference: OwnerReference): boolean => {
    const found = ownerState(graph, object, reference);
    if (found.state === 'alive') return !isDeletingDependents(found.owner);
    return found.state === 'unknown' || found.state === 'unresolvable';
  };
  return ownersOf(object).length > 0 && !ownersOf(object).some(isKeeper);
}
