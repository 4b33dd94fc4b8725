import { everything } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { type Child, Children } from '../graph/parents.ts';
import { labelledChildren } from '../graph/surroundings.ts';
import { hasCleanup } from '../graph/traits.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { kindKey } from '../snapshot/kinds.ts';

/** How a cascade finds the objects that an object's removal may reach. The guard has an index for this. */
export interface Relatives {
  childrenOf(parent: KubeObject): Child[];
  terminatingIn(namespace: string): readonly KubeObject[];
}

/** Reads no more than the namespaces that the cascade passes through, unless a parent's children can be anywhere. */
export function relativesIn(graph: Graph): Relatives {
  const indexOf = (key: string, objects: () => readonly KubeObject[]): Children =>
    graph.memo(relativesIn, key, () => new Children(graph, objects()));
  const isReadWhole = graph.kinds.stored.every((resource) => {
    const answer = graph.snapshot.answerTo({ op: 'list', kind: kindKey(resource), whole: false });
    return answer && !answer.failure;
  });
  return {
    childrenOf(parent: KubeObject): Child[] {
      const namespace = isReadWhole ? undefined : parent.metadata.namespace;
      const near = indexOf(`in ${namespace ?? ''}`, () => everything(graph, namespace).objects).of(parent);
      if (!namespace || !hasCleanup(graph, parent)) return near;
      return [...near, ...indexOf('labelled', () => labelledChildren(graph)).of(parent)];
    },
    terminatingIn: (namespace) =>
      graph.memo(relativesIn, `terminating ${namespace}`, () => {
        if (!isReadWhole) return everything(graph, namespace).objects.filter(isTerminating);
        const all = graph.memo(relativesIn, 'terminating', () => everything(graph).objects.filter(isTerminating));
        return all.filter(({ metadata }) => metadata.namespace === namespace);
      }),
  };
}
