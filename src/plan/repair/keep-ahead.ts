import { contentsOf } from '../../graph/contents.ts';
import { isGarbage } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { whyNoPlaceFor } from '../../graph/recreatable.ts';
import { surroundingsOf } from '../../graph/surroundings.ts';
import { isContainer } from '../../graph/traits.ts';
import { type Cascade, lineOf, type Removal } from '../../impact/cascade.ts';
import { detachSteps } from '../../impact/detach.ts';
import { deletionsAbove } from '../../impact/doom.ts';
import { followDeletes } from '../../impact/follow.ts';
import { retentionOf } from '../../impact/retain.ts';
import { claimOf, storeOf } from '../../impact/rules/storage.ts';
import { indexBy, reachableFrom, uniqueBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownerUidsOf, uidOf } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Spared, Step } from '../../model/step.ts';
import { stepKey } from '../keys.ts';
import { holdsOn } from '../vigil/holds.ts';

export interface Reprieve {
  /** What a deletion will take as things stand, or whose data it will. */
  doomed: KubeObject[];
  /** A controller may undo a hold, so a volume is retained first, and a copy of each object is saved. */
  waves: Step[][];
  /** Those that no edit would keep. */
  spared: Spared[];
}

/** For an object whose own deletion has not begun. A claim and its volume, or a snapshot and its content, go together. */
export function planReprieve(graph: Graph, target: KubeObject): Reprieve {
  const partner = claimOf(graph, target) ?? storeOf(graph, target);
  const objects = typeof partner === 'object' && !isTerminating(partner) ? [target, partner] : [target];
  const near = surroundingsOf(graph, objects).objects.filter((it) => isTerminating(it) || isGarbage(graph, it));
  const roots = uniqueBy([...near, ...deletionsAbove(graph, objects)], uidOf);
  const cascade = followDeletes(graph, roots);
  const all = objects.flatMap((object) => cascade.removals.get(uidOf(object)) ?? []);
  const retentions = all.flatMap((removal) => retentionOf(cascade, removal));
  const own = all.filter(({ links }) => links.some(({ via }) => via !== 'reclaim'));

  const after = (holds: readonly Step[]): Cascade => {
    const held = new Set(holds.map(({ object }) => object.metadata.uid));
    const unheld = roots.filter((it) => !held.has(uidOf(it)));
    return followDeletes(graph, unheld, [...retentions, ...holds]);
  };
  const holds = holdsIn(cascade, own, []);
  let left = retentions.length + holds.length > 0 ? after(holds) : cascade;
  // A second deletion may take the object by another way, which shows only once the first is cut.
  for (let more = holdsIn(left, own, holds); more.length > 0; more = holdsIn(left, own, holds)) {
    holds.push(...more);
    left = after(holds);
  }
  const lost = own.flatMap(({ object }) => left.removals.get(uidOf(object)) ?? []);
  // What cannot be kept can be restored, if what goes with it is saved too, and the data stays.
  const along = [...goingWith(left, lost)].filter(
    ({ object }) => !all.some((it) => uidOf(it.object) === uidOf(object)),
  );
  return {
    doomed: all.map(({ object }) => object),
    waves: [
      [...retentions, ...along.flatMap((removal) => retentionOf(left, removal))],
      holds,
      saving(graph, [...own, ...along]),
    ],
    spared: lost.map((it) => unkept(graph, it)),
  };
}

/** The waves that retain the data which goes with a terminating object, and save what is needed to restore it. */
export function planSalvage(graph: Graph, object: KubeObject): Step[][] {
  const content = isContainer(object) ? contentsOf(graph, object).objects.filter(isTerminating) : [];
  const cascade = followDeletes(graph, [object, ...content]);
  const removals = [...cascade.removals.values()];
  const retentions = removals.flatMap((removal) => retentionOf(cascade, removal));
  return retentions.length > 0 ? [retentions, saving(graph, removals)] : [];
}

function saving(graph: Graph, removals: readonly Removal[]): Step[] {
  return removals
    .filter(({ links }) => links.some(({ via }) => via !== 'reclaim'))
    .flatMap(({ object }) => located(graph, object))
    .map((subject) => ({ action: 'save', ...subject, stays: true, reason: 'in case it cannot be kept' }));
}

/** The holds, beyond those that are planned, on the objects that still go. */
function holdsIn(cascade: Cascade, wanted: readonly Removal[], planned: readonly Step[]): Step[] {
  const known = new Set(planned.map(stepKey));
  const holds = wanted
    .flatMap(({ object }) => (whyNoPlaceFor(cascade.graph, object) ? [] : (cascade.removals.get(uidOf(object)) ?? [])))
    .flatMap((removal) => holdOn(cascade, removal));
  return uniqueBy(holds, stepKey).filter((step) => !known.has(stepKey(step)));
}

function goingWith({ removals }: Cascade, roots: readonly Removal[]): Set<Removal> {
  const bySource = indexBy(removals.values(), ({ links }) => links.flatMap(({ from }) => from ?? []));
  return reachableFrom(roots, (removal) => bySource.get(removal) ?? []);
}

/** At the top of the line may be an orphan, which stays once it names no owner. */
function holdOn(cascade: Cascade, removal: Removal): Step[] {
  const reason = 'so that the garbage collector leaves it';
  const holds = holdsOn(cascade, [removal], new Set(), reason);
  const { object: top } = lineOf(removal).at(-1) ?? removal;
  return holds.length > 0 || isTerminating(top) ? holds : detachSteps(cascade.graph, top, ownerUidsOf(top), reason);
}

function unkept(graph: Graph, { object, from }: Removal): Spared {
  const obstacle = whyNoPlaceFor(graph, object) ?? `it goes with ${describeObject(from?.object ?? object)}`;
  return { action: 'recreate', object, reason: `it cannot be rescued: ${obstacle}` };
}
