// The owner references that the garbage collector cannot look up. It leaves their dependents alone.

import { builtin } from '../model/builtins.ts';
import { MINUTE } from '../model/duration.ts';
import { type KubeObject, type Manifest, type OwnerReference, ownersOf } from '../model/object.ts';
import { typeOf } from '../model/owner-types.ts';
import { groupKindOf, refTo, versionOf } from '../model/ref.ts';
import { apiVersionOf, resourceName } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';

export const NO_SUCH_NAME = 'no object can have that name';
/** The controller manager reads discovery every 30 seconds. The rest allows for clocks that differ. */
const DISCOVERY_LAG = 2 * MINUTE;

export function whyUnresolvable({ kinds }: Graph, dependent: Manifest, written: OwnerReference): string | undefined {
  const reference = kinds.respelled(written);
  const served = kinds.at(reference) ?? kinds.asList(reference);
  if (!served && kinds.isUnserved(groupKindOf(reference), versionOf(reference.apiVersion)))
    return `${reference.kind} is not served at ${reference.apiVersion}`;
  // The server refuses the one lookup, and answers the other with a list. Any other odd name is not found.
  if (reference.name.includes('%') || reference.name === '.') return NO_SUCH_NAME;
  return !dependent.metadata.namespace && (served ?? kinds.get(groupKindOf(reference)))?.namespaced
    ? `a cluster-scoped object cannot be owned by a namespaced ${reference.kind}`
    : undefined;
}

/** The reference at the version that the server prefers. Undefined if its kind is not served at all. */
export function atServedVersion(graph: Graph, reference: OwnerReference): OwnerReference | undefined {
  const served = graph.resourceOf(graph.kinds.respelled(reference));
  return served && { ...reference, apiVersion: apiVersionOf(served) };
}

/** Whether the garbage collector cannot follow a reference that has this owner's UID, which is then no part of its cascade. */
export function isVoid(graph: Graph, dependent: Manifest, reference: OwnerReference, owner: Manifest): boolean {
  // It remembers an owner that it saw go, and so needs no lookup, which would fail once the kind is uninstalled.
  if (typeOf(reference) === typeOf(owner) && reference.name === owner.metadata.name)
    return !dependent.metadata.namespace && Boolean(owner.metadata.namespace);
  return whyUnresolvable(graph, dependent, reference) !== undefined;
}

/** Whether the garbage collector may follow one of the dependent's references to this owner. */
export function mayGoWith(graph: Graph, dependent: KubeObject, owner: KubeObject): boolean {
  return ownersOf(dependent).some(
    (it) => it.uid === owner.metadata.uid && (!isVoid(graph, dependent, it, owner) || mayBeJustRetired(graph, it)),
  );
}

/** Whether its version may have been retired so lately that the collector would still ask for it, and find nothing. */
export function mayBeJustRetired(graph: Graph, written: OwnerReference): boolean {
  const reference = graph.kinds.respelled(written);
  const resource = graph.resourceOf(reference);
  if (!resource || graph.kinds.at(reference) || isBuiltInGroup(resource.group)) return false;
  const found = graph.find(refTo(builtin.crd, resourceName(resource)));
  if (found.state !== 'present') return found.state === 'unknown';
  const { generation = 1, managedFields = [] } = found.object.metadata;
  return generation > 1 && managedFields.some(({ time = '' }) => graph.now - Date.parse(time) < DISCOVERY_LAG);
}
