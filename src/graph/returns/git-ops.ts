// Which GitOps tools would undo a write, and when.
import { groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { gitOpsManaging } from '../git-ops.ts';
import type { Graph } from '../graph.ts';
import { declaredProducers } from './declared.ts';

export interface Keeping {
  tool: string;
  managed: KubeObject[];
  /** It does nothing to them until this happens. */
  idleUntil?: string;
}

/** Leaves out what a tool has only left its marks on. `going` holds the UIDs that the write removes. */
export function gitOpsKeeping(graph: Graph, objects: readonly KubeObject[], going?: ReadonlySet<string>): Keeping[] {
  return gitOpsManaging(graph, objects).flatMap(({ tool, managed }) => {
    const judged = managed.flatMap((object) => {
      const found = declaredProducers(graph, object);
      if (found.length === 0) return isInSight(graph, tool) ? [] : [{ object, idleUntil: undefined }];
      const staying = found.filter(({ ref }) => !going?.has(ref?.uid ?? ''));
      const producer = staying.find(({ idleUntil }) => !idleUntil) ?? staying[0];
      return producer ? [{ object, idleUntil: producer.idleUntil }] : [];
    });
    return [...groupBy(judged, ({ idleUntil }) => idleUntil)].map(([idleUntil, group]) => ({
      tool,
      managed: group.map(({ object }) => object),
      idleUntil,
    }));
  });
}

/** A tool with none of its kinds in sight may have been removed, or may work from another cluster. */
export function isInSight(graph: Graph, tool: string): boolean {
  const isUnread = (kind: string): boolean =>
    [...graph.failures].some(({ read }) => 'kind' in read && read.kind === kind);
  return graph.catalogue.producers.some(
    ({ name, kind }) => name === tool && kind && graph.kinds.get(kind) && !isUnread(kind),
  );
}
