import type { Graph } from '../graph/graph.ts';
import { groupKindOf, type Ref } from '../model/ref.ts';
import { isBuiltInGroup, qualifiedName } from '../snapshot/kinds.ts';

/** The name of a kind on a command line: short where that is safe, with its group where it may not be. */
export function kindArg(graph: Graph, ref: Ref): string {
  const resource = graph.resourceOf(ref);
  if (!resource?.plural) return groupKindOf(ref).toLowerCase();
  const isUnique = graph.kinds.storedNamed(ref.kind).length <= 1;
  return isUnique && isBuiltInGroup(resource.group) ? ref.kind.toLowerCase() : qualifiedName(resource);
}

export function targetArgs(graph: Graph, ref: Ref): string[] {
  return [`${kindArg(graph, ref)}/${ref.name}`, ...namespaceArgs(ref.namespace)];
}

export function keepCommand(graph: Graph, ref: Ref): string[] {
  return ['unmoor', 'fix', ...targetArgs(graph, ref), '--keep'];
}

export function namespaceArgs(namespace: string | undefined): string[] {
  return namespace ? ['-n', namespace] : [];
}

export function kubectl(graph: Graph, verb: string, ref: Ref, ...flags: string[]): string[] {
  return ['kubectl', ...verb.split(' '), ...targetArgs(graph, ref), ...flags];
}

export function kubectlPatch(graph: Graph, ref: Ref, patch: object): string[] {
  return kubectl(graph, 'patch', ref, '--type=merge', '-p', JSON.stringify(patch));
}

export function impersonating({ namespace, name }: Ref): string {
  return `--as=system:serviceaccount:${namespace}:${name}`;
}

const LONGEST_QUOTE = 400;

/** Another program's words, on one line and of bounded length. A chain of errors ends in its cause, so the middle goes. */
export function quote(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE / 2)}…${line.slice(-LONGEST_QUOTE / 2)}` : line;
}
