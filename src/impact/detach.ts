import { isCondemned } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import { isCustom, isWorkload } from '../graph/traits.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isProtected } from '../model/conventions.ts';
import { type KubeObject, ownersOf, ownerUidsOf } from '../model/object.ts';
import type { Step } from '../model/step.ts';
import { follow } from './follow.ts';
import { exposedData } from './losses.ts';

/** The steps that keep data from the garbage collector, when a repair skips its owner's cleanup or deletes its owner. */
export function detachData(graph: Graph, repairs: readonly Step[]): Step[] {
  const removals = repairs.filter(({ action }) => action === 'release' || action === 'delete');
  if (removals.length === 0) return [];
  const cascade = follow(graph, removals);
  const kept = exposedData(
    cascade,
    ({ object, via, skipped }) => skipped.length > 0 || (via === 'delete' && !isCondemned(graph, object)),
  )
    // A protected object is to stop the repair, and not to be worked around.
    .filter(({ data }) => !isProtected(data.object))
    .map(({ data, through }) => {
      const line = [data, ...through].map(({ object }) => object);
      return line.find((object, index) => !wouldReattach(line[index + 1], object)) ?? data.object;
    });
  const reason = 'keeps data that nobody asked to delete from the garbage collector';
  return [...new Set(kept)].flatMap((object) => detachSteps(graph, object, ownerUidsOf(object), reason));
}

export function detachSteps(graph: Graph, object: KubeObject, owners: readonly string[], reason: string): Step[] {
  return located(graph, object).flatMap((subject) =>
    owners.map((ownerUid): Step => ({ action: 'detach', ...subject, ownerUid, reason })),
  );
}

/** A living owner's controller may put the reference back, so it is that owner which has to be detached. */
export function wouldReattach(owner: KubeObject | undefined, dependent: KubeObject): boolean {
  if (!owner) return false;
  if (isKind(owner, builtin.statefulSet)) return true;
  // A workload adopts the Pods, ReplicaSets and revisions that its selector matches.
  const adopts = isCustom(owner) || (isWorkload(owner) && !isKind(owner, builtin.pod));
  return adopts && ownersOf(dependent).some(({ uid, controller }) => controller && uid === owner.metadata.uid);
}
