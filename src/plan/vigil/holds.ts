// The edits that keep an object from a deletion that has begun.

import { type Cascade, lineOf, type Removal } from '../../impact/cascade.ts';
import { detachSteps, wouldReattach } from '../../impact/detach.ts';
import { retentionOf } from '../../impact/retain.ts';
import { isTerminating, ownerUidsOf } from '../../model/object.ts';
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
    // None of its owners stays, or it would not be collected.
    return detachSteps(cascade.graph, object, ownerUidsOf(object), reason);
  };
  const links = removals.flatMap((removal) => lineOf(removal).find((link) => cut(link).length > 0) ?? []);
  return [...new Set(links)].flatMap(cut);
}
