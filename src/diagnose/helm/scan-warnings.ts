import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { formatDuration } from '../../model/duration.ts';
import { hasResourcePolicy, recordLabelsOf } from '../../model/helm.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeKinds, namespacedName } from '../../model/ref.ts';
import type { Note } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';
import { DEFAULT_STUCK_AFTER } from '../case.ts';
import type { ScanOptions } from '../diagnose.ts';
import { leftoversAmong } from './leftovers.ts';
import { commandOn, isYoung, unsettledAmong } from './stuck.ts';

const MOST_RELEASES = 5;

/** Operations that may be running; and leftovers, which are a problem only once an install wants them. */
export function helmWarnings(graph: Graph, options: ScanOptions): Note[] {
  const { namespace, filter = () => true, stuckAfter, atAnyAge } = options;
  const objects = everything(graph, namespace).objects.filter(filter);
  // A dump of some objects does not show that a release has no record.
  const unkept = graph.isDump ? [] : objects.filter((it) => !hasResourcePolicy(it));
  const leftovers = leftoversAmong(graph, unkept);
  const others = leftovers.slice(MOST_RELEASES).map(({ of }) => namespacedName(of));
  return [
    ...(atAnyAge ? [] : youngOperations(graph, objects, stuckAfter)),
    ...leftovers.slice(0, MOST_RELEASES).map(({ of, objects: left }) => ({
      text: `Helm release ${namespacedName(of)} is not installed, and its marks are on ${describeKinds(left)}, which no other release can import. See`,
      argv: commandOn('why', of),
    })),
    ...(others.length > 0 ? [`Other releases have left their marks too: ${listed(others, 20)}.`] : []),
  ];
}

/** Names the releases, among the records in `objects`, that are passed over because Helm may be running. */
export function youngOperations(
  graph: Graph,
  objects: readonly KubeObject[],
  stuckAfter = DEFAULT_STUCK_AFTER,
): string[] {
  const young = unsettledAmong(graph, objects)
    .filter((state) => isYoung(state, stuckAfter))
    .map(({ record, status }) => `${namespacedName(recordLabelsOf(record))} (${status})`);
  const silence = formatDuration(stuckAfter);
  return young.length > 0 ? [`Not judged, since Helm was at work less than ${silence} ago: ${listed(young)}.`] : [];
}
