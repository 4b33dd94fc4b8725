import type { ChildEntry } from '../catalogue/catalogue.ts';
import { PARENT_ANNOTATION, PARENT_LABEL, parentMarkOf } from '../model/conventions.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf, groupOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { jointTrust } from './confidence.ts';
import type { Graph, Listing } from './graph.ts';
import { projectOf } from './projects.ts';
import { hasLabels, selectorFor } from './selectors.ts';

export interface MarkedParent {
  uid: string;
  /** Where an owner reference is possible it decides, because taking that off is how a child is set free. */
  isOwnable: boolean;
}

/** The objects that name this parent in labels, which the collector knows nothing of: the catalogue's, and the runtime's. */
export function labelledChildrenOf(graph: Graph, parent: KubeObject): Listing {
  const marked = labelled(graph, graph.kinds.stored, { [PARENT_LABEL]: parent.metadata.uid });
  const declared = childEntriesOf(graph, parent).flatMap((entry) => declaredChildren(graph, entry, parent) ?? []);
  const listings = [{ ...marked, objects: marked.objects.filter(markedParentOf) }, ...declared];
  return { objects: [...new Set(listings.flatMap(({ objects }) => objects))], trust: jointTrust(listings) };
}

/** The catalogue's entries for the children of this object. */
export function childEntriesOf(graph: Graph, parent: KubeObject): ChildEntry[] {
  return graph.catalogue.children.filter((entry) => [groupKindOf(parent), parent.kind].includes(entry.parent));
}

/** The key of the label in which, by convention, `child` gives this parent's UID, or its name and kind. */
export function parentLabelOn(graph: Graph, child: KubeObject, parent: KubeObject): string | undefined {
  const { namespace, name, uid } = parent.metadata;
  const labels = Object.entries(child.metadata.labels ?? {});
  const isAtHome = (key: string): boolean => {
    const stated = labels.filter(
      ([other]) => /namespace$|[-_./]ns$/i.test(other) && projectOf(other) === projectOf(key),
    );
    return stated.some(([, value]) => value === namespace) || child.metadata.namespace === namespace;
  };
  return labels.find(([key, value]) => {
    if (key === PARENT_LABEL) return false;
    return value === uid || (value === name && namesKindOf(graph, key, parent) && (!namespace || isAtHome(key)));
  })?.[0];
}

/** `example.com/tree-name`, `example.com/owner`, `orchardtree`; or `example.com/repo` for a GitRepo, if no kind is Repo. */
function namesKindOf(graph: Graph, key: string, { apiVersion, kind }: KubeObject): boolean {
  const project = projectOf(groupOf(apiVersion));
  const stem = key.toLowerCase().replace(/^.*\/|[-_.]?name$|[-_.]/g, '');
  if (!key.includes('/')) return stem.endsWith(kind.toLowerCase());
  if (projectOf(key) !== project || stem === '') return false;
  if (stem.endsWith(kind.toLowerCase()) || /^(owner|parent)$/.test(stem)) return true;
  return (
    kind.toLowerCase().endsWith(stem) && !graph.kinds.named(stem).some(({ group }) => projectOf(group) === project)
  );
}

/** The parent that the label names, unless the annotation beside it shows that both were copied from another object. */
export function markedParentOf(child: KubeObject): MarkedParent | undefined {
  const { namespace, labels, annotations } = child.metadata;
  const uid = labels?.[PARENT_LABEL];
  if (!uid) return undefined;
  if (annotations?.[PARENT_ANNOTATION] === undefined) return { uid, isOwnable: false };
  const parent = parentMarkOf(child)?.parent;
  return parent && { uid, isOwnable: (parent.namespace ?? namespace) === namespace };
}

function declaredChildren(graph: Graph, entry: ChildEntry, { metadata }: KubeObject): Listing | undefined {
  const resource = graph.kinds.get(entry.child);
  if (!resource) return undefined;
  const { nameLabel, namespaceLabel } = entry;
  const { name, namespace } = metadata;
  if (namespaceLabel && namespace)
    return labelled(graph, [resource], { [nameLabel]: name, [namespaceLabel]: namespace });
  return labelled(graph, [resource], { [nameLabel]: name }, resource.namespaced ? namespace : undefined);
}

function labelled(graph: Graph, kinds: Resource[], labels: Record<string, string>, namespace?: string): Listing {
  const { objects, trust } = graph.listAll(kinds, { namespace, hint: { labelSelector: selectorFor(labels) } });
  return { objects: objects.filter(({ metadata }) => hasLabels(metadata.labels ?? {}, labels)), trust };
}
