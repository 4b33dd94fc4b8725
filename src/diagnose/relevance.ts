// Whether a gap can bear on an answer. Every gap is listed; only those that can make an all-clear incomplete.

import { namespaceState } from '../graph/contents.ts';
import { gapKey, gapsOf } from '../graph/gaps.ts';
import { Graph, type Listing } from '../graph/graph.ts';
import { ownerState } from '../graph/owners.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isProblem } from '../model/causes.ts';
import { isTerminating, ownersOf } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Gap } from '../model/report.ts';
import type { Resource } from '../model/resource.ts';
import { kindKey } from '../snapshot/kinds.ts';
import type { Diagnosis } from './diagnosis.ts';

/** Settings that Kubernetes only reads: it gives them no finalizer, runs nothing for them and stores no data behind them. */
const INERT_KINDS = [
  'PodTemplate',
  'CSIStorageCapacity.storage.k8s.io',
  ...[builtin.role, builtin.roleBinding].map(kindKey),
];

export function isInert(resource: Resource): boolean {
  return INERT_KINDS.includes(kindKey(resource));
}

/**
 * Marks the gaps on which an all-clear for these subjects does not rest. A namespace stands for all that is in it, and
 * no subject for the whole cluster.
 * Only a refusal can be irrelevant: any other failure is itself a sign of trouble.
 */
export function weighGaps(
  { snapshot, catalogue }: Graph,
  gaps: readonly Gap[],
  subjects: readonly Ref[],
  found: readonly Diagnosis[],
): Gap[] {
  const isAllClear = found.every(({ cause, objects }) => !isProblem({ cause }) && !objects.some(isTerminating));
  if (!isAllClear || subjects.length === 0 || !gaps.some(({ type }) => type === 'forbidden')) return [...gaps];
  // A graph of its own meets no gap but those of the questions that are asked here.
  const graph = new Graph(snapshot, catalogue);
  if (!subjects.every((subject) => isAtRest(graph, subject))) return [...gaps];
  const relevant = new Set(gapsOf(graph, '').map(gapKey));
  return gaps.map((gap) => (relevant.has(gapKey(gap)) ? gap : dismissed(gap)));
}

export function dismissed(gap: Gap): Gap {
  return gap.type === 'forbidden' ? { ...gap, irrelevant: true } : gap;
}

/** Asks all that an all-clear rests on. False: anything may matter, as a deletion can wait for anything. */
function isAtRest(graph: Graph, subject: Ref): boolean {
  const isNamespace = isKind(subject, builtin.namespace);
  const namespace = isNamespace ? subject.name : subject.namespace;
  if (!namespace || namespaceState(graph, namespace) === 'terminating') return false;
  const objects = isNamespace ? relevantContent(graph, namespace).objects : [graph.get(subject) ?? []].flat();
  for (const object of objects) for (const owner of ownersOf(object)) ownerState(graph, object, owner);
  return isNamespace || !objects.some(isTerminating);
}

/** Like `everything`, but for the kinds that cannot bear on an all-clear. */
export function relevantContent(graph: Graph, namespace: string | undefined): Listing {
  const kinds = graph.kinds.stored.filter((resource) => (resource.namespaced || !namespace) && !isInert(resource));
  return graph.listAll(kinds, { namespace });
}
