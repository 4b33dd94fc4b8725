import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import { isCustom } from '../graph/traits.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isProtected } from '../model/conventions.ts';
import { type KubeObject, ownersOf } from '../model/object.ts';
import type { Step } from '../model/step.ts';
import { follow } from './follow.ts';
import { exposedData } from './losses.ts';

/** The steps that keep data out of the garbage collector's way, when the cleanup that might have done so is skipped. */
export function detachData(graph: Graph, releases: readonly Step[]): Step[] {
  if (releases.length === 0) return [];
  const cascade = follow(graph, releases);
  const kept = exposedData(cascade)
    // A protected object is to stop the repair, and not to be worked around.
    .filter(({ data }) => !isProtected(data.object))
    .map(({ data, through }) => {
      const line = [data, ...through].map(({ object }) => object);
      return line.find((object, index) => !wouldReattach(line[index + 1], object)) ?? data.object;
    });
  const reason = 'keeps data from the garbage collector, as the skipped cleanup might have';
  return [...new Set(kept)]
    .flatMap((object) => located(graph, object))
    .flatMap((subject) =>
      ownersOf(subject.object).map((owner): Step => ({ action: 'detach', ...subject, ownerUid: owner.uid, reason })),
    );
}

/** A living owner's controller may put the reference back, so it is that owner which has to be detached. */
function wouldReattach(owner: KubeObject | undefined, dependent: KubeObject): boolean {
  if (!owner) return false;
  if (isKind(owner, builtin.statefulSet)) return true;
  return isCustom(owner) && ownersOf(dependent).some(({ uid, controller }) => controller && uid === owner.metadata.uid);
}
