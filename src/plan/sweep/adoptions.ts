import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { dependentsOf, ownerState } from '../../graph/owners.ts';
import { reachableFrom } from '../../model/collections.ts';
import { isTerminating, type KubeObject, type OwnerReference, ownersOf, uidOf } from '../../model/object.ts';
import type { Step } from '../../model/step.ts';

interface Replacement {
  reference: OwnerReference;
  successor: KubeObject;
}

export interface Adoptions {
  waves: Step[][];
  /** The UIDs of the owners that gain dependents. */
  successors: ReadonlySet<string>;
}

/** For the stale objects, and for those that would be stale once these orphans had gone. */
export function planAdoptions(graph: Graph, stale: readonly KubeObject[], orphans: Iterable<KubeObject>): Adoptions {
  const below = (object: KubeObject): KubeObject[] =>
    dependentsOf(graph, object).objects.filter((dependent) => !isTerminating(dependent));
  const replacementsOf = (object: KubeObject): Replacement[] =>
    ownersOf(object).flatMap((reference) => {
      const found = ownerState(graph, object, reference);
      return found.state === 'replaced' && !isTerminating(found.successor)
        ? { reference, successor: found.successor }
        : [];
    });
  const adopted = [...new Set([...stale, ...reachableFrom(orphans, below)])].filter(
    (object) => replacementsOf(object).length > 0,
  );
  const reason = 'the garbage collector may get there first';
  return {
    waves: [
      // One list saves them all, which is much quicker than the garbage collector can take them.
      [...reachableFrom([...stale, ...adopted], below)]
        .flatMap((object) => located(graph, object))
        .map((subject) => ({ action: 'save', ...subject, stays: true, reason })),
      adopted
        .flatMap((object) => located(graph, object))
        .map((subject) => ({
          action: 'adopt',
          ...subject,
          owners: replacementsOf(subject.object).map(({ reference }) => reference),
          saved: [...reachableFrom([subject.object], below)].map(uidOf),
        })),
    ],
    successors: new Set(adopted.flatMap(replacementsOf).map(({ successor }) => uidOf(successor))),
  };
}
