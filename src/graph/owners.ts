import { indexBy } from '../model/collections.ts';
import {
  isTerminating,
  type KubeObject,
  type Manifest,
  type ObjectMeta,
  type OwnerReference,
  ownersOf,
  ownerUidsOf,
} from '../model/object.ts';
import { describeObject, groupKindOf, groupOf, isImpossibleName, type Ref } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { everything } from './contents.ts';
import type { Graph, Listing } from './graph.ts';
import { NO_SUCH_NAME, whyUnresolvable } from './owner-lookup.ts';

export type OwnerState =
  | { state: 'alive'; owner: KubeObject }
  | { state: 'gone'; trust: Confidence }
  /** The name now belongs to `successor`, which has another UID. */
  | { state: 'replaced'; successor: KubeObject }
  /** The reference leads astray, so the collector counts the owner as gone. `actual` has the UID. */
  | { state: 'invalid'; problem: string; actual?: KubeObject }
  /** The collector cannot look the owner up, and so leaves the dependent alone. */
  | { state: 'unresolvable'; problem: string }
  | { state: 'unknown' };

/** Judges an owner reference as the garbage collector does, by a read made after the dependent was seen. */
export function ownerState(graph: Graph, dependent: Manifest, written: OwnerReference): OwnerState {
  const reference = graph.kinds.respelled(written);
  const problem = whyUnresolvable(graph, dependent, reference);
  if (problem) return { state: 'unresolvable', problem };
  if (!graph.kinds.at(reference) && graph.kinds.asList(reference))
    return { state: 'invalid', problem: `a ${reference.kind} is a list, and no object` };
  if (isImpossibleName(reference.name)) return { state: 'invalid', problem: NO_SUCH_NAME };
  const { namespace } = dependent.metadata;
  const known = graph.snapshot.entryWithUid(reference.uid)?.object;
  const isReachable =
    known?.metadata.name === reference.name &&
    known.kind === reference.kind &&
    (known.metadata.namespace ?? namespace) === namespace;
  if (isReachable) return { state: 'alive', owner: known };
  if (known && !mayMirror(known, reference)) return unreachable(known);

  const found = graph.findAsServed(ownerRef(graph, dependent, reference), { after: dependent });
  if (found.state === 'unknown') return found;
  if (found.state === 'present') {
    // A pasted object may have lost its UID.
    const { uid } = found.object.metadata;
    if (!uid || !reference.uid || uid === reference.uid) return { state: 'alive', owner: known ?? found.object };
  }
  // A part may go before the whole whose UID it had.
  if (known && !graph.kinds.mirrors.get(groupKindOf(reference))?.isPart) return unreachable(known);
  return found.state === 'absent'
    ? { state: 'gone', trust: found.trust }
    : { state: 'replaced', successor: found.object };
}

/** Whether one of the two kinds could be serving the other's UIDs. Kubernetes' own kinds never do. */
function mayMirror(a: KubeObject, b: OwnerReference): boolean {
  return groupKindOf(a) !== groupKindOf(b) && ![a, b].every(({ apiVersion }) => isBuiltInGroup(groupOf(apiVersion)));
}

function unreachable(actual: KubeObject): OwnerState {
  const problem = `that UID belongs to ${describeObject(actual)}, which this reference cannot reach`;
  return { state: 'invalid', problem, actual };
}

/** The object to which a reference has to point now, if it is to keep its dependent: the owner or its successor. */
export function currentOwnerOf(graph: Graph, dependent: Manifest, reference: OwnerReference): KubeObject | undefined {
  const found = ownerState(graph, dependent, reference);
  if (found.state === 'unresolvable') return undefined;
  const bearer = graph.findAsServed(ownerRef(graph, dependent, reference));
  return bearer.state === 'present' && !isTerminating(bearer.object) ? bearer.object : undefined;
}

export function ownerRef(graph: Graph, dependent: Manifest, reference: OwnerReference): Ref {
  const { apiVersion, kind, name, uid } = graph.kinds.respelled(reference);
  const namespace =
    graph.resourceOf({ apiVersion, kind })?.namespaced === false ? undefined : dependent.metadata.namespace;
  return namespace ? { apiVersion, kind, namespace, name, uid } : { apiVersion, kind, name, uid };
}

/** The owners that exist, the controlling one first. */
export function liveOwnersOf(graph: Graph, object: KubeObject): KubeObject[] {
  return ownersOf(object)
    .toSorted((a, b) => Number(b.controller === true) - Number(a.controller === true))
    .map((reference) => ownerState(graph, object, reference))
    .filter((found) => found.state === 'alive')
    .map(({ owner }) => owner);
}

/** The owners whose foreground deletion would wait for the object. For that, the UID is all that the collector goes by. */
export function ownersBlockedBy(graph: Graph, object: KubeObject): KubeObject[] {
  return ownersOf(object)
    .filter(({ blockOwnerDeletion }) => blockOwnerDeletion)
    .flatMap(({ uid }) => graph.snapshot.entryWithUid(uid)?.object ?? []);
}

/** The objects that name this one as an owner. For a cluster-scoped owner this reads the whole cluster. */
export function dependentsOf(graph: Graph, owner: { metadata: Pick<ObjectMeta, 'namespace' | 'uid'> }): Listing {
  const { namespace, uid } = owner.metadata;
  const { objects, trust } = everything(graph, namespace);
  const index = graph.memo(dependentsOf, namespace ?? '', () => indexBy(objects, ownerUidsOf));
  return { objects: index.get(uid) ?? [], trust };
}
