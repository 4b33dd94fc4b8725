import type { Graph } from '../graph/graph.ts';
import { uniqueBy } from '../model/collections.ts';
import { isTerminating } from '../model/object.ts';
import { groupKindOf, nameKey, nameKeyOf, type Ref } from '../model/ref.ts';
import { kindArg, namespaceArgs } from './advice.ts';

/** Up to here, names are easier to check than a kind. */
const FEW = 5;

/** The words by which `fix` takes all of these objects, and no other. */
export function fixTargetArgs(graph: Graph, given: readonly Ref[]): string[] {
  const refs = uniqueBy(given, nameKey);
  const [namespace, ...otherHomes] = new Set(refs.flatMap((ref) => ref.namespace ?? []));
  const isSpread = otherHomes.length > 0;
  const kinds = uniqueBy(refs, groupKindOf);
  if (refs.length > FEW && areAllThatTerminates(graph, refs, kinds, isSpread ? undefined : namespace)) {
    const types = kinds.map((ref) => kindArg(graph, ref)).join();
    return [types, ...(isSpread ? ['-A'] : ['--all', ...namespaceArgs(namespace)])];
  }
  const pathOf = (ref: Ref): string[] => [
    kindArg(graph, ref),
    ...(isSpread && ref.namespace ? [ref.namespace] : []),
    ref.name,
  ];
  return [...refs.map((ref) => pathOf(ref).join('/')), ...(isSpread ? [] : namespaceArgs(namespace))];
}

function areAllThatTerminates(graph: Graph, refs: readonly Ref[], kinds: readonly Ref[], namespace?: string): boolean {
  const listings = kinds.map((kind) => {
    const resource = graph.resourceOf(kind);
    return resource && graph.list(resource, { namespace: resource.namespaced ? namespace : undefined });
  });
  const terminating = listings.flatMap((listing) => listing?.objects.filter(isTerminating) ?? []);
  const names = new Set(refs.map(nameKey));
  return (
    listings.every((listing) => listing?.trust === 'certain') &&
    terminating.length === names.size &&
    terminating.every((object) => names.has(nameKeyOf(object)))
  );
}
