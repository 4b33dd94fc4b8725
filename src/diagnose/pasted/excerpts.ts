// The rules take what they see of an object for all of it. This holds their verdicts to what an excerpt shows.

import { weakest } from '../../graph/confidence.ts';
import type { Graph } from '../../graph/graph.ts';
import { isCustom } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import {
  type Excerpt,
  isClusterScoped,
  type Statement,
  UNKNOWN_API_VERSION,
  UNKNOWN_KIND,
  UNKNOWN_TIME,
  UNNAMED,
} from '../../model/excerpt.ts';
import { stringAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeRef, groupOf, type Ref, refOf, refTo } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { kindArg, namespaceArgs, quote } from '../advice.ts';
import { deletionRequestedAt } from '../case.ts';
import type { Advice, Diagnosis, Verdict } from '../diagnosis.ts';
import { isWait } from '../symptom.ts';
import { isComplaint, symptomsOf } from '../symptoms.ts';
import { DELETIONS } from './messages.ts';

/** With no deletion in view, words such as "evicted" and "terminated" say too little. */
const OF_CLEANUP = /delet|finaliz|destroy|deprovision|uninstall|detach|drain|tear.?down/i;
/** An Event that is pasted alone does not name its kind, but who sent it tells. */
const OF_PODS = /^(kubelet|default-scheduler)/;
const PROTECTION = 'kubernetes.io/pvc-protection';

function excerptOf(graph: Graph, { metadata }: KubeObject): Excerpt | undefined {
  return graph.snapshot.pasted?.excerpts.get(metadata.uid);
}

export function withinWhatIsShown(graph: Graph, diagnosis: Diagnosis): Diagnosis {
  const [object] = diagnosis.objects;
  const culprit = diagnosis.culprit && graph.snapshot.pasted && graph.get(diagnosis.culprit);
  if (![object, ...diagnosis.chain, culprit].some((it) => it && excerptOf(graph, it))) return diagnosis;
  const isUserInDoubt = diagnosis.cause === 'in-use' && culprit && isUndecided(graph, culprit);
  const judged = isUserInDoubt
    ? waitingFor(diagnosis, refOf(culprit))
    : (diagnosis.cause === 'unknown' && instead(graph, diagnosis)) || diagnosis;
  const settle = withoutSecretValues(settling(graph, judged));
  // A command that changes something must not go to a guessed address.
  const isAddressed = [object, ...judged.chain].every((it) => isAddressable(graph, refOf(it)));
  const others = judged.advice.filter((it) => !isLook(it) && (isAddressed || !(it.repair ?? it.argv)));
  return { ...judged, confidence: weakest(judged.confidence, 'likely'), advice: [settle, ...others] };
}

/** The input does not show whether it is being deleted. */
export function isUndecided(graph: Graph, object: KubeObject): boolean {
  return excerptOf(graph, object)?.showsDeletion === false && !isTerminating(object);
}

/** The objects whose status or Events tell of a failing deletion, though their metadata is not shown. */
export function unshownDeletions(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  if (!graph.snapshot.pasted) return [];
  return objects.flatMap((object) => {
    if (awaitsReclaim(object)) return complaintAbout(graph, object) ?? unreclaimed(object);
    return (isUndecided(graph, object) && complaintAbout(graph, object)) || [];
  });
}

/** Such a volume is deleted only once its storage has been, so until then it has no deletion time. */
function awaitsReclaim(object: KubeObject): boolean {
  return (
    isKind(object, builtin.volume) &&
    !isTerminating(object) &&
    /^(Released|Failed)$/.test(stringAt(object, 'status.phase') ?? '') &&
    stringAt(object, 'spec.persistentVolumeReclaimPolicy') === 'Delete'
  );
}

function unreclaimed(volume: KubeObject): Verdict {
  const argv = ['kubectl', 'describe', `pv/${volume.metadata.name}`];
  return {
    cause: 'unknown',
    confidence: 'possible',
    summarise: (what) => `The reclaim of ${what} has not finished, and the input does not show why`,
    objects: [volume],
    evidence: [{ source: 'object', text: `it is ${stringAt(volume, 'status.phase')}, and its policy is Delete` }],
    advice: [{ summary: 'Its Events say whether the driver has tried. Add the output to the input.', argv }],
  };
}

