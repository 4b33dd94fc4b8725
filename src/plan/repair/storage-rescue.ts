// A disk is reclaimed when its volume's policy allows that, and the volume names a claim's UID that is gone. So the
// volume is retained before anything is let go, and its policy comes back last, when both sides show Bound.

import { claimRefOf, isReleased } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { whyNoPlaceFor } from '../../graph/recreatable.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { type Fields, stringAt } from '../../model/fields.ts';
import { combine } from '../../model/merge-patch.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, hasSameName } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { type Recreation, reattach } from '../recreate.ts';
import { isBound, policyOf } from '../restore/volumes.ts';
import { planRescue, type RescuePlan } from './rescue.ts';

/** What bears an object's name now. */
export type BearerOf = (object: KubeObject) => KubeObject | undefined;

/** The claim's or the volume's part of the rescue. `object` is as it was last seen under the UID that is rescued. */
interface Half extends RescuePlan {
  object: KubeObject;
  bearer?: KubeObject;
}

export const RETAIN: Fields = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };
/** With this annotation, Kubernetes would offer the volume to anyone if the claim's namesake went to another. */
const AUTOMATIC = 'pv.kubernetes.io/bound-by-controller';
const RESERVE = {
  metadata: { annotations: { [AUTOMATIC]: null } },
  spec: { claimRef: { uid: null, resourceVersion: null } },
};

/** Whether they are bound to each other, or about to be. */
export function arePaired(claim: KubeObject, volume: KubeObject): boolean {
  const { uid } = claim.metadata;
  const holder = claimRefOf(volume);
  return (
    hasSameName(holder, claim.metadata) &&
    (holder?.uid ?? uid) === uid &&
    (stringAt(claim, 'spec.volumeName') ?? volume.metadata.name) === volume.metadata.name
  );
}

export function retention(volume: KubeObject): Step[] {
  return policyOf(volume) === 'Retain' ? [] : [patching(volume, RETAIN, 'retain its data')];
}

/** `begun` is a volume, or a claim whose partner is one. Each that is terminating or gone comes back, the volume first. */
export function planStorageRescue(graph: Graph, begun: Recreation, bearerOf: BearerOf): RescuePlan {
  const { binding, ...own } = begun;
  const first = planHalf(graph, own, bearerOf);
  // A volume is worth keeping even if its claim has no place to come back to.
  const isLeftOut = binding?.partner && whyNoPlaceFor(graph, binding.partner.object);
  const second = binding?.partner && !isLeftOut ? planHalf(graph, binding.partner, bearerOf) : undefined;
  const [volume, claim] = second && isKind(own.object, builtin.claim) ? [second, first] : [first, second];
  const halves = claim ? [volume, claim] : [volume];

  const policy = binding?.policy ?? policyOf(volume.object);
  const noted = volume === first ? own.object : (binding?.partner?.object ?? volume.object);
  const doubt = binding?.doubt ?? doubtAbout(noted, volume.bearer);
  const isAtStake = claim !== undefined || claimRefOf(volume.object)?.uid !== undefined;
  const retain = isAtStake && volume.bearer && !isSettled(claim?.bearer, volume.bearer) ? retention(volume.bearer) : [];
  const name = describeObject(volume.object);
  return {
    recreation: { ...first.recreation, binding: { partner: second?.recreation, policy, doubt } },
    // These are read back, and noted in the journal, before anything is let go.
    detach: [...retain, ...halves.flatMap(({ detach }) => detach)],
    renew: [
      ...volume.renew.map((wave) => (isAtStake ? wave.map((step) => asRetained(step, !claim)) : wave)),
      ...(claim ? [reservation(claim, volume), ...claim.renew, ...rebinding(claim.object, volume.object, policy)] : []),
      second
        ? reattach(second.object, second.recreation.dependents, '').filter(({ action }) => action === 'adopt')
        : [],
    ],
    obstacle: halves.find(({ obstacle }) => obstacle)?.obstacle ?? (claim && whyTaken(claim, volume)),
    warnings: [
      ...(doubt
        ? [
            `${name} lost its claim before it was seen to be retained, so its driver may have erased the disk. Check that it is there.`,
          ]
        : []),
      ...(isAtStake && !claim
        ? [
            `${name} has no claim to go back to. It stays Retain. Name it in spec.volumeName of a new claim, and \`unmoor fix\` says how to bind them.`,
          ]
        : []),
      ...halves.flatMap(({ warnings }) => warnings),
    ],
  };
}

