import { groupBy } from '../model/collections.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';
import { Children } from './parents.ts';

export interface TerminatingIndex {
  children: Children;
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
      const pairs = objects.flatMap((object) => [...new Set(keysOf(object))].map((key) => ({ key, object })));
      const groups = groupBy(pairs, ({ key }) => key);
      return (key) => graph.memo(groups, key, () => groups.get(key)?.map(({ object }) => object) ?? []);
    };
    return {
      children: new Children(graph, objects),
      named: by(({ metadata }) => [metadata.name]),
      labelled: by(({ metadata }) => Object.values(metadata.labels ?? {})),
      ofKind: by((object) => [groupKindOf(object)]),
    };
  });
}
