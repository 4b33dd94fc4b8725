// Deletions that the teardown's rules would object to, and that are in good order all the same.
import { parentOf } from '../../controller/marks.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { isProtocol } from '../../diagnose/finalizer.ts';
import { attribute } from '../../graph/controllers.ts';
import type { Graph } from '../../graph/graph.ts';
import { needsOf } from '../../graph/needs.ts';
import { whyUnresolvable } from '../../graph/owner-lookup.ts';
import { ownerRef } from '../../graph/owners.ts';
import { writersOf } from '../../graph/rbac.ts';
import { hasCleanup } from '../../graph/traits.ts';
import { builtin } from '../../model/builtins.ts';
import { holdKey } from '../../model/conventions.ts';
import { finalizersOf, type KubeObject, type OwnerReference, ownersOf } from '../../model/object.ts';
import { groupKindOf, nameKey, nameKeyOf, type Ref } from '../../model/ref.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import type { WatchedSnapshot } from '../cache/watched-snapshot.ts';
import { isDeployed } from './reference-index.ts';
import type { DeleteAttempt } from './review.ts';

const ACCOUNT_PREFIX = 'system:serviceaccount:';
const RBAC_KINDS = [builtin.role, builtin.roleBinding, builtin.clusterRole, builtin.clusterRoleBinding].map(kindKey);

/** Whether the user is a controller of one of the object's parents, and so knows best when it should go. */
export function isByParent(graph: Graph, { object, user }: DeleteAttempt): boolean {
  const { namespace, labels = {} } = object.metadata;
  const declared = graph.catalogue.children.filter(
    ({ child, nameLabel }) => child === groupKindOf(object) && labels[nameLabel],
  );
  const parents = [...ownersOf(object), parentOf(object)?.parent ?? []].flat().map(groupKindOf);
  return [...parents, ...declared.map(({ parent }) => parent)].some((kind) => {
    // Kubernetes' own controllers get their rights from bindings that `writersOf` leaves out.
    if (user.startsWith(`${ACCOUNT_PREFIX}kube-system:`)) return true;
    const resource = graph.kinds.get(kind);
    const grants = resource ? writersOf(graph, resource, namespace).grants : [];
    return grants.some(({ account, explicit }) => explicit && userOf(account) === user);
  });
}

/** A ServiceAccount is exempt by its roles. While those cannot be read, any account may be the controller in charge. */
export function mayBeExemptUnseen(snapshot: WatchedSnapshot, { user }: DeleteAttempt): boolean {
  return user.startsWith(ACCOUNT_PREFIX) && RBAC_KINDS.some((kind) => !snapshot.isCurrent(kind));
}

/** The garbage collector would delete it in any case. */
export function isOrphan(graph: Graph, object: KubeObject): boolean {
  // The cache is current, so no later read is needed to confirm an absence.
  const isGone = (owner: OwnerReference): boolean =>
    !graph.snapshot.entryWithUid(owner.uid) &&
    !whyUnresolvable(graph, object, owner) &&
    graph.find(ownerRef(graph, object, owner)).state === 'absent';
  return ownersOf(object).length > 0 && ownersOf(object).every(isGone);
}

/** As people do to change a selector. The Pods run on, and the next version of the workload adopts them. */
export function leavesPodsRunning({ object, propagation }: DeleteAttempt): boolean {
  return propagation === 'Orphan' && isDeployed(object);
}

/** The objection without those of its objects that would come to no harm. Undefined when none is left. */
export function withoutExempt(graph: Graph, deletion: DeleteAttempt, objection: Diagnosis): Diagnosis | undefined {
  const { cause, culprit, finalizer } = objection;
  if (cause !== 'would-strand' || !finalizer) return objection;
  // A claim in use, or a held object, is meant to wait.
  if (isProtocol(finalizer)) return undefined;
  const needed = graph.snapshot.entryWithUid(culprit?.uid ?? '')?.object;
  const isExempt = (user: KubeObject): boolean =>
    attribute(graph, user, finalizer).controllers.some(({ account }) => userOf(account) === deletion.user) ||
    (needed !== undefined && (outlasts(needed, user, deletion) || needsInTurn(graph, needed, user)));
  const [first, ...rest] = objection.objects.filter((user) => !isExempt(user));
  return first && { ...objection, objects: [first, ...rest] };
}

/** A hold, or a foreground deletion, keeps the needed object readable until its user has gone. */
function outlasts(needed: KubeObject, user: KubeObject, { object, propagation }: DeleteAttempt): boolean {
  const { uid } = needed.metadata;
  if (finalizersOf(needed).includes(holdKey(user.metadata.uid))) return true;
  const isForeground = propagation === 'Foreground' && uid === object.metadata.uid;
  return isForeground && ownersOf(user).some((owner) => owner.uid === uid && owner.blockOwnerDeletion);
}

/** Of two cleanups that need each other's object, one has to go first. */
function needsInTurn(graph: Graph, needed: KubeObject, user: KubeObject): boolean {
  const isUser = ({ to, viaOwner }: { to: Ref; viaOwner: boolean }): boolean =>
    !viaOwner && nameKey(to) === nameKeyOf(user);
  return hasCleanup(graph, needed) && needsOf(graph, needed).some(isUser);
}

function userOf({ namespace, name }: Ref): string {
  return `${ACCOUNT_PREFIX}${namespace}:${name}`;
}
