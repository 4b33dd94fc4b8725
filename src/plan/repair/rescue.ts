// A deletion cannot be called off, so a rescue lets the object go and makes it anew, with its dependents out of harm's way.

import { whyOnlyAView } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { liveOwnersOf } from '../../graph/owners.ts';
import { whyNotRescuable } from '../../graph/recreatable.ts';
import { hasEnded } from '../../graph/runnable.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { CLEANUP_ANNOTATION } from '../../model/conventions.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeObject } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { gatherDependents, isLost, type Recreation, type RecreationPlan } from '../recreate.ts';

export interface RescuePlan extends RecreationPlan {
  warnings: string[];
}

/** `begun.object` is whole. `live` is that object as it is now, unless it has gone. */
export function planRescue(graph: Graph, begun: Recreation, live: KubeObject | undefined): RescuePlan {
  const { resource } = begun;
  const object = toRevive(live ?? begun.object, begun.object);
  const unsafe = whyOnlyAView(graph, object) ?? whyNotRescuable(graph, object);
  if (unsafe) return { recreation: begun, detach: [], renew: [], obstacle: unsafe, warnings: [] };

  const { recreation, detach, leaving, isComplete } = gatherDependents(graph, { ...begun, object });
  const survivors = recreation.dependents.filter((dependent) => !isLost(graph, dependent));
  const owners = departingOwnersOf(graph, object);
  const save = [...survivors, ...owners.flatMap((owner) => located(graph, owner))].map(
    (subject): Step => ({ action: 'save', ...subject, stays: true }),
  );
  const releases = [...new Set(live ? finalizersOf(live) : [])].map(
    (finalizer): Step => ({ action: 'release', resource, object, finalizer, reason: 'lets it go without its cleanup' }),
  );
  const gone: Step = { action: 'wait', resource, object, until: { type: 'gone' } };
  const restart = restartOf(object);
  const reason = restart ? 'with its finalizers' : 'with its status and finalizers';
  const recreate: Step = { action: 'recreate', resource, object, reason };

  return {
    recreation,
    detach,
    renew: live ? [save, releases, [gone], [recreate]] : [[recreate]],
    obstacle:
      live && !isComplete
        ? 'not every kind could be read, and the garbage collector would take a dependent that was missed'
        : undefined,
    warnings: [
      // Nothing cleans up after a claim or a volume while they are bound.
      ...(isKind(object, builtin.claim, builtin.volume)
        ? []
        : [
            `A live controller may have begun to clean up after ${describeObject(object)}. What it has removed does not come back.`,
          ]),
      `${describeObject(object)} gets a new UID, and its controllers may take it for a new one.`,
      ...(restart ? [`${describeObject(object)} ${restart}.`] : []),
      ...(leaving.length > 0
        ? [`Already being deleted, so in need of a --keep of their own: ${describeKinds(leaving)}.`]
        : []),
      ...(owners.length > 0
        ? [
            `Being deleted too: its owner ${describeKinds(owners)}, which may go as soon as this object does, and will no longer own it. To rescue both, --keep the owner first.`,
          ]
        : []),
    ],
  };
}

/** Kubernetes works out the status of a Job or a Pod anew, so the work that it has done is forgotten. */
function restartOf(object: KubeObject): string | undefined {
  if (isKind(object, builtin.pod)) return 'starts its containers again';
  if (!isKind(object, builtin.job)) return undefined;
  return hasEnded(object)
    ? 'comes back suspended and without its result, so that it does not run again'
    : 'starts from the beginning, finished parts included. Its present Pods run on, and it does not count them';
}

/** The object as it should come back: with the finalizers that an earlier try released, and no word of a cleanup. */
function toRevive(live: KubeObject, earlier: KubeObject): KubeObject {
  const finalizers = [...new Set([...finalizersOf(earlier), ...finalizersOf(live)])];
  const { [CLEANUP_ANNOTATION]: _, ...annotations } = live.metadata.annotations ?? {};
  return { ...live, metadata: { ...live.metadata, finalizers, annotations } };
}

/** In a foreground deletion, the object may be all that still holds its owner, and that one's owner in turn. */
function departingOwnersOf(graph: Graph, object: KubeObject): KubeObject[] {
  const line = new Map([[object.metadata.uid, object]]);
  for (const member of line.values())
    for (const owner of liveOwnersOf(graph, member).filter(isTerminating)) line.set(owner.metadata.uid, owner);
  return [...line.values()].slice(1);
}
