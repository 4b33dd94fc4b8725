import { builtin } from '../model/builtins.ts';
import { indexBy } from '../model/collections.ts';
import { MINUTE } from '../model/duration.ts';
import {
  isTerminating,
  type KubeObject,
  type Manifest,
  type OwnerReference,
  ownersOf,
  ownerUidsOf,
} from '../model/object.ts';
import { typeOf } from '../model/owner-types.ts';
import { describeObject, groupKindOf, groupOf, isImpossibleName, type Ref, refTo, versionOf } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import { resourceName } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { everything } from './contents.ts';
import type { Graph, Listing } from './graph.ts';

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

const NO_SUCH_NAME = 'no object can have that name';
/** The controller manager reads discovery every 30 seconds. The rest allows for clocks that differ. */
const DISCOVERY_LAG = 2 * MINUTE;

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

/** What keeps the garbage collector from looking the owner up at all. */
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
    .flatMap((found) => (found.state === 'alive' ? [found.owner] : []));
}

/** The owners whose foreground deletion would wait for the object. For that, the UID is all that the collector goes by. */
export function ownersBlockedBy(graph: Graph, object: KubeObject): KubeObject[] {
  return ownersOf(object)
    .filter(({ blockOwnerDeletion }) => blockOwnerDeletion)
    .flatMap(({ uid }) => graph.snapshot.entryWithUid(uid)?.object ?? []);
}

/** The objects that name this one as an owner. For a cluster-scoped owner this reads the whole cluster. */
export function dependentsOf(graph: Graph, owner: Pick<KubeObject, 'metadata'>): Listing {
  const { namespace, uid } = owner.metadata;
  const { objects, trust } = everything(graph, namespace);
  const index = graph.memo(dependentsOf, namespace ?? '', () => indexBy(objects, ownerUidsOf));
  return { objects: index.get(uid) ?? [], trust };
}
