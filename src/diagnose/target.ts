import { everything, namespaceState } from '../graph/contents.ts';
import type { Graph } from '../graph/graph.ts';
import { singleOut } from '../graph/probe.ts';
import { builtin, isKind } from '../model/builtins.ts';
import type { Ref } from '../model/ref.ts';
import { DEFAULT_STUCK_AFTER } from './case.ts';
import { explain, scan } from './diagnose.ts';
import { type Diagnosis, unchained } from './diagnosis.ts';
import { conversionsFailing } from './rules/conversion-failing.ts';

/** Undefined when the target does not exist, and has left nothing behind. */
export function diagnoseTarget(graph: Graph, target: Ref, stuckAfter = DEFAULT_STUCK_AFTER): Diagnosis[] | undefined {
  const found = graph.find(target);
  // Asking now for what is bound to be needed saves a round trip.
  if (found.state === 'unknown') graph.find(target, { whole: true });
  if (found.state === 'present') {
    singleOut(graph, found.object);
    return explain(graph, [found.object], stuckAfter);
  }
  if (isKind(target, builtin.namespace)) {
    // Its content can still be examined: stranded if the namespace is gone, and readable even if the namespace is not.
    const diagnoses = scan(graph, { namespace: target.name, stuckAfter, atAnyAge: true });
    return isNowhere(graph, target.name) ? undefined : diagnoses;
  }
  const resource = graph.resourceOf(target);
  if (found.state === 'absent' || !resource || graph.isDump) return undefined;
  if (graph.failures.size > 0) graph.list(resource, { namespace: target.namespace });
  return unchained(conversionsFailing(graph, [resource], target.namespace));
}

export function isNowhere(graph: Graph, namespace: string): boolean {
  const state = namespaceState(graph, namespace);
  const isMissing = state === 'absent' || (state === 'unknown' && graph.isDump);
  return isMissing && everything(graph, namespace).objects.length === 0;
}
