// The edits that keep an object from a deletion that has begun.

import type { Graph } from '../../graph/graph.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { type Cascade, lineOf, type Removal } from '../../impact/cascade.ts';
import { detachSteps, wouldReattach } from '../../impact/detach.ts';
import { retentionOf } from '../../impact/retain.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject, ownerUidsOf } from '../../model/object.ts';
import type { Step } from '../../model/step.ts';

/** Cuts the nearest link above each object that would stay cut. `spent` has the UIDs of those that are not tried again. */
export function holdsOn(
  cascade: Cascade,
  removals: readonly Removal[],
  spent: ReadonlySet<string>,
  reason: string,
): Step[] {
  const cut = (link: Removal): Step[] => {
    const { object, via, from } = link;
    if (spent.has(object.metadata.uid)) return [];
    if (via === 'reclaim') return retentionOf(cascade, link).map((step) => ({ ...step, reason }));
    if (via !== 'owner' || isTerminating(object)) return [];
    const isOwnerAlive = from !== undefined && from.via !== 'delete' && !isTerminating(from.object);
    if (isOwnerAlive && wouldReattach(from.object, object)) return [];
    if (from && isShedByItsSet(cascade.graph, object, from.object)) return [];
    // None of its owners stays, or it would not be collected.
    return detachSteps(cascade.graph, object, ownerUidsOf(object), reason);
  };
  const links = removals.flatMap((removal) => lineOf(removal).find((link) => cut(link).length > 0) ?? []);
  return [...new Set(links)].flatMap(cut);
}

/** A StatefulSet that shrinks gives a claim to its Pod, and does so again for as long as that Pod is there. */
function isShedByItsSet(graph: Graph, claim: KubeObject, owner: KubeObject): boolean {
  const isLivingSet = (it: KubeObject): boolean => isKind(it, builtin.statefulSet) && !isTerminating(it);
  return isKind(claim, builtin.claim) && isKind(owner, builtin.pod) && liveOwnersOf(graph, owner).some(isLivingSet);
}
