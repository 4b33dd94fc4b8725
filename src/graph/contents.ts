import { builtin, isKind } from '../model/builtins.ts';
import { stringAt } from '../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest } from '../model/object.ts';
import { groupKindOf, refOf, refTo } from '../model/ref.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph, Listing } from './graph.ts';

const asked = new WeakSet<Graph>();

/** The metadata of every object in a namespace, or in the cluster. Kinds of a dead API are gaps, and are not here. */
export function everything(graph: Graph, namespace?: string): Listing {
  asked.add(graph);
  return graph.memo(everything, namespace ?? '', () => {
    const resources = graph.kinds.stored.filter(({ namespaced }) => namespaced || namespace === undefined);
    const { objects, trust } = graph.listAll(resources, { namespace });
    // A dump may have left out any number of kinds without a trace.
    return { objects, trust: graph.isDump ? undefined : trust };
  });
}

export function askedForEverything(graph: Graph): boolean {
  return asked.has(graph);
}

export function namespaceState(graph: Graph, name: string): 'active' | 'terminating' | 'absent' | 'unknown' {
  const found = graph.find(refTo(builtin.namespace, name));
  if (found.state !== 'present') return found.state;
  return isTerminating(found.object) ? 'terminating' : 'active';
}

/** To re-create a mirror's object would be to re-create another object, or a part of one, past all that guards that. */
export function whyOnlyAView(graph: Graph, object: KubeObject): string | undefined {
  graph.find(refOf(object));
  const mirror = graph.kinds.mirrors.get(groupKindOf(object));
  return mirror && `it is only ${mirror.isPart ? 'a part' : 'another view'} of an object of the kind ${mirror.of}`;
}

/** The CRD of a custom kind. */
export function definitionOf(graph: Graph, resource: Resource, whole = false): KubeObject | undefined {
  return isBuiltInGroup(resource.group) ? undefined : graph.get(refTo(builtin.crd, resourceName(resource)), { whole });
}

/** The kind that a CRD defines, if it is served. */
export function kindDefinedBy(graph: Graph, crd: KubeObject): Resource | undefined {
  const [plural = '', ...group] = crd.metadata.name.split('.');
  const names = [plural, stringAt(crd, 'spec.names.kind') ?? plural];
  return names.flatMap((name) => graph.kinds.named(name)).find((resource) => resource.group === group.join('.'));
}

export function instancesOf(graph: Graph, crd: KubeObject): Listing {
  const resource = kindDefinedBy(graph, crd);
  return resource ? graph.list(resource) : { objects: [] };
}

/** What is in a namespace, or of a CRD's kind. */
export function contentsOf(graph: Graph, container: KubeObject): Listing {
  return isKind(container, builtin.namespace)
    ? everything(graph, container.metadata.name)
    : instancesOf(graph, container);
}

/** Its namespace or its CRD, if that is being deleted and will take it along. */
export function terminatingContainerOf(graph: Graph, object: Manifest): KubeObject | undefined {
  const { namespace } = object.metadata;
  const home = namespace ? graph.get(refTo(builtin.namespace, namespace)) : undefined;
  if (home && isTerminating(home)) return home;
  const resource = graph.resourceOf(object);
  const definition = resource && definitionOf(graph, resource);
  return definition && isTerminating(definition) ? definition : undefined;
}

export function isInCondemnedContainer(graph: Graph, object: KubeObject): boolean {
  return terminatingContainerOf(graph, object) !== undefined;
}

/** Its deletion has been asked for, directly or through a container. */
export function isCondemned(graph: Graph, object: KubeObject): boolean {
  return isTerminating(object) || isInCondemnedContainer(graph, object);
}
