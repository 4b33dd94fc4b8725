// What the cleanup of a GitOps object has yet to delete.

import type { Prune } from '../../catalogue/catalogue.ts';
import { type Deployed, deployedBy, destructiveEntry } from '../../graph/deployed.ts';
import type { Graph } from '../../graph/graph.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import type { Cascade, Consequence, Removal } from '../cascade.ts';

interface Pruned extends Deployed, Pick<Prune, 'order'> {
  /** What it deployed that is terminating already. */
  leaving: KubeObject[];
}

export function prunedBy(graph: Graph, { object, cleanups, skipped }: Removal): Pruned | undefined {
  const pruneOf = (finalizer: string): Prune | undefined => destructiveEntry(graph, object, finalizer)?.prunes;
  const prune = cleanups.map(pruneOf).find(Boolean) ?? skipped.map(pruneOf).find((it) => it?.evenIfReleased);
  if (!prune) return undefined;
  return graph.memo(prunedBy, object.metadata.uid, (): Pruned => {
    const { objects, unseen } = deployedBy(graph, object, prune);
    return {
      objects: objects.filter((each) => !isTerminating(each)),
      leaving: objects.filter(isTerminating),
      unseen,
      order: prune.order,
    };
  });
}

/** Some tools prune in the foreground, which reaches furthest. */
export function pruned({ graph }: Cascade, from: Removal): Consequence[] {
  const { objects = [] } = prunedBy(graph, from) ?? {};
  return objects.map((object) => ({ object, via: 'prune', from, propagation: 'Foreground' }));
}
