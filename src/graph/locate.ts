import type { KubeObject } from '../model/object.ts';
import { type Ref, versionOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { Graph } from './graph.ts';

/** An object with its address: the part that every step has. */
export interface Located {
  resource: Resource;
  object: KubeObject;
}

/** A list of none or one, so that what is not there simply gives no step. */
export function located(graph: Graph, object: KubeObject): Located[] {
  const resource = graph.resourceOf(object);
  // While conversion is down, only the version at which it was read can reach it.
  return resource ? [{ resource: { ...resource, version: versionOf(object.apiVersion) }, object }] : [];
}

/** Like `located`, for the very object that a reference means. */
export function lookUp(graph: Graph, ref: Ref): Located[] {
  const found = graph.get(ref);
  return found && (ref.uid ?? found.metadata.uid) === found.metadata.uid ? located(graph, found) : [];
}