/** The latest complaint about each custom object that may or may not be on its way out. */
export function complaintsInDoubt(graph: Graph): Statement[] {
  return graph.snapshot.storedObjects().flatMap((object) => {
    if (!isUndecided(graph, object) || isBuiltInGroup(groupOf(object.apiVersion))) return [];
    const said = symptomsOf({ graph, object, since: UNKNOWN_TIME, stuckAfter: 0 }, undefined).find(
      (it) => isComplaint(it) && it.evidence.source !== 'log' && !OF_PODS.test(it.speaker ?? ''),
    );
    return said ? { source: said.evidence.source, text: said.message, subject: refOf(object) } : [];
  });
}

function isLook({ argv = [] }: Advice): boolean {
  return argv[0] === 'kubectl' && /^(get|describe|logs)$/.test(argv[1] ?? '');
}

/** The one command whose output tells what the input leaves open. */
function settling(graph: Graph, diagnosis: Diagnosis): Advice {
  const { cause, finalizer, advice } = diagnosis;
  const [object] = diagnosis.objects;
  const look = advice.find(isLook);
  if (look && (cause !== 'unknown' || awaitsReclaim(object))) return look;
  if (look && isKind(object, builtin.namespace)) {
    const argv = look.argv?.flatMap((word, at, all) => (word === UNNAMED ? '-A' : all[at + 1] === UNNAMED ? [] : word));
    return { summary: 'This shows what is left in it. Add its output to the input.', argv };
  }
  if (!look || !finalizer) return lookAt(graph, nextInSight(diagnosis));
  const controller = graph.entryFor(object, finalizer)?.controller.description;
  return {
    summary: `See whether ${controller ?? 'the controller of that finalizer'} is still installed, and runs.`,
    argv: ['kubectl', 'get', 'deployments,statefulsets,daemonsets', '-A'],
  };
}

/** Its output is going to be pasted, and perhaps in public. */
function withoutSecretValues(advice: Advice): Advice {
  const [program = '', verb = '', address = '', ...flags] = advice.argv ?? [];
  const types = address.split(',');
  const others = types.filter((type) => !/^secrets?(\/|$)/.test(type));
  const output = flags.indexOf('yaml');
  if (output < 0 || others.length === types.length) return advice;
  const rest = others.length > 0 ? [others.join(','), ...flags] : [address, ...flags.slice(0, output), DELETIONS];
  return { ...advice, argv: [program, verb, ...rest] };
}

function waitingFor(diagnosis: Diagnosis, culprit: Ref): Diagnosis {
  const user = describeRef(culprit);
  return {
    ...diagnosis,
    summarise: (what) => `Finalizer ${diagnosis.finalizer} keeps ${what} for as long as ${user} uses it`,
    evidence: [
      { source: 'reference', text: `${user} refers to it, and may or may not be on its way out`, object: culprit },
    ],
    advice: [],
  };
}

/** What can be said where the rules found no cause, or none for lack of a field that the excerpt leaves out. */
function instead(graph: Graph, diagnosis: Diagnosis): Diagnosis | undefined {
  const { objects, evidence } = diagnosis;
  const [object] = objects;
  const usedBy = excerptOf(graph, object)?.usedBy ?? [];
  const [user] = usedBy;
  if (user && (diagnosis.finalizer ?? PROTECTION) === PROTECTION) {
    const culprit = refTo(builtin.pod, user, object.metadata.namespace);
    return {
      ...waitingFor({ ...diagnosis, finalizer: PROTECTION }, culprit),
      cause: 'in-use',
      confidence: 'likely',
      culprit,
      evidence: [{ source: 'reference', text: `it is used by ${listed(usedBy)}`, object: culprit }],
    };
  }
  const isSaidAlready = !isTerminating(object) || evidence.some(({ source }) => source === 'condition');
  if (finalizersOf(object).length > 0 || !excerptOf(graph, object) || isSaidAlready) return undefined;
  return {
    ...diagnosis,
    summarise: (what) => `The input shows the deletion of ${what}, but not what holds it up`,
    advice: [],
    ...(objects.length === 1 && complaintAbout(graph, object)),
  };
}

