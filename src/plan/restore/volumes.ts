// A claim's data is on its volume, so a claim is back only when it is bound to that same volume.

import { claimRefOf } from '../../graph/claims.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { recordsAt, stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, uidOf } from '../../model/object.ts';
import { type Ref, refOf } from '../../model/ref.ts';
import type { BindStep, ReclaimPolicyStep } from '../../model/step.ts';
import type { Fates, Saved, SavedRun } from './run.ts';

interface Binding {
  steps?: (BindStep | ReclaimPolicyStep)[];
  /** Why the claim will not have its data. */
  loss?: string;
  caveat?: string;
}

export function policyOf(volume: KubeObject): string {
  return stringAt(volume, 'spec.persistentVolumeReclaimPolicy') ?? 'Retain';
}

export function isBound(object: KubeObject | undefined): boolean {
  return stringAt(object, 'status.phase') === 'Bound';
}

export function volumeOf(claim: Manifest): Ref | undefined {
  const name = isKind(claim, builtin.claim) ? stringAt(claim, 'spec.volumeName') : undefined;
  return name ? { kind: builtin.volume.kind, name } : undefined;
}

/** Of a volume that has gone. Where we released a finalizer, the cleanup that destroys the disk did not finish. */
export function whyVolumeIsLost({ object, intent }: Saved): string | undefined {
  const wasReclaimed = claimRefOf(object)?.uid && policyOf(object) !== 'Retain' && intent !== 'release';
  return wasReclaimed ? `its disk was destroyed, under the reclaim policy ${policyOf(object)}` : undefined;
}

/** Ends the sentence "Its volume …". `successorUid` is that of the claim which bears the old one's name. */
export function whyNotBindable(volume: KubeObject, claim: KubeObject, successorUid?: string): string | undefined {
  const holder = claimRefOf(volume);
  if (holder?.uid && holder.uid === successorUid) return undefined;
  const { namespace, name, uid } = claim.metadata;
  if (holder && (holder.namespace !== namespace || holder.name !== name || (holder.uid ?? uid) !== uid)) {
    return `has since been claimed by another claim, ${holder.namespace}/${holder.name}`;
  }
  if (policyOf(volume) === 'Recycle') return 'is wiped, under the reclaim policy Recycle';
  // The driver may be deleting the disk at this moment, whatever the object says.
  if (holder?.uid && policyOf(volume) !== 'Retain') {
    return 'is being destroyed; if its disk still exists, set its reclaim policy to Retain, and restore again';
  }
  return isTerminating(volume) ? 'is being deleted; restore again when it is gone' : undefined;
}

/** For the claims among these objects, and for those that outlived a volume among them. */
export function planBindings(
  run: SavedRun,
  there: readonly Saved[],
  fates: Fates,
): (Binding & { claim: KubeObject })[] {
  const objects = there.map(({ object }) => object);
  const survivors = objects.flatMap((volume) => {
    const ref = claimRefOf(volume);
    const claim = ref && run.live(ref);
    return claim && claim.metadata.uid === ref.uid && !isTerminating(claim) ? claim : [];
  });
  const claims = [...objects.filter((object) => isKind(object, builtin.claim)), ...survivors];
  return uniqueBy(claims, uidOf).map((claim) => ({ claim, ...planBinding(run, claim, fates) }));
}

function planBinding(run: SavedRun, claim: KubeObject, fates: Fates): Binding {
  const ref = volumeOf(claim);
  if (!ref) return {};
  const [volume, saved, live] = [run.live(ref), run.named(ref), run.live(refOf(claim))];
  // A binding is written to the volume first, so a claim may have been saved as Pending and had its volume all the same.
  const hadVolume = [volume, saved?.object].some((it) => it && claimRefOf(it)?.uid === claim.metadata.uid);
  if (stringAt(claim, 'status.phase') === 'Pending' && !hadVolume) return {};
  const isRecreated = saved && fates.get(saved)?.type === 'recreate';
  const original = saved?.unedited ? policyOf(saved.unedited) : 'Retain';
  const policy =
    original !== 'Retain' && (isRecreated || (volume && policyOf(volume) === 'Retain')) ? original : undefined;
  const bind: BindStep = { action: 'bind', resource: builtin.claim, object: claim };

  if (live?.metadata.uid === claim.metadata.uid) {
    // The deletion that spared it so far may yet be finished, so its volume stays safe.
    const caveat = policy && `never removed, and the reclaim policy of its volume stays Retain; it was ${policy}`;
    return { steps: isRecreated ? [bind] : [], caveat };
  }
  const isDestroyed = run.isAbsent(ref) && !isRecreated;
  const obstacle = isDestroyed ? 'no longer exists' : volume && whyNotBindable(volume, claim, live?.metadata.uid);
  if (obstacle) return { loss: `it has no data, and stays Pending: its volume ${ref.name} ${obstacle}` };
  const reset: ReclaimPolicyStep[] =
    saved && policy
      ? [{ action: 'reclaim-policy', resource: builtin.volume, object: saved.object, claim, policy }]
      : [];
  return { steps: [...(isBound(live) ? [] : [bind]), ...reset] };
}

/** The claims that a StatefulSet's controller would make anew, blank, if it found them missing. */
export function isClaimOfSet(claim: KubeObject, set: KubeObject): boolean {
  const stem = claim.metadata.name.replace(/-\d+$/, '');
  return (
    isKind(claim, builtin.claim) &&
    claim.metadata.namespace === set.metadata.namespace &&
    recordsAt(set, 'spec.volumeClaimTemplates').some(
      (template) => stem === `${stringAt(template, 'metadata.name')}-${set.metadata.name}`,
    )
  );
}
