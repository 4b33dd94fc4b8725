// The objects that a message says are missing.
import type { Graph } from '../graph/graph.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup, splitKind } from '../snapshot/kinds.ts';

export interface NotFound {
  resource: Resource;
  name: string;
  /** Most messages do not tell it. */
  namespace?: string;
  /** It may as well be a database's role or a registry's service, or be in another cluster. */
  mayBeForeign: boolean;
}

/** `Kind.group "name" not found`, as the API machinery words it, or `kind namespace/name not found`. */
const NOT_FOUND =
  /(?<![\w.-])([A-Za-z][\w.-]*) (?:\\*["']([\w.:/-]+)\\*["']|([\w.-]+\/[\w.-]+)) (?:was |is )?(?:not found|does not exist)/g;
const END = /^($|[^\w ]| in (the )?namespace)/;
const ELSEWHERE = /\b(remote|workload|downstream|target|managed|guest) cluster\b/i;
const IN_NAMESPACE = /(?<![\w.-])([\w.-]+)\W{1,3}in (?:the )?namespace \W{0,2}([a-z\d-]+)/g;

export function notFoundIn(graph: Graph, message: string): NotFound[] {
  return [...message.matchAll(NOT_FOUND)].flatMap(({ 0: said, 1: kind = '', 2: quoted, 3: path, index }) => {
    const resource = resourceCalled(graph, kind);
    const [name = '', inPath] = (quoted ?? path ?? '').split('/').reverse();
    const namespace = inPath ?? [...message.matchAll(IN_NAMESPACE)].find(([, named]) => named === name)?.[2];
    if (!resource) return [];
    // Listers write a kind in lower case, as other systems write their nouns. Only Secrets and ConfigMaps are often meant.
    const isNoun = kind === resource.kind.toLowerCase() && !/^(secret|configmap)$/.test(kind);
    const isOfApi =
      (said.endsWith('not found') || inPath !== undefined) && END.test(message.slice(index + said.length));
    return [{ resource, name, namespace, mayBeForeign: isNoun || !isOfApi || ELSEWHERE.test(message) }];
  });
}

/** A cloud's `ResourceGroup "x" not found` reads the same, so the kind must be a cluster's. */
function resourceCalled(graph: Graph, name: string): Resource | undefined {
  const { kind, group } = splitKind(name);
  const served = graph.kinds.named(kind).filter((resource) => !group || resource.group === group);
  if (served.length > 0) return served.find((resource) => isBuiltInGroup(resource.group)) ?? served[0];
  return group.includes('.') ? { group, version: '', kind, plural: '', namespaced: true } : undefined;
}
