import { taintOf } from '../../graph/drain.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import { formatDuration, MINUTE } from '../../model/duration.ts';
import { conditionOf, stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { refOf, refTo } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { kubectl, quote, targetArgs } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { awaitingKubernetes, inProgress, unexplained } from '../progress.ts';
import { isComplaint, symptomsOf } from '../symptoms.ts';

export const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** The Pod garbage collector acts on that taint every 20 seconds. */
const TAINT_WORKS_WITHIN = 2 * MINUTE;
const TWO_WRITERS = 'if the machine still runs, two Pods may write under one identity or to one volume';

interface LostNode {
  /** Undefined when it has been deleted. */
  node?: KubeObject;
  /** Ends the sentence "Node worker …". */
  state: string;
  hasReported: boolean;
  confidence: Confidence;
  evidence: Evidence;
}

/** Undefined for a Node that is ready, or that cannot be read. */
export function lostNode(graph: Graph, name: string): LostNode | undefined {
  const object = refTo(builtin.node, name);
  const found = graph.find(object, { whole: true });
  const seen = (state: string): Evidence => ({ source: 'node', text: `Node ${name} ${state}`, object });
  if (found.state === 'absent')
    return { state: 'is gone', hasReported: true, confidence: found.trust, evidence: seen('no longer exists') };
  const ready = found.state === 'present' ? conditionOf(found.object, 'Ready') : undefined;
  if (found.state === 'unknown' || ready?.status === 'True') return undefined;
  const words = ready?.message ? ` (${quote(ready.message)})` : '';
  return {
    node: found.object,
    state: 'is not ready',
    hasReported: ready !== undefined,
    confidence: ready?.status === 'Unknown' ? 'certain' : 'likely',
    evidence: seen(ready ? `has Ready=${ready.status}${words}` : 'has never reported'),
  };
}

/** The Pods that wait for the kubelet of a Node which is known not to be ready. */
export function podsLostWith(graph: Graph, node: KubeObject): KubeObject[] {
  if ((conditionOf(node, 'Ready')?.status ?? 'True') === 'True') return [];
  return graph
    .list(builtin.pod)
    .objects.filter((pod) => isTerminating(pod) && stringAt(graph.whole(pod), 'spec.nodeName') === node.metadata.name);
}

/** A Pod with a grace period stays until its kubelet confirms that it has stopped, finalizers or none. */
export function awaitingKubelet(subject: Case): Verdict | undefined {
  const { graph, object } = subject;
  if (!object.metadata.deletionGracePeriodSeconds) return undefined;
  const name = stringAt(graph.whole(object), 'spec.nodeName');
  const lost = name && lostNode(graph, name);
  if (lost) return unreachable(subject, name, lost);
  const graceLeft = Date.parse(object.metadata.deletionTimestamp ?? '') - graph.now;
  if (graceLeft > 0)
    return inProgress(subject, 'the grace period is still running', [
      { source: 'object', text: `${formatDuration(graceLeft)} of grace remain` },
    ]);
  const ref = name ? refTo(builtin.node, name) : undefined;
  const node = ref && graph.get(ref, { whole: true });
  const advice = [
    {
      summary: "Read the kubelet's and the container runtime's logs on that node. Restarting them often ends the wait.",
      argv: ref && kubectl(graph, 'describe', ref),
    },
    { summary: 'Or move the other Pods away, and reboot the node.', leaks: ['every Pod there is interrupted'] },
    forceDelete(subject, 'Or, once you have made sure that its containers have stopped, remove the Pod.'),
  ];
  const idleTaint: Evidence[] =
    node && taintOf(node, OUT_OF_SERVICE)
      ? [{ source: 'node', text: `the taint ${OUT_OF_SERVICE} removes no Pod while the Node is ready`, object: ref }]
      : [];
  const failure = symptomsOf(subject, undefined).find(
    (symptom) => isComplaint(symptom) && /Kill|Stop|Unmount/.test(symptom.evidence.text),
  );
  if (failure) {
    return {
      cause: 'cleanup-failing',
      confidence: 'likely',
      detail: failure.message,
      summarise: (what) => `The kubelet fails to stop ${what}: "${quote(failure.message)}"`,
      objects: [object],
      culprit: ref,
      evidence: [failure.evidence, ...idleTaint],
      advice,
    };
  }
  if (!node) return unexplained(subject, 'no kubelet has confirmed that it stopped, and its node could not be read');
  const overdue = { ...subject, since: graph.now + graceLeft };
  const verdict = awaitingKubernetes(overdue, `the kubelet on ${name}`, 'confirm that it stopped');
  return verdict.cause === 'unknown' ? { ...verdict, evidence: [...idleTaint, ...verdict.evidence], advice } : verdict;
}

export function outOfService(name: string): Advice {
  return {
    summary:
      'Or, once you have made sure that the machine is off, declare it out of service. Take the taint off when it is back.',
    argv: ['kubectl', 'taint', 'node', name, `${OUT_OF_SERVICE}=nodeshutdown:NoExecute`],
    leaks: [
      TWO_WRITERS,
      'every Pod on the Node that does not tolerate the taint goes, and its volumes are detached by force',
    ],
  };
}

function unreachable(subject: Case, name: string, { node, state, confidence, evidence }: LostNode): Verdict {
  const { graph, object } = subject;
  const culprit = refTo(builtin.node, name);
  const verdict = (advice: Advice[]): Verdict => ({
    cause: 'node-unreachable',
    confidence,
    summarise: (what) => `No kubelet can confirm the end of ${what}: Node ${name} ${state}`,
    objects: [object],
    culprit,
    evidence: [evidence],
    advice,
  });
  if (!node) {
    const summary =
      'Kubernetes removes the Pods of a deleted Node within a minute or two. If it does not, and the machine is off, remove the Pod.';
    return verdict([forceDelete(subject, summary)]);
  }
  const alone = forceDelete(
    subject,
    'Or, if the machine is off, remove only this Pod. Its volumes stay attached for some minutes.',
  );
  if (!taintOf(node, OUT_OF_SERVICE)) {
    const revive = {
      summary: 'Bring the node back, and its kubelet will finish.',
      argv: kubectl(graph, 'describe', culprit),
    };
    return verdict([revive, outOfService(name), alone]);
  }
  const isFresh = graph.now - Math.max(subject.since, taintedBy(node)) < TAINT_WORKS_WITHIN;
  const wait = {
    summary: 'Wait for that. This command does, and changes nothing.',
    argv: ['unmoor', 'fix', ...targetArgs(graph, refOf(object))],
  };
  const check = { summary: 'Check that kube-controller-manager is running, with its Pod garbage collector.' };
  return {
    ...verdict(isFresh ? [wait] : [check, alone]),
    detail: `tainted ${isFresh}`,
    summarise: (what) =>
      `Node ${name} is already out of service, ${isFresh ? `so Kubernetes is about to remove ${what}` : `but Kubernetes has not removed ${what}`}`,
    evidence: [{ source: 'node', text: `Node ${name} has the taint ${OUT_OF_SERVICE}`, object: culprit }, evidence],
    ...(isFresh && { passes: true }),
  };
}

/** The latest time at which the taint can have been set. kubectl dates none, but few write to a Node that is lost. */
function taintedBy(node: KubeObject): number {
  const added = stringAt(taintOf(node, OUT_OF_SERVICE), 'timeAdded');
  const times = added ? [added] : (node.metadata.managedFields ?? []).flatMap(({ time }) => time ?? []);
  return Math.max(...times.map(Date.parse));
}

function forceDelete({ graph, object }: Case, summary: string): Advice {
  const hasIdentity = ownersOf(object).some(({ kind }) => kind === 'StatefulSet');
  return {
    summary,
    argv: kubectl(graph, 'delete', refOf(object), '--grace-period=0', '--force'),
    leaks: [
      'containers that still run are not stopped, and may go on writing to their volumes',
      ...(hasIdentity ? ['its StatefulSet starts another Pod under the same identity at once'] : []),
    ],
  };
}
