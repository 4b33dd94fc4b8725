// An object can be doomed long before it gets a deletionTimestamp: its owner or its namespace is going, and is slow.

import { isCondemned } from '../../graph/contents.ts';
import { isGarbage } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { whyNoPlaceFor } from '../../graph/recreatable.ts';
import { detachSteps } from '../../impact/detach.ts';
import { follow } from '../../impact/follow.ts';
import { reachableFrom } from '../../model/collections.ts';
import { type KubeObject, ownerUidsOf } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { holdsOn } from '../vigil/holds.ts';

/** The edits that keep it, or else why none would. */
export interface Reprieve {
  steps: Step[];
  obstacle?: string;
}

/** For an object whose own deletion has not begun. Undefined: nothing that is under way will take it. */
export function planReprieve(graph: Graph, object: KubeObject): Reprieve | undefined {
  const obstacle = whyNoPlaceFor(graph, object);
  if (obstacle) return { steps: [], obstacle };
  const reason = 'so that the garbage collector leaves it';
  if (isGarbage(graph, object)) return { steps: detachSteps(graph, object, ownerUidsOf(object), reason) };

  const deletions = [...reachableFrom([object], (it) => liveOwnersOf(graph, it))]
    .filter((it) => isCondemned(graph, it) || isGarbage(graph, it))
    .flatMap((it) => located(graph, it))
    .map((subject): Step => ({ action: 'delete', ...subject }));
  const cascade = follow(graph, deletions);
  const removal = cascade.removals.get(object.metadata.uid);
  if (!removal?.from) return undefined;
  const steps = holdsOn(cascade, [removal], new Set(), reason);
  return steps.length > 0 ? { steps } : { steps, obstacle: `it goes with ${describeObject(removal.from.object)}` };
}
