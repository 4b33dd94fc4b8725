import { builtin, isKind } from '../model/builtins.ts';
import { recordsAt, stringAt, valueAt } from '../model/fields.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { type Ref, refTo } from '../model/ref.ts';
import type { Graph, Listing } from './graph.ts';

/** The Pods that keep a claim: every scheduled one that names it, finished or not. */
export function podsMounting(graph: Graph, claim: KubeObject): Listing {
  const { objects, trust } = graph.list(builtin.pod, { namespace: claim.metadata.namespace, whole: true });
  return { objects: objects.filter((pod) => stringAt(pod, 'spec.nodeName') && holds(pod, claim)), trust };
}

/** The claim of an ephemeral volume is held only by the Pod that it was made for, and only until that has shut down. */
function holds(pod: KubeObject, claim: KubeObject): boolean {
  const { name } = claim.metadata;
  if (recordsAt(pod, 'spec.volumes').some((it) => stringAt(it, 'persistentVolumeClaim.claimName') === name))
    return true;
  const isShutDown = isTerminating(pod) && pod.metadata.deletionGracePeriodSeconds === 0;
  const isAnothers = ownersOf(claim).some(({ uid, controller }) => controller && uid !== pod.metadata.uid);
  return !isShutDown && !isAnothers && claimsOf(pod).includes(name);
}

export function claimsOf(pod: KubeObject): string[] {
  return recordsAt(pod, 'spec.volumes').flatMap((volume) =>
    valueAt(volume, 'ephemeral')
      ? `${pod.metadata.name}-${volume.name}`
      : (stringAt(volume, 'persistentVolumeClaim.claimName') ?? []),
  );
}

/** Its claim has gone. It is Failed if an attempt to reclaim it did not work. */
export function isReleased(volume: KubeObject): boolean {
  return ['Released', 'Failed'].includes(stringAt(volume, 'status.phase') ?? '');
}

/** The claim that a volume is bound to or, without a UID, reserved for. */
export function claimRefOf(volume: KubeObject): Ref | undefined {
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((key) => stringAt(volume, `spec.claimRef.${key}`));
  return name && isKind(volume, builtin.volume) ? { ...refTo(builtin.claim, name, namespace), uid } : undefined;
}
