// An object goes and is made anew, with its dependents out of harm's way: in a rescue, and in a replacement.

import { labelledChildrenOf } from '../graph/children.ts';
import type { Graph } from '../graph/graph.ts';
import { type Located, located, lookUp } from '../graph/locate.ts';
import { mayGoWith } from '../graph/owner-lookup.ts';
import { dependentsOf } from '../graph/owners.ts';
import { uniqueBy } from '../model/collections.ts';
import { PARENT_ANNOTATION, PARENT_LABEL } from '../model/conventions.ts';
import { isTerminating, type KubeObject, type OwnerReference, ownersOf } from '../model/object.ts';
import { namesKind } from '../model/owner-types.ts';
import { groupOf, refOf } from '../model/ref.ts';
import type { Step } from '../model/step.ts';

/** All that is needed to finish, from any point. */
export interface Recreation extends Located {
  /** Each with the links that it had to `object`. */
  dependents: Located[];
  binding?: Binding;
}

/** What the rescue of a claim or a volume has to remember of the pair. */
export interface Binding {
  /** The claim's volume, or the volume's claim. */
  partner?: Recreation;
  /** The reclaim policy before the first write. */
  policy: string;
  /** What had become of the volume before it was seen to be retained. */
  doubt?: 'released' | 'gone';
}

export interface RecreationPlan {
  recreation: Recreation;
  /** Until this is empty on a fresh look, the object may not be let go. */
  detach: Step[];
  /** Sees the object out, and creates the next. */
  renew: Step[][];
  /** Why nothing may be done. */
  obstacle?: string;
}

export interface Dependents extends Pick<RecreationPlan, 'recreation' | 'detach'> {
  /** Those that are being deleted themselves. */
  leaving: KubeObject[];
  /** Otherwise the garbage collector may know of one that we missed. */
  isComplete: boolean;
}

export function halvesOf(recreation: Recreation): Recreation[] {
  const partner = recreation.binding?.partner;
  return partner ? [recreation, partner] : [recreation];
}

/** Adds the dependents that there are now. The collector cannot be left to detach them: it may not know their kind yet. */
export function gatherDependents(graph: Graph, { resource, object, dependents: known }: Recreation): Dependents {
  const ownerUid = object.metadata.uid;
  const owned = dependentsOf(graph, object);
  const attached = new Set(owned.objects.filter((dependent) => mayGoWith(graph, dependent, object)));
  const found = [...new Set([...attached, ...labelledChildrenOf(graph, object).objects])].filter(
    ({ metadata }) => metadata.uid !== ownerUid,
  );
  const living = found.filter((dependent) => !isTerminating(dependent)).flatMap((it) => located(graph, it));
  const dependents = uniqueBy([...known, ...living.map(linksOnly)], (it) => it.object.metadata.uid);
  return {
    recreation: { resource, object, dependents },
    detach: living
      .filter((dependent) => attached.has(dependent.object))
      .map((dependent) => ({ action: 'detach', ...dependent, ownerUid, reason: 'keeps the garbage collector away' })),
    leaving: found.filter(isTerminating),
    isComplete: owned.trust !== undefined,
  };
}

/** Whether a dependent has been deleted since it was gathered. */
export function isLost(graph: Graph, { object }: Located): boolean {
  const ref = refOf(object);
  return graph.find(ref).state !== 'unknown' && lookUp(graph, ref).every((now) => isTerminating(now.object));
}

/** Gives the dependents to whatever now bears the name. Those that name their parent without a UID need nothing. */
export function reattach(parent: KubeObject, dependents: readonly Located[], successorUid: string): Step[] {
  const isToParent = (owner: OwnerReference): boolean =>
    namesKind(owner, groupOf(parent.apiVersion), parent.kind) && owner.name === parent.metadata.name;
  return dependents.flatMap((dependent): Step[] => {
    const { labels, annotations } = dependent.object.metadata;
    const owners = ownersOf(dependent.object).filter(isToParent);
    const steps: Step[] = owners.length > 0 ? [{ action: 'adopt', ...dependent, owners }] : [];
    const marked = labels?.[PARENT_LABEL];
    if (!marked || !(marked === parent.metadata.uid || owners.some(({ uid }) => uid === marked))) return steps;
    const mark = annotations?.[PARENT_ANNOTATION]?.replaceAll(marked, successorUid);
    const metadata = {
      labels: { [PARENT_LABEL]: successorUid },
      ...(mark && { annotations: { [PARENT_ANNOTATION]: mark } }),
    };
    return [...steps, { action: 'patch', ...dependent, patch: { metadata }, purpose: 'name the new parent' }];
  });
}

/** A snapshot's objects are redacted, so only what ties a dependent to its parent is kept. */
function linksOnly({ resource, object: { apiVersion, kind, metadata } }: Located): Located {
  const { namespace, name, uid, ownerReferences, labels } = metadata;
  const mark = metadata.annotations?.[PARENT_ANNOTATION];
  const annotations = mark ? { [PARENT_ANNOTATION]: mark } : undefined;
  return {
    resource,
    object: { apiVersion, kind, metadata: { namespace, name, uid, ownerReferences, labels, annotations } },
  };
}
