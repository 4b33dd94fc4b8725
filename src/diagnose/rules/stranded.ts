import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { refOf, refTo } from '../../model/ref.ts';
import type { Verdict } from '../diagnosis.ts';

/** Objects whose namespace was finalized by force while they were in it. */
export function stranded(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  return [...groupBy(objects, ({ metadata }) => metadata.namespace)].flatMap(([namespace, members]): Verdict | [] => {
    if (!namespace) return [];
    const culprit = refTo(builtin.namespace, namespace);
    if (graph.find(culprit).state === 'present') return [];
    // The namespace may have been created after it was looked for, or have gone in good order after its content was read.
    const found = graph.find(culprit, { after: members[0] });
    if (found.state !== 'absent' || !isStillThere(graph, members[0])) return [];
    const text = `Namespace ${namespace} does not exist, so its objects cannot be edited, and would return with the name`;
    const summary = 'Create the namespace again, so that its objects can be cleaned up in good order.';
    return {
      cause: 'stranded',
      confidence: found.trust,
      summarise: (what) => `Namespace ${namespace} was removed with ${what} still in it`,
      objects: members,
      culprit,
      evidence: [{ source: 'object', text }],
      advice: [{ summary, repair: { type: 'recover-namespace', namespace } }],
    };
  });
}

function isStillThere(graph: Graph, object: KubeObject): boolean {
  return graph.find(refOf(object), { after: object }).state !== 'absent';
}
