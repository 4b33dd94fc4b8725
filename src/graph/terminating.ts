import { indexBy, reachableFrom } from '../model/collections.ts';
import { isTerminating, type KubeObject, ownerUidsOf, uidOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';
import { Children } from './parents.ts';

export interface TerminatingIndex {
  children: Children;
  /** Those that a terminating object owns through living ones. */
  below(uid: string): KubeObject[];
  named(name: string): KubeObject[];
  /** Those with a label of this value. */
  labelled(value: string): KubeObject[];
  /** `kind` is `Kind.group`. */
  ofKind(kind: string): KubeObject[];
}

/** The terminating objects among all that has been read. It reads nothing, so an absence here means nothing. */
export function terminatingInView(graph: Graph): TerminatingIndex {
  return graph.memo(terminatingInView, '', () => {
    const objects = graph.kinds.stored
      .flatMap((resource) => graph.snapshot.entries(kindKey(resource), undefined))
      .map(({ object }) => object)
      .filter(isTerminating);
    const by = (keysOf: (object: KubeObject) => string[]): ((key: string) => KubeObject[]) => {
      const index = indexBy(objects, (object) => new Set(keysOf(object)));
      return (key) => index.get(key) ?? [];
    };
    return {
      children: new Children(graph, objects),
      below: by((object) => ownersPastLiving(graph, object)),
      named: by(({ metadata }) => [metadata.name]),
      labelled: by(({ metadata }) => Object.values(metadata.labels ?? {})),
      ofKind: by((object) => [groupKindOf(object)]),
    };
  });
}

function ownersPastLiving(graph: Graph, object: KubeObject): string[] {
  const ownersIn = (child: KubeObject): KubeObject[] =>
    ownerUidsOf(child).flatMap((uid) => graph.snapshot.entryWithUid(uid)?.object ?? []);
  const livingIn = (child: KubeObject): KubeObject[] => ownersIn(child).filter((owner) => !isTerminating(owner));
  return [...reachableFrom(livingIn(object), livingIn)].flatMap(ownersIn).filter(isTerminating).map(uidOf);
}
