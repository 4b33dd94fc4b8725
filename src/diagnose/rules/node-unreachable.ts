import { refTo } from '../../graph/contents.ts';
import { builtin } from '../../model/builtins.ts';
import { formatDuration } from '../../model/duration.ts';
import { conditionOf, stringAt } from '../../model/fields.ts';
import { refOf } from '../../model/ref.ts';
import { kubectl, quote } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Verdict } from '../diagnosis.ts';
import { awaitingKubernetes, inProgress, unexplained } from '../progress.ts';
import { isComplaint, symptomsOf } from '../symptoms.ts';

/** A Pod with a grace period stays until its kubelet confirms that it has stopped, finalizers or none. */
export function awaitingKubelet(subject: Case): Verdict | undefined {
  const { graph, object } = subject;
  if (!object.metadata.deletionGracePeriodSeconds) return undefined;
  const nodeName = stringAt(graph.whole(object), 'spec.nodeName');
  const node = nodeName ? graph.find(refTo(builtin.node, nodeName), { whole: true }) : undefined;
  const ready = node?.state === 'present' ? conditionOf(node.object, 'Ready') : undefined;
  if (nodeName && node?.state === 'absent') return unreachable(subject, nodeName, 'no longer exists', node.trust);
  if (nodeName && node?.state === 'present' && ready?.status !== 'True') {
    const state = ready
      ? `has Ready=${ready.status}${ready.message ? ` (${quote(ready.message)})` : ''}`
      : 'has never reported';
    return unreachable(subject, nodeName, state, ready?.status === 'Unknown' ? 'certain' : 'likely');
  }
  const graceLeft = Date.parse(object.metadata.deletionTimestamp ?? '') - graph.now;
  if (graceLeft > 0)
    return inProgress(subject, 'the grace period is still running', [
      { source: 'object', text: `${formatDuration(graceLeft)} of grace remain` },
    ]);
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
      culprit: nodeName ? refTo(builtin.node, nodeName) : undefined,
      evidence: [failure.evidence],
      advice: [{ summary: "Read the kubelet's and the container runtime's logs on that node." }],
    };
  }
  const overdue = { ...subject, since: graph.now + graceLeft };
  if (node?.state === 'present')
    return awaitingKubernetes(overdue, `the kubelet on ${nodeName}`, 'confirm that it stopped');
  return unexplained(subject, 'no kubelet has confirmed that it stopped, and its node could not be read', [], []);
}

function unreachable({ graph, object }: Case, name: string, state: string, confidence: Verdict['confidence']): Verdict {
  const node = refTo(builtin.node, name);
  const taint = ['kubectl', 'taint', 'node', name, 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute'];
  const twoWriters = ['if the machine still runs, two Pods may write under one identity or to one volume'];
  const exists = graph.find(node).state === 'present';
  return {
    cause: 'node-unreachable',
    confidence,
    summarise: (what) =>
      `No kubelet can confirm the end of ${what}: Node ${name} ${exists ? 'is not ready' : 'is gone'}`,
    objects: [object],
    culprit: node,
    evidence: [{ source: 'node', text: `Node ${name} ${state}`, object: node }],
    advice: exists
      ? [
          { summary: 'Bring the node back, and its kubelet will finish.', argv: kubectl(graph, 'describe', node) },
          {
            summary: 'Or, once you have made sure that the machine is off, declare it out of service.',
            argv: taint,
            leaks: twoWriters,
          },
        ]
      : [
          {
            summary:
              'Kubernetes removes the Pods of a deleted Node within a minute or two. If it does not, and the machine is off, remove the Pod.',
            argv: kubectl(graph, 'delete', refOf(object), '--grace-period=0', '--force'),
            leaks: twoWriters,
          },
        ],
  };
}
