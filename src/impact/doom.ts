// An object can be doomed long before it gets a deletionTimestamp, by a slow deletion that has yet to reach it.

import { terminatingContainerOf } from '../graph/contents.ts';
import { isGarbage } from '../graph/garbage.ts';
import type { Graph } from '../graph/graph.ts';
import { liveOwnersOf } from '../graph/owners.ts';
import { builtin } from '../model/builtins.ts';
import { reachableFrom } from '../model/collections.ts';
import { isTerminating, type KubeObject, uidOf } from '../model/object.ts';
import { refTo } from '../model/ref.ts';
import { lineOf } from './cascade.ts';
import { followDeletes } from './follow.ts';

/** The object whose deletion will take this one. */
export function doomOf(graph: Graph, object: KubeObject): KubeObject | undefined {
  const roots = deletionsAbove(graph, [object]);
  const removal = roots.length > 0 && followDeletes(graph, roots).removals.get(uidOf(object));
  return removal ? lineOf(removal).slice(1).at(-1)?.object : undefined;
}

/** What is going among the owners and containers of these objects, and of any GitOps object. It reads little. */
export function deletionsAbove(graph: Graph, objects: readonly KubeObject[]): KubeObject[] {
  const above = (member: KubeObject): KubeObject[] => {
    const { namespace } = member.metadata;
    const home = namespace ? graph.get(refTo(builtin.namespace, namespace)) : undefined;
    return [...liveOwnersOf(graph, member), home ?? [], terminatingContainerOf(graph, member) ?? []].flat();
  };
  const producers = graph.catalogue.producers.flatMap(({ kind }) => (kind && graph.kinds.get(kind)) || []);
  const line = reachableFrom([...objects, ...graph.listAll(producers).objects], above);
  return [...line].filter((it) => isTerminating(it) || isGarbage(graph, it));
}
