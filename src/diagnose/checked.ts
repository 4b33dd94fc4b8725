import { isCordoned } from '../graph/drain.ts';
import type { Graph } from '../graph/graph.ts';
import { builtin, isKind } from '../model/builtins.ts';
import type { Check, Checked } from '../model/checked.ts';
import { groupKindOf, type Ref } from '../model/ref.ts';

/** What `why` has looked for in a target that is not being deleted or, with no target, what `scan` has. */
export function checkedIn(graph: Graph, target?: Ref, ...more: Check[]): Checked {
  const objects = graph.snapshot.allEntries().map(({ object }) => object);
  const checks: Check[] = ['deletions', 'owners', 'copies'];
  if (!target || isKind(target, builtin.namespace, builtin.crd, builtin.apiService)) checks.push('apis');
  const node = target && isKind(target, builtin.node) ? graph.get(target) : undefined;
  if (!target || (node && isCordoned(graph, node))) checks.push('drains');
  if (!target || isKind(target, builtin.namespace, builtin.claim, builtin.volume)) checks.push('volumes');
  if (!target || isKind(target, builtin.namespace)) checks.push('releases');
  return { checks: [...checks, ...more], objects: objects.length, kinds: new Set(objects.map(groupKindOf)).size };
}