/** The failure of a deletion, by the status or the Events of an object whose finalizers are not shown. */
function complaintAbout(graph: Graph, object: KubeObject): Verdict | undefined {
  const since = deletionRequestedAt(object) || UNKNOWN_TIME;
  const said = symptomsOf({ graph, object, since, stuckAfter: 0 }, undefined);
  const ofCleanup = [...said.filter(isComplaint), ...said.filter(isWait)].find(({ evidence }) =>
    OF_CLEANUP.test(evidence.text),
  );
  // Kubernetes' own kinds have many troubles that hold up no deletion.
  const isTroubled = isTerminating(object) && isCustom(object);
  const complaint = ofCleanup ?? (isTroubled ? said.find(isComplaint) : undefined);
  if (!complaint) return undefined;
  const isDrain = isKind(object, builtin.node) && /drain/i.test(complaint.message);
  return {
    cause: isDrain ? 'drain-blocked' : isWait(complaint) ? 'unknown' : 'cleanup-failing',
    confidence: isTerminating(object) && ofCleanup && !isWait(complaint) ? 'likely' : 'possible',
    summarise: (what) =>
      `A cleanup for ${what} ${isWait(complaint) ? 'waits' : 'fails'}: "${quote(complaint.message)}"`,
    objects: [object],
    detail: complaint.message,
    evidence: [complaint.evidence],
    advice: [],
  };
}

/** The object that the paste leads up to and does not show whole. */
function nextInSight({ objects: [object], culprit, finalizer }: Diagnosis): Ref {
  const [name, namespace] = ['name', 'namespace'].map((key) => stringAt(object, `spec.claimRef.${key}`));
  if (name && finalizer === 'kubernetes.io/pv-protection' && !culprit) return refTo(builtin.claim, name, namespace);
  return culprit ?? refOf(object);
}

function isAddressable(graph: Graph, ref: Ref): boolean {
  const object = graph.get(ref);
  const isWhole = object !== undefined && !excerptOf(graph, object);
  return (
    ref.name !== UNNAMED && ref.kind !== UNKNOWN_KIND && (isWhole || isClusterScoped(ref) || Boolean(ref.namespace))
  );
}

/** The command that shows an object whole, however little is known of where it is. */
export function lookAt(graph: Graph, ref: Ref): Advice {
  if (ref.kind === UNKNOWN_KIND) {
    const argv = ['unmoor', 'scan', ...namespaceArgs(ref.namespace), '--stuck-after=0s'];
    const summary = 'The input does not say what kind of object it is. On the cluster, this finds every deletion.';
    return { summary, argv };
  }
  const object = graph.get(ref);
  const typed = object && excerptOf(graph, object)?.type;
  const type =
    ref.apiVersion === UNKNOWN_API_VERSION || !ref.apiVersion ? (typed ?? ref.kind.toLowerCase()) : kindArg(graph, ref);
  const output =
    ref.kind === 'Secret' || ref.name === UNNAMED ? ['-o', DELETIONS] : ['-o', 'yaml', '--show-managed-fields'];
  const place = ref.namespace ? namespaceArgs(ref.namespace) : isClusterScoped(ref) ? [] : ['-A'];
  const isDirect = ref.name !== UNNAMED && (ref.namespace || isAddressable(graph, ref));
  const selector = ref.name === UNNAMED ? [] : [`--field-selector=metadata.name=${ref.name}`];
  const address = isDirect ? [`${type}/${ref.name}`, ...namespaceArgs(ref.namespace)] : [type, ...place, ...selector];
  const part = ref.kind === 'Secret' ? 'the deletion time and the finalizers' : 'all';
  const what = ref.name === UNNAMED ? 'which object it is' : `${part} of ${describeRef(ref)}`;
  return {
    summary: `This shows ${what}. Add its output to the input.`,
    argv: ['kubectl', 'get', ...address, ...output],
  };
}
