// What Kubernetes and the controllers will still take, after deletions that have begun or ended.

import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { dependentsOf } from '../../graph/owners.ts';
import type { Cascade, Removal, Via } from '../../impact/cascade.ts';
import { follow } from '../../impact/follow.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import type { DeleteStep, Step } from '../../model/step.ts';

export interface UnderWay {
  cascade: Cascade;
  /** What the owners take along. */
  atStake: Removal[];
  /** All that still goes after these edits. */
  after(holds: readonly Step[]): Cascade;
}

/** An owner that has gone takes only its dependents and its volume: its cleanup is over, and its name may be another's. */
const OUTLAST_THE_OWNER: Via[] = ['owner', 'reclaim'];
const NEED_THE_OWNER: Via[] = ['parent', 'container', 'prune'];

/** Owners whose deletion has not begun are passed over. `wasTerminating` tells of the deletions that are not our doing. */
export function underWay(
  graph: Graph,
  owners: readonly KubeObject[],
  wasTerminating: (object: KubeObject) => boolean,
): UnderWay {
  const deletions = new Map(owners.flatMap((owner) => deletionOf(graph, owner)).map(byUid));
  // A cascade leaves out the dependents that the collector has reached already, and so all that goes with those.
  const reached = new Map<string, string>();
  for (const [uid, { object }] of deletions) {
    const going = dependentsOf(graph, object).objects.filter((it) => isTerminating(it) && !wasTerminating(it));
    for (const [own, step] of going.flatMap((dependent) => deletionOf(graph, dependent)).map(byUid)) {
      if (deletions.has(own)) continue;
      deletions.set(own, step);
      reached.set(own, uid);
    }
  }
  const followAll = (holds: readonly Step[]): Cascade => {
    const all = follow(graph, [...holds, ...deletions.values()]);
    for (const [uid, owner] of reached)
      Object.assign(all.removals.get(uid) ?? {}, { via: 'owner', from: all.removals.get(owner) });
    return all;
  };
  const cascade = followAll([]);
  return {
    cascade,
    atStake: takenIn(cascade, wasTerminating).filter(
      ({ object }) => !isTerminating(object) || reached.has(object.metadata.uid),
    ),
    after: (holds) => (holds.length > 0 ? followAll(holds) : cascade),
  };
}

function byUid(step: DeleteStep): [string, DeleteStep] {
  return [step.object.metadata.uid, step];
}

/** Its finalizers say what goes with it now. Once `orphan` has done its work, a new dependent is collected after all. */
function deletionOf(graph: Graph, owner: KubeObject): DeleteStep[] {
  const found = graph.find(refOf(owner));
  const live = found.state === 'present' && isStill(owner, found.object) ? found.object : undefined;
  if (found.state === 'unknown' || (live && !isTerminating(live))) return [];
  const object = live ?? { ...owner, metadata: { ...owner.metadata, finalizers: [] } };
  return located(graph, object).map((subject) => ({ action: 'delete', ...subject }));
}

function takenIn({ graph, removals }: Cascade, wasTerminating: (object: KubeObject) => boolean): Removal[] {
  const taken = new Set<Removal | undefined>();
  for (const removal of removals.values()) {
    const { via, from } = removal;
    if (via === 'prune' && from && wasTerminating(from.object)) continue;
    const isThere = from !== undefined && graph.snapshot.entryWithUid(from.object.metadata.uid) !== undefined;
    const isDirect = OUTLAST_THE_OWNER.includes(via) || (isThere && NEED_THE_OWNER.includes(via));
    if (from?.via === 'delete' ? isDirect : taken.has(from)) taken.add(removal);
  }
  return [...removals.values()].filter((removal) => taken.has(removal));
}
