// Whether an object that one of our runs removed is known to have come back since.
import { gitOpsManaging } from '../../graph/git-ops.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';

export interface Removed {
  object: KubeObject;
  /** When the run began. */
  at: number;
  /** Its owners and its namespace, as far as the same run removed them. */
  above: readonly KubeObject[];
  /** A restore has brought it back. */
  wasRestored: boolean;
}

/** `may-return`: something was there to make it again. */
export function sequelOf(graph: Graph, removed: Removed): 'came-back' | 'may-return' | 'none' {
  const { object, above, wasRestored } = removed;
  if (wasRestored || hasSuccessorOnRecord(graph, removed)) return 'came-back';
  const gone = new Set(above.map(({ metadata }) => metadata.uid));
  const hadProducer =
    ownersOf(object).some(({ controller, uid }) => controller && !gone.has(uid)) ||
    gitOpsManaging(graph, [object]).length > 0;
  const isBack = ({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject): boolean =>
    (graph.get({ apiVersion, kind, namespace, name })?.metadata.uid ?? uid) !== uid;
  return hadProducer || above.some(isBack) ? 'may-return' : 'none';
}

/** Events outlive their object by an hour or so. */
function hasSuccessorOnRecord(graph: Graph, { object: { kind, metadata }, at }: Removed): boolean {
  const { namespace = 'default', name, uid } = metadata;
  const hint = { fieldSelector: `involvedObject.name=${name}` };
  return graph.list(builtin.event, { namespace, whole: true, hint }).objects.some((event) => {
    const about = (key: string): string | undefined => stringAt(event, `involvedObject.${key}`);
    const isLater = Date.parse(event.metadata.creationTimestamp ?? '') > at;
    return isLater && about('kind') === kind && about('name') === name && (about('uid') ?? uid) !== uid;
  });
}
