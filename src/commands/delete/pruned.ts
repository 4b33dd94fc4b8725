import type { Graph } from '../../graph/graph.ts';
import { type Located, located } from '../../graph/locate.ts';
import type { Removal, Via } from '../../impact/cascade.ts';
import { isStill, type KubeObject, uidOf } from '../../model/object.ts';
import { describeObjects, refOf } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { fatesOf } from '../../plan/vigil/fates.ts';
import type { Change, Conclusion } from '../change.ts';
import { diagnoseStalls } from '../findings.ts';

/** A GitOps object may let go of its finalizer before what it prunes has gone, or without pruning at all. */
export async function awaitPruned(change: Change, pruned: readonly Removal[]): Promise<Conclusion> {
  if (pruned.length === 0) return { finished: true };
  const uidsBy = (way: Via): Set<string> =>
    new Set(pruned.flatMap(({ object, via }) => (via === way ? uidOf(object) : [])));
  const [deployed, volumes] = [uidsBy('prune'), uidsBy('reclaim')];
  const question = (graph: Graph): { missed: KubeObject[]; lingering: Located[] } => {
    const { going, staying } = fatesOf(graph, pruned);
    const present = going.filter((object) => isStill(object, graph.get(refOf(object))));
    const unread = pruned.map(({ object }) => object).filter((object) => graph.find(refOf(object)).state === 'unknown');
    // A volume is its driver's to remove, and is not waited for when its claim is a target either.
    const awaited = [...present, ...unread].filter((object) => !volumes.has(uidOf(object)));
    const missed = staying.filter((object) => deployed.has(uidOf(object)));
    return { missed, lingering: awaited.flatMap((object) => located(graph, object)) };
  };
  const { result: first } = await change.ask(question);
  // Lists are not atomic: an object may have been read just before its prune, and the GitOps object just after.
  const { missed, lingering } = first.missed.length > 0 ? (await change.ask(question)).result : first;
  const warnings = missed.length > 0 ? [`Not pruned after all, and still there: ${describeObjects(missed)}.`] : [];
  return { ...(await awaitEnd(change, lingering)), warnings };
}

export async function awaitEnd(change: Change, objects: readonly Located[]): Promise<Conclusion> {
  const waits = objects.map((subject): Step => ({ action: 'wait', ...subject, until: { type: 'gone' } }));
  const { finished, results } = await change.run({ waves: [waits] });
  return { finished, ...(!change.stopped && (await diagnoseStalls(results, change))) };
}
