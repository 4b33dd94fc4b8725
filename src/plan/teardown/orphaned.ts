import type { Graph } from '../../graph/graph.ts';
import { hasCleanup } from '../../graph/traits.ts';
import { groupBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';

/**
 * The UIDs of the owners that an earlier run may have deleted with the Orphan policy, which the journal does not
 * record. It does that only for a dependent's cleanup, and never under a forebear with a cleanup of its own: what
 * leaves such a family was set free on purpose.
 */
export function orphanedBefore(graph: Graph, remembered: readonly KubeObject[]): Set<string> {
  const byUid = groupBy(remembered, ({ metadata }) => metadata.uid);
  const forebearsOf = (objects: readonly KubeObject[]): KubeObject[] => {
    const parentsOf = (object: KubeObject): KubeObject[] => ownersOf(object).flatMap(({ uid }) => byUid.get(uid) ?? []);
    const found = new Set(objects.flatMap(parentsOf));
    for (const object of found) for (const parent of parentsOf(object)) found.add(parent);
    return [...found];
  };
  const isFinalized = (object: KubeObject): boolean => hasCleanup(graph, object);
  const wasDeleted = ({ metadata }: KubeObject): boolean => {
    const live = graph.snapshot.entryWithUid(metadata.uid)?.object;
    return !live || isTerminating(live);
  };
  const owners = forebearsOf(remembered.filter(isFinalized)).filter(
    (owner) => wasDeleted(owner) && ![owner, ...forebearsOf([owner])].some(isFinalized),
  );
  return new Set(owners.map(({ metadata }) => metadata.uid));
}
