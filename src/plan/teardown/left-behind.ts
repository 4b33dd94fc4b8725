import type { Graph } from '../../graph/graph.ts';
import { mayGoWith } from '../../graph/owner-lookup.ts';
import { type KubeObject, ownerUidsOf } from '../../model/object.ts';
import type { Member, Scope } from './scope.ts';

/** The objects that name a member as their owner, in a way that the garbage collector cannot follow. */
export function leftBehind(graph: Graph, { members }: Scope): { dependent: KubeObject; owner: Member }[] {
  const clusterScoped = graph.listAll(graph.kinds.stored.filter(({ namespaced }) => !namespaced)).objects;
  const namespaced = graph.snapshot.storedObjects().filter(({ metadata }) => metadata.namespace);
  return [...clusterScoped, ...namespaced]
    .filter(({ metadata }) => metadata.ownerReferences && !members.has(metadata.uid))
    .flatMap((dependent) =>
      ownerUidsOf(dependent).flatMap((uid) => {
        const owner = members.get(uid);
        return owner && !mayGoWith(graph, dependent, owner.object) ? { dependent, owner } : [];
      }),
    );
}
