// An object can be doomed long before it gets a deletionTimestamp, by a slow deletion that has yet to reach it.

import { definitionOf } from '../graph/contents.ts';
import { isGarbage } from '../graph/garbage.ts';
import type { Graph } from '../graph/graph.ts';
import { liveOwnersOf } from '../graph/owners.ts';
import { impliedParentRefOf } from '../graph/parents.ts';
import { builtin } from '../model/builtins.ts';
import { reachableFrom } from '../model/collections.ts';
import { isTerminating, type KubeObject, uidOf } from '../model/object.ts';
import { refTo } from '../model/ref.ts';
import { lineOf } from './cascade.ts';
import { followDeletes } from './follow.ts';
import { claimOf } from './rules/storage.ts';

/** The object whose deletion will take this one. */
export function doomOf(graph: Graph, object: KubeObject): KubeObject | undefined {
  const roots = deletionsAbove(graph, [object]);
  const removal = roots.length > 0 && followDeletes(graph, roots).removals.get(uidOf(object));
  return removal ? lineOf(removal).slice(1).at(-1)?.object : undefined;
}

function impliedParentOf(graph: Graph, object: KubeObject): KubeObject | undefined {
  const ref = impliedParentRefOf(object);
  return ref && graph.get(ref);
}

/** What is going among the parents and containers of these objects, and of any GitOps object. It reads little. */
export function deletionsAbove(graph: Graph, objects: readonly KubeObject[]): KubeObject[] {
  const above = (member: KubeObject): KubeObject[] => {
    const { namespace } = member.metadata;
    const home = namespace ? graph.get(refTo(builtin.namespace, namespace)) : undefined;
    const resource = graph.resourceOf(member);
    const others = [
      home,
      resource && definitionOf(graph, resource),
      claimOf(graph, member),
      impliedParentOf(graph, member),
    ];
    return [...liveOwnersOf(graph, member), ...others.filter((it) => it !== undefined)];
  };
  const producers = graph.catalogue.producers.flatMap(({ kind }) => (kind && graph.kinds.get(kind)) || []);
  const line = reachableFrom([...objects, ...graph.listAll(producers).objects], above);
  return [...line].filter((it) => isTerminating(it) || isGarbage(graph, it));
}
