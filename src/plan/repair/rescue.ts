// A deletion cannot be called off, so a rescue lets the object go and makes it anew, with its dependents out of harm's way.
import { describeObjects } from '../../diagnose/findings.ts';
import { labelledChildrenOf } from '../../graph/children.ts';
import { definitionOf, namespaceState, whyOnlyAView } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { type Located, located, lookUp } from '../../graph/locate.ts';
import { dependentsOf, liveOwnersOf } from '../../graph/owners.ts';
import { builtin } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { CLEANUP_ANNOTATION, PARENT_ANNOTATION, PARENT_LABEL } from '../../model/conventions.ts';
import { finalizersOf, isTerminating, type KubeObject, type OwnerReference, ownersOf } from '../../model/object.ts';
import { describeObject, groupKindOf, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { Step } from '../../model/step.ts';

/** All that is needed to finish a rescue, from any point in it. */
export interface Rescue extends Located {
  /** Each with the links that it had to `object`. */
  dependents: Located[];
}

export interface RescuePlan {
  rescue: Rescue;
  /** Until this is empty on a fresh look, nothing may be released. */
  detach: Step[];
  replace: Step[][];
  /** The dependents that are still alive. */
  survivors: Located[];
  /** Those that were there when the rescue began, and have been deleted since. */
  lost: KubeObject[];
  refusal?: string;
  warnings: string[];
}

const BINDING =
  'a new one would lose the binding, and the data could be deleted. Set the reclaim policy to Retain first';
const BEYOND_RESCUE: [Resource, string][] = [
  [builtin.claim, `${BINDING}, and bind a new claim to the volume`],
  [builtin.volume, `${BINDING}; a bound volume keeps working while it is terminating`],
  [builtin.namespace, 'it has to be empty before it can go, so its content would be lost'],
  [builtin.crd, 'it has to have no instances before it can go, so they would be lost'],
];

export function whyBeyondRescue(resource: Resource): string | undefined {
  return BEYOND_RESCUE.find(([{ kind, group }]) => kind === resource.kind && group === resource.group)?.[1];
}

/** `rescue.object` is whole. `live` is that object as it is now, unless it has gone. */
export function planRescue(graph: Graph, begun: Rescue, live: KubeObject | undefined): RescuePlan {
  const { resource, object } = begun;
  const ownerUid = object.metadata.uid;
  const owned = dependentsOf(graph, object);
  const found = [...owned.objects, ...labelledChildrenOf(graph, object).objects].filter(
    ({ metadata }) => metadata.uid !== ownerUid,
  );
  const living = found.filter((dependent) => !isTerminating(dependent)).flatMap((it) => located(graph, it));
  const dependents = uniqueBy([...begun.dependents, ...living.map(linksOnly)], (it) => it.object.metadata.uid);
  const isLost = ({ object: dependent }: Located): boolean =>
    graph.find(refOf(dependent)).state !== 'unknown' &&
    lookUp(graph, refOf(dependent)).every((now) => isTerminating(now.object));
  const survivors = dependents.filter((dependent) => !isLost(dependent));
  const leaving = [...new Set(found.filter(isTerminating))];

  const attached = new Set(owned.objects);
  const detach = uniqueBy(living, (it) => it.object.metadata.uid)
    .filter((dependent) => attached.has(dependent.object))
    .map((dependent): Step => ({ action: 'detach', ...dependent, ownerUid, reason: 'keeps the collector away' }));
  const owners = departingOwnersOf(graph, object);
  const save = [...survivors, ...owners.flatMap((owner) => located(graph, owner))].map(
    (subject): Step => ({ action: 'save', ...subject }),
  );
  const releases = [...new Set(live ? finalizersOf(live) : [])].map(
    (finalizer): Step => ({ action: 'release', resource, object, finalizer, reason: 'lets it go without its cleanup' }),
  );
  const gone: Step = { action: 'wait', resource, object, until: { type: 'gone' } };
  const recreate: Step = { action: 'recreate', resource, object, reason: 'with its status and finalizers' };

  return {
    rescue: { resource, object, dependents },
    detach,
    replace: live ? [save, releases, [gone], [recreate]] : [[recreate]],
    survivors,
    lost: dependents.filter(isLost).map((dependent) => dependent.object),
    refusal:
      whyOnlyAView(graph, object) ??
      whyNoRoom(graph, begun) ??
      (live && !owned.trust
        ? 'not every kind could be read, and the collector would take a dependent that was missed'
        : undefined),
    warnings: [
      `A live controller may have begun to clean up after ${describeObject(object)}. What it has removed does not come back.`,
      'The object gets a new UID, and its controllers may take it for a new one.',
      ...(leaving.length > 0
        ? [`Already being deleted, so in need of a --keep of their own: ${describeObjects(leaving)}.`]
        : []),
      ...(owners.length > 0
        ? [
            `Being deleted too: its owner ${describeObjects(owners)}, which may go as soon as this object does, and will no longer own it. To rescue both, --keep the owner first.`,
          ]
        : []),
    ],
  };
}

/** Gives the dependents to whatever now bears the name. Those that name their parent without a UID need nothing. */
export function reattach(parent: KubeObject, dependents: readonly Located[], successorUid: string): Step[] {
  const isToParent = (owner: OwnerReference): boolean =>
    groupKindOf(owner) === groupKindOf(parent) && owner.name === parent.metadata.name;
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

/** The object as it should come back: with the finalizers that an earlier try released, and no word of a cleanup. */
export function toRevive(live: KubeObject, earlier?: KubeObject): KubeObject {
  const finalizers = [...new Set([...(earlier ? finalizersOf(earlier) : []), ...finalizersOf(live)])];
  const { [CLEANUP_ANNOTATION]: _, ...annotations } = live.metadata.annotations ?? {};
  return { ...live, metadata: { ...live.metadata, finalizers, annotations } };
}

/** In a foreground deletion, the object may be all that still holds its owner, and that one's owner in turn. */
function departingOwnersOf(graph: Graph, object: KubeObject): KubeObject[] {
  const line = new Map([[object.metadata.uid, object]]);
  for (const member of line.values())
    for (const owner of liveOwnersOf(graph, member).filter(isTerminating)) line.set(owner.metadata.uid, owner);
  return [...line.values()].slice(1);
}

function whyNoRoom(graph: Graph, { resource, object }: Located): string | undefined {
  const { namespace } = object.metadata;
  const home = namespace && namespaceState(graph, namespace);
  if (home === 'terminating' || home === 'absent')
    return `its namespace ${home === 'absent' ? 'is gone' : 'is being deleted'}, so it could not be created again`;
  const definition = definitionOf(graph, resource);
  return definition && isTerminating(definition)
    ? 'its CRD is being deleted, so it could not be created again'
    : undefined;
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
