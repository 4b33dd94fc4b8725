// The garbage collector, and the controllers that delete what they made without its help.

import { contentsOf } from '../../graph/contents.ts';
import { podsOn } from '../../graph/drain.ts';
import { isDeletingDependents } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { isVoid, mayBeJustRetired } from '../../graph/owner-lookup.ts';
import { ownerState } from '../../graph/owners.ts';
import { hasEnded } from '../../graph/runnable.ts';
import { isContainer } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected } from '../../model/conventions.ts';
import { numberAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, type OwnerReference, ownersOf } from '../../model/object.ts';
import type { ConfigureStep, Propagation } from '../../model/step.ts';
import type { Cascade, Consequence, Removal } from '../cascade.ts';
import type { Trigger } from '../triggers.ts';

export function children(cascade: Cascade, from: Removal): Consequence[] {
  return cascade.relatives.childrenOf(from.object).flatMap(({ object, tie }): Consequence[] => {
    if (isTerminating(object)) return [];
    if (tie === 'owner') return collected(cascade, object, from);
    const isTaken = tie === 'implied' || (tie === 'label' && from.cleanups.length > 0 && from.propagation !== 'Orphan');
    return isTaken ? [{ object, via: 'parent', from, propagation: 'Background' }] : [];
  });
}

/** A dependent goes when none of its owners is left. An owner that cannot be read may be gone. */
function collected({ graph, edits, removals }: Cascade, object: KubeObject, from: Removal): Consequence[] {
  const references = edits.ownersOf(object);
  const policies = references.map((reference): Propagation | 'absent' | 'stays' => {
    const removal = removals.get(reference.uid);
    if (removal && !isVoid(graph, object, reference, removal.object)) return removal.propagation;
    const found = ownerState(graph, object, reference);
    if (found.state === 'alive') return isDeletingDependents(found.owner) ? 'Foreground' : 'stays';
    if (found.state !== 'unresolvable') return 'absent';
    return mayBeJustRetired(graph, reference) ? (removal?.propagation ?? 'absent') : 'stays';
  });
  const isAttached = references.some(({ uid }) => uid === from.object.metadata.uid);
  if (!isAttached || policies.includes('stays')) return [];
  // Under a waiting owner the garbage collector deletes in the foreground, which overrides a dependent's own `orphan`.
  if (policies.includes('Foreground')) return [{ object, via: 'owner', from, propagation: 'Foreground' }];
  return policies.includes('Background') ? [{ object, via: 'owner', from }] : [];
}

/** An apply that leaves an object with none but owners that are gone or going. */
export function collectedByEdit({ graph }: Cascade, trigger: Trigger): Consequence[] {
  if (trigger.action !== 'configure' || fateOfReowned(graph, trigger) !== 'collected') return [];
  return [{ object: trigger.object, via: 'owner' }];
}

/** An apply that gives a Job a time to live, or a shorter one. */
export function expiredByEdit({ graph, relatives }: Cascade, trigger: Trigger): Consequence[] {
  if (!('result' in trigger) || !isKind(trigger.object, builtin.job)) return [];
  const { action, object: job, result } = trigger;
  const lifeOf = (it: Manifest): number => numberAt(it, 'spec.ttlSecondsAfterFinished') ?? Number.POSITIVE_INFINITY;
  if (lifeOf(result) >= lifeOf(job)) return [];
  const expiring = (object: KubeObject): Consequence => ({ object, via: 'expiry', propagation: 'Foreground' });
  if (action === 'configure' && (hasEnded(job) || isProtected(job))) return [expiring(job)];
  // That a Job and its Pods go once it has run is what was asked for. Whatever else it owns is easily forgotten.
  return relatives
    .childrenOf(job)
    .flatMap(({ object, tie }) => (tie === 'owner' && !isTerminating(object) ? object : []))
    .filter((object) => !isKind(object, builtin.pod) || isProtected(object))
    .filter((object) => !ownersOf(object).some((it) => it.uid !== job.metadata.uid && keeps(graph, object, it)))
    .map(expiring);
}

export function fateOfReowned(graph: Graph, { object, result }: ConfigureStep): 'kept' | 'collected' | 'unknown' {
  const [before, after] = [ownersOf(object), ownersOf(result)];
  const added = after.filter(({ uid }) => !before.some((owner) => owner.uid === uid));
  if (after.length === 0 || (added.length === 0 && after.length === before.length)) return 'kept';
  const keeping = (owners: readonly OwnerReference[]): (boolean | undefined)[] =>
    owners.map((owner) => keeps(graph, object, owner));
  // To take a dead owner away makes nothing worse.
  if (keeping(after).includes(true) || (added.length === 0 && !keeping(before).includes(true))) return 'kept';
  return keeping(after).includes(undefined) ? 'unknown' : 'collected';
}

/** Undefined when the owner cannot be read. */
export function keeps(graph: Graph, dependent: KubeObject, reference: OwnerReference): boolean | undefined {
  const found = ownerState(graph, dependent, reference);
  if (found.state === 'unknown') return undefined;
  return found.state === 'alive' ? !isTerminating(found.owner) : found.state === 'unresolvable';
}

export function content({ graph }: Cascade, from: Removal): Consequence[] {
  const { object: container } = from;
  if (!isContainer(container)) return [];
  const { objects } = contentsOf(graph, container);
  // The namespace controller names a policy. The API server, emptying a CRD, names none.
  const propagation = isKind(container, builtin.namespace) ? 'Background' : undefined;
  return objects.flatMap((object) => (isTerminating(object) ? [] : { object, via: 'container', from, propagation }));
}

/** Kubernetes deletes the Pods of a Node that has been gone for about a minute. */
export function podsOfNode({ graph, edits }: Cascade, from: Removal): Consequence[] {
  if (!isKind(from.object, builtin.node) || edits.isRecreated(from.object)) return [];
  return podsOn(graph, from.object.metadata.name).objects.map((object) => ({ object, via: 'node', from }));
}
