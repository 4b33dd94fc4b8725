// A retained volume goes on naming the claim that it had, by UID, and so no later claim can bind it.

import { claimRefOf } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { RECLAIM_POLICY } from '../../graph/storages.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, hasSameName, refOf, refTo } from '../../model/ref.ts';
import { kubectl, targetArgs } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';

/** For the claims among these objects, which are all in `namespace` if there is one. */
export function releasedVolumes(graph: Graph, objects: readonly KubeObject[], namespace?: string): Verdict[] {
  const uids = new Set(
    objects.flatMap((it) => (isKind(it, builtin.claim) && !isTerminating(it) ? it.metadata.uid : [])),
  );
  if (uids.size === 0) return [];
  return graph
    .list(builtin.claim, { namespace, whole: true })
    .objects.filter((claim) => uids.has(claim.metadata.uid) && ['Pending', 'Lost'].includes(phaseOf(claim)))
    .flatMap((claim) => {
      const name = stringAt(claim, 'spec.volumeName');
      const volume = name ? graph.get(refTo(builtin.volume, name), { whole: true }) : formerVolumeOf(graph, claim);
      return (volume && isReleased(volume) && unbindable(graph, claim, volume)) || [];
    });
}

export function mayBeReleased(object: KubeObject): boolean {
  return isKind(object, builtin.volume) && (isReleased(object) || !object.status);
}

/** A claim that names no volume usually gets a new one. It needs its namesake's only if nothing else can serve it. */
function formerVolumeOf(graph: Graph, claim: KubeObject): KubeObject | undefined {
  // Many such claims only wait for their first Pod, so whoever may not list volumes is not told of a gap.
  if (graph.ask({ op: 'list', kind: builtin.volume.kind, whole: true })?.failure) return undefined;
  const storageClass = classOf(claim);
  const fitting = graph.list(builtin.volume, { whole: true }).objects.filter((it) => classOf(it) === storageClass);
  const [former, ...others] = fitting.filter((volume) => isReleased(volume) && isForNamesake(volume, claim));
  const isFree = (volume: KubeObject): boolean =>
    phaseOf(volume) === 'Available' && (!claimRefOf(volume) || isForNamesake(volume, claim));
  if (!former || others.length > 0 || fitting.some(isFree)) return undefined;
  if (!storageClass) return former;
  const found = graph.find(refTo(builtin.storageClass, storageClass), { whole: true });
  const isStatic = found.state === 'present' && found.object.provisioner === 'kubernetes.io/no-provisioner';
  return isStatic || found.state === 'absent' ? former : undefined;
}

function unbindable(graph: Graph, claim: KubeObject, volume: KubeObject): Verdict | undefined {
  const former = claimRefOf(volume);
  if (!former?.uid || former.uid === claim.metadata.uid) return undefined;
  const ref = refOf(volume);
  const earlier = isForNamesake(volume, claim) ? 'an earlier claim of the same name' : describeRef(former);
  return {
    cause: 'volume-released',
    confidence: stringAt(claim, 'spec.volumeName') ? 'certain' : 'likely',
    summarise: (what) =>
      `${what} cannot bind ${describeObject(volume)}, which is Released and still kept for ${earlier}`,
    objects: [claim],
    culprit: ref,
    evidence: [
      {
        source: 'reference',
        text: `its spec.claimRef has the UID ${former.uid}, and the claim has ${claim.metadata.uid}`,
        object: ref,
      },
      { source: 'status', text: `the claim is ${phaseOf(claim)}`, object: refOf(claim) },
    ],
    advice: [adviceFor(graph, claim, volume)],
  };
}

function adviceFor(graph: Graph, claim: KubeObject, volume: KubeObject): Advice {
  const patch = (spec: object): string[] => kubectl(graph, 'patch', refOf(volume), '-p', JSON.stringify({ spec }));
  const { namespace, name } = claim.metadata;
  if (stringAt(volume, RECLAIM_POLICY) !== 'Retain') {
    const summary = 'The volume is being reclaimed. If its data is wanted, and still there, retain it at once.';
    return { summary, argv: patch({ persistentVolumeReclaimPolicy: 'Retain' }) };
  }
  if (isTerminating(volume)) {
    const summary = 'The volume is being deleted. Rescue it first.';
    return { summary, argv: ['unmoor', 'fix', ...targetArgs(graph, refOf(volume)), '--keep'] };
  }
  // Anyone who may create a claim can name any volume in it.
  if (claimRefOf(volume)?.namespace !== namespace) {
    const summary = "The data is another namespace's. If this claim should have it, reserve the volume for it.";
    return { summary, argv: patch({ claimRef: { namespace, name, uid: null, resourceVersion: null } }) };
  }
  return {
    summary: 'Give the volume, with the data that is on it, to this claim.',
    repair: { type: 'bind', volume: refOf(volume) },
  };
}

function isForNamesake(volume: KubeObject, claim: KubeObject): boolean {
  return hasSameName(claimRefOf(volume), claim.metadata);
}

function isReleased(volume: KubeObject): boolean {
  return ['Released', 'Failed'].includes(phaseOf(volume));
}

function phaseOf(object: KubeObject): string {
  return stringAt(object, 'status.phase') ?? '';
}

function classOf(object: KubeObject): string {
  return stringAt(object, 'spec.storageClassName') ?? '';
}
