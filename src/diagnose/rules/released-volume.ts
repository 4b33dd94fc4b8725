// A retained volume goes on naming the claim that it had, by UID, and so no later claim can bind it.

import { claimRefOf, isReleased } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { RECLAIM_POLICY } from '../../graph/storages.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { stringAt, stringsAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { quantityAt } from '../../model/quantity.ts';
import { describeObject, describeRef, hasSameName, refOf, refTo } from '../../model/ref.ts';
import { keepCommand, kubectl } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';

/** For the claims among these objects, which are all in `namespace` if there is one. */
export function releasedVolumes(graph: Graph, objects: readonly KubeObject[], namespace?: string): Verdict[] {
  const uids = new Set(
    objects.flatMap((it) => (isKind(it, builtin.claim) && !isTerminating(it) ? it.metadata.uid : [])),
  );
  if (uids.size === 0) return [];
  const wishes = graph
    .list(builtin.claim, { namespace, whole: true })
    .objects.filter((claim) => !isTerminating(claim) && ['Pending', 'Lost'].includes(phaseOf(claim)))
    .flatMap((claim) => {
      const name = stringAt(claim, 'spec.volumeName');
      const volume = name ? graph.get(refTo(builtin.volume, name), { whole: true }) : formerVolumeOf(graph, claim);
      return volume && isReleased(volume) ? { claim, volume } : [];
    });
  const contests = groupBy(wishes, ({ claim, volume }) => `${claim.metadata.namespace} ${volume.metadata.name}`);
  return [...contests.values()].flatMap((contest) =>
    contest.flatMap(({ claim, volume }) => {
      const rival = contest.find((other) => other.claim !== claim)?.claim;
      return (uids.has(claim.metadata.uid) && unbindable(graph, claim, volume, rival)) || [];
    }),
  );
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

function unbindable(graph: Graph, claim: KubeObject, volume: KubeObject, rival?: KubeObject): Verdict | undefined {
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
    advice: [adviceFor(graph, claim, volume, rival)],
  };
}

function adviceFor(graph: Graph, claim: KubeObject, volume: KubeObject, rival?: KubeObject): Advice {
  const patch = (spec: object): string[] => kubectl(graph, 'patch', refOf(volume), '-p', JSON.stringify({ spec }));
  const { namespace, name } = claim.metadata;
  if (stringAt(volume, RECLAIM_POLICY) !== 'Retain') {
    const summary = 'The volume is being reclaimed. If its data is wanted, and still there, retain it at once.';
    return { summary, argv: patch({ persistentVolumeReclaimPolicy: 'Retain' }) };
  }
  if (isTerminating(volume)) {
    const summary = 'The volume is being deleted. Rescue it first.';
    return { summary, argv: keepCommand(graph, refOf(volume)) };
  }
  const misfit = misfitOf(claim, volume);
  if (misfit) {
    const summary = `The claim asks for ${misfit} than the volume has. Create it again so that it fits.`;
    return { summary, argv: kubectl(graph, 'describe', refOf(volume)) };
  }
  const doubt = doubtOfTitle(graph, claim, volume, rival);
  if (doubt) {
    const summary = `${doubt}. If this claim should have it, reserve the volume for it.`;
    return { summary, argv: patch({ claimRef: { namespace, name, uid: null, resourceVersion: null } }) };
  }
  return {
    summary: 'Give the volume, with the data that is on it, to this claim.',
    repair: { type: 'bind', volume: refOf(volume) },
  };
}

/** Kubernetes checks none of this for a volume that already names the claim. */
function misfitOf(claim: KubeObject, volume: KubeObject): string | undefined {
  const modeOf = (object: KubeObject): string => stringAt(object, 'spec.volumeMode') ?? 'Filesystem';
  if (modeOf(claim) !== modeOf(volume)) return 'another volumeMode';
  const offered = stringsAt(volume, 'spec.accessModes');
  if (stringsAt(claim, 'spec.accessModes').some((mode) => !offered.includes(mode))) return 'other accessModes';
  const asked = quantityAt(claim, 'spec.resources.requests', 'storage');
  return asked > quantityAt(volume, 'spec.capacity', 'storage') ? 'more storage' : undefined;
}

/** Anyone who may create a claim can name any volume in it, and a namespace's name can pass to another tenant. */
function doubtOfTitle(graph: Graph, claim: KubeObject, volume: KubeObject, rival?: KubeObject): string | undefined {
  const { namespace = '' } = claim.metadata;
  if (claimRefOf(volume)?.namespace !== namespace) return "The data is another namespace's";
  const home = graph.find(refTo(builtin.namespace, namespace));
  // Before Kubernetes 1.29, the volume's own age is all that dates its release.
  const released = stringAt(volume, 'status.lastPhaseTransitionTime') ?? volume.metadata.creationTimestamp;
  const mayBeYounger =
    home.state === 'present'
      ? Date.parse(home.object.metadata.creationTimestamp ?? '') > Date.parse(released ?? '')
      : graph.snapshot.origin.source === 'cluster';
  if (mayBeYounger) return 'The data may be that of an earlier namespace of this name';
  return rival && !isForNamesake(volume, claim) ? `${describeObject(rival)} waits for the volume too` : undefined;
}

function isForNamesake(volume: KubeObject, claim: KubeObject): boolean {
  return hasSameName(claimRefOf(volume), claim.metadata);
}

function phaseOf(object: KubeObject): string {
  return stringAt(object, 'status.phase') ?? '';
}

function classOf(object: KubeObject): string {
  return stringAt(object, 'spec.storageClassName') ?? '';
}
