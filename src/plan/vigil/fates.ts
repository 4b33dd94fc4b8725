import type { Graph } from '../../graph/graph.ts';
import { lineOf, type Removal, type Via } from '../../impact/cascade.ts';
import { storeOf } from '../../impact/rules/storage.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { underWay } from './under-way.ts';

export interface Fates {
  /** As they are now. */
  staying: KubeObject[];
  /** They have gone, or still will. */
  going: KubeObject[];
}

/** The ways to go that a later reading still shows. Others follow from an edit, or from a state that has passed. */
const VISIBLE: Via[] = ['delete', 'release', 'owner', 'reclaim', 'container', 'parent', 'prune'];

/** What has become of the objects that were to go. Those of which the reading proves nothing are left out. */
export function fatesOf(graph: Graph, removals: readonly Removal[]): Fates {
  const fates: Fates = { staying: [], going: [] };
  const objects = removals.map(({ object }) => object);
  const isTaken = (object: KubeObject): boolean =>
    graph.memo(fatesOf, '', () => underWay(graph, objects, () => false).cascade).takes(object);
  for (const removal of removals) {
    const found = graph.find(refOf(removal.object));
    if (found.state === 'unknown') continue;
    const live = found.state === 'present' && isStill(removal.object, found.object) ? found.object : undefined;
    if (!live || isTerminating(live) || isTaken(live)) fates.going.push(removal.object);
    else if (lineOf(removal).every((link) => isInSight(graph, link))) fates.staying.push(live);
  }
  return fates;
}

/** Whether the cascade would show this link if it still held. */
function isInSight(graph: Graph, { object, via, from }: Removal): boolean {
  const resource = graph.resourceOf(object);
  if (!VISIBLE.includes(via) || (resource && !graph.list(resource, { namespace: object.metadata.namespace }).trust))
    return false;
  if (!from) return via === 'delete' || via === 'release';
  // A prune that outlives the finalizer may still be to come.
  return via === 'reclaim' ? storeOf(graph, from.object) !== 'unknown' : via !== 'prune' || from.skipped.length === 0;
}
