// A volume is reclaimed when its policy allows that and its claimRef names a UID that is gone. No write here leaves
// it so: the claimRef moves while the policy is Retain, and the policy goes back only when both sides show Bound.

import { claimRefOf } from '../../graph/claims.ts';
import { builtin } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { changes } from '../../model/merge-patch.ts';
import { isStill, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import type { BindStep, Outcome, ReclaimPolicyStep } from '../../model/step.ts';
import { isBound, policyOf, volumeOf, whyNotBindable } from '../../plan/restore/volumes.ts';
import { addressOf, DONE, type Performed, refused, type StepContext, UNDONE } from '../context.ts';
import { type Amendment, amend, ifNeeded } from './amend.ts';
import { findOwners } from './owners.ts';

const ELSEWHERE = refused('a new claim of that name has another volume; the old volume stays as it is');
/** Kubernetes then binds the claim at once, and not at its next round. */
const UNBIND = { metadata: { annotations: { 'pv.kubernetes.io/bind-completed': null } } };

export async function performBind(step: BindStep, context: StepContext): Promise<Performed> {
  const name = step.volume ?? volumeOf(step.object)?.name ?? '';
  const isElsewhere = (claim: KubeObject): boolean => (volumeOf(claim)?.name ?? name) !== name;
  const claim = await context.client.get(step.resource, addressOf(step));
  if (!claim || isTerminating(claim)) return refused('the claim did not come back');
  if (isElsewhere(claim)) return ELSEWHERE;

  const { namespace, uid } = claim.metadata;
  const former = { ...step.object, metadata: { ...step.object.metadata, ...step.from } };
  const result = await amend(context, { resource: builtin.volume, name }, (volume) => {
    const obstacle = whyNotBindable(volume, former, uid);
    if (obstacle) return { outcome: refused(`its volume ${name} ${obstacle}`) };
    if (claimRefOf(volume)?.uid === uid) return { outcome: DONE };
    // A claim that names no volume may yet get another, which would release this one. So it is only reserved.
    const holder = { namespace, name: claim.metadata.name, uid: volumeOf(claim) ? uid : null, resourceVersion: null };
    const patch = { spec: { claimRef: { apiVersion: 'v1', kind: claim.kind, ...holder } } };
    return changes(volume, patch) ? { patch } : { outcome: DONE };
  });
  if ('outcome' in result && result.outcome !== DONE) return result.outcome;
  await amend(context, addressOf(step), (live) => ifNeeded(isLost(live) ? UNBIND : undefined));

  const judge = (live: KubeObject | undefined): Outcome | undefined => {
    if (!isStill(claim, live) || isTerminating(live)) return refused('deleted before it was bound');
    if (isElsewhere(live)) return ELSEWHERE;
    return isBound(live) ? DONE : undefined;
  };
  return { status: 'expecting', whole: true, judge };
}

export async function performReclaimPolicy(step: ReclaimPolicyStep, context: StepContext): Promise<Performed> {
  const result = await amend(context, addressOf(step), async (volume): Promise<Amendment> => {
    if (policyOf(volume) !== 'Retain') return { outcome: { status: 'unchanged' } };
    if (await isSafelyBound(volume, step.claim, context)) {
      return { patch: { spec: { persistentVolumeReclaimPolicy: step.policy } } };
    }
    return { outcome: refused('it stays Retain, because its claim is not bound to it, or is about to be deleted') };
  });
  if ('outcome' in result) return result.outcome;
  const judge = (live: KubeObject | undefined): Outcome => (live && policyOf(live) === step.policy ? DONE : UNDONE);
  return { status: 'expecting', whole: true, judge, answered: DONE };
}

function isLost(claim: KubeObject): boolean {
  return stringAt(claim, 'status.phase') === 'Lost' && changes(claim, UNBIND);
}

async function isSafelyBound(volume: KubeObject, saved: KubeObject, context: StepContext): Promise<boolean> {
  const { client } = context;
  const home = await client.get(builtin.namespace, { name: saved.metadata.namespace ?? '' }, { metadataOnly: true });
  const claim = await client.get(builtin.claim, saved.metadata);
  if (!home || !claim || [home, claim].some(isTerminating)) return false;
  if (!isBound(volume) || !isBound(claim) || claimRefOf(volume)?.uid !== claim.metadata.uid) return false;
  const { living } = await findOwners(ownersOf(claim), claim, context);
  return ownersOf(claim).every(({ uid }) => living.some((owner) => owner.uid === uid));
}