function planHalf(graph: Graph, noted: Recreation, bearerOf: BearerOf): Half {
  const bearer = bearerOf(noted.object);
  const isSame = isStill(noted.object, bearer);
  if (bearer && isSame && !isTerminating(bearer))
    return { recreation: { ...noted, object: bearer }, object: bearer, bearer, detach: [], renew: [], warnings: [] };
  // What an earlier try created may have been deleted in its turn.
  const live = bearer && isTerminating(bearer) ? bearer : undefined;
  const plan = planRescue(graph, noted, live);
  return { ...plan, object: plan.recreation.object, bearer };
}

function doubtAbout(noted: KubeObject, live: KubeObject | undefined): 'released' | 'gone' | undefined {
  if (policyOf(noted) === 'Retain' || !claimRefOf(noted)?.uid) return undefined;
  if (!live) return 'gone';
  return isReleased(live) ? 'released' : undefined;
}

function isSettled(claim: KubeObject | undefined, volume: KubeObject): boolean {
  return claim !== undefined && ![claim, volume].some(isTerminating) && claimRefOf(volume)?.uid === claim.metadata.uid;
}

function whyTaken({ object, bearer: claim }: Half, { object: { metadata }, bearer: volume }: Half): string | undefined {
  const holder = volume && claimRefOf(volume);
  if (holder && !hasSameName(holder, object.metadata))
    return `its volume has since been given to ${describeRef(holder)}`;
  const other = stringAt(claim, 'spec.volumeName') ?? metadata.name;
  if (other === metadata.name) return undefined;
  return `a new claim of its name has the volume ${other}. Its data is safe on ${metadata.name}; delete the new claim, and wait until that is gone`;
}

/** A StatefulSet may create the claim again before we do. Its claim then gets this volume, and not a blank one. */
function reservation(claim: Half, { bearer: volume }: Half): Step[] {
  const isGoing = !claim.bearer || isTerminating(claim.bearer);
  const isNeeded = isGoing && volume && !isTerminating(volume) && claimRefOf(volume)?.uid;
  return isNeeded ? [patching(volume, RESERVE, "reserve it for the claim's name")] : [];
}

function asRetained(step: Step, keepsClaimRef: boolean): Step {
  if (step.action !== 'recreate') return step;
  const { [AUTOMATIC]: _, ...annotations } = step.object.metadata.annotations ?? {};
  return {
    ...step,
    keepsClaimRef,
    object: combine({ ...step.object, metadata: { ...step.object.metadata, annotations } }, RETAIN) as KubeObject,
  };
}

function rebinding(claim: KubeObject, volume: KubeObject, policy: string): Step[][] {
  const bound = [volume, claim].map(
    ({ apiVersion, kind, metadata: { namespace, name } }): Step => ({
      action: 'wait',
      resource: namespace ? builtin.claim : builtin.volume,
      object: { apiVersion, kind, metadata: { namespace, name } },
      until: { type: 'holds', goal: 'be Bound', test: isBound },
    }),
  );
  return [
    [{ action: 'bind', resource: builtin.claim, object: claim, volume: volume.metadata.name }],
    bound,
    policy === 'Retain' ? [] : [{ action: 'reclaim-policy', resource: builtin.volume, object: volume, claim, policy }],
  ];
}

function patching(object: KubeObject, patch: Fields, purpose: string): Step {
  return { action: 'patch', resource: builtin.volume, object, patch, purpose };
}
