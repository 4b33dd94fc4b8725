// A volume is reclaimed when its policy allows that and its claimRef names a UID that is gone. No write here leaves
// it so: the claimRef moves while the policy is Retain, and the policy goes back only when both sides show Bound.

import { builtin } from '../../model/builtins.ts';
import { isStill, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import type { BindStep, Outcome, ReclaimPolicyStep } from '../../model/step.ts';
import { claimOf, isBound, policyOf, volumeOf, whyNotBindable } from '../../plan/restore/volumes.ts';
import { addressOf, DONE, type Performed, refused, type StepContext, UNDONE } from '../context.ts';
import { type Amendment, amend } from './amend.ts';
import { findOwners } from './owners.ts';

export async function performBind(step: BindStep, context: StepContext): Promise<Performed> {
  const name = volumeOf(step.object)?.name ?? '';
  const claim = await context.client.get(step.resource, addressOf(step));
  if (!claim || isTerminating(claim) || volumeOf(claim)?.name !== name) return refused('the claim did not come back');
  if (isBound(claim)) return DONE;

  const { namespace, uid } = claim.metadata;
  const result = await amend(context, { resource: builtin.volume, name }, (volume) => {
    const obstacle = whyNotBindable(volume, step.object, uid);
    if (obstacle) return { outcome: refused(`its volume ${name} ${obstacle}`) };
    if (claimOf(volume)?.uid === uid) return { outcome: DONE };
    const claimRef = { apiVersion: 'v1', kind: claim.kind, namespace, name: claim.metadata.name, uid };
    return { patch: { spec: { claimRef: { ...claimRef, resourceVersion: null } } } };
  });
  if ('outcome' in result && result.outcome !== DONE) return result.outcome;

  const judge = (live: KubeObject | undefined): Outcome | undefined => {
    if (!isStill(claim, live) || isTerminating(live)) return refused('deleted before it was bound');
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

async function isSafelyBound(volume: KubeObject, saved: KubeObject, context: StepContext): Promise<boolean> {
  const { client } = context;
  const home = await client.get(builtin.namespace, { name: saved.metadata.namespace ?? '' }, { metadataOnly: true });
  const claim = await client.get(builtin.claim, saved.metadata);
  if (!home || !claim || [home, claim].some(isTerminating)) return false;
  if (!isBound(volume) || !isBound(claim) || claimOf(volume)?.uid !== claim.metadata.uid) return false;
  const { living } = await findOwners(ownersOf(claim), claim, context);
  return ownersOf(claim).every(({ uid }) => living.some((owner) => owner.uid === uid));
}
