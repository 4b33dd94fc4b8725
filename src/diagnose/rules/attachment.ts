// From a volume's attachment on to the Node that has it.

import { type Attachment, attachmentIn, attachmentsOn, isAttachment } from '../../graph/attachments.ts';
import { isUnschedulable, taintOf } from '../../graph/drain.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObjects, refOf, refTo } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { kubectl } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { lostNode, OUT_OF_SERVICE, outOfService } from './node-unreachable.ts';

/** Why Kubernetes has not asked for the volume to be detached. To delete the attachment is the last resort. */
export function stillAttached(graph: Graph, attachment: Attachment): Pick<Verdict, 'evidence' | 'advice'> {
  const { object, node: name, volume, users = [] } = attachment;
  const node = refTo(builtin.node, name);
  const lost = lostNode(graph, name);
  const use = users.length > 0 ? `, for ${describeObjects(users)}` : '';
  const attached: Evidence = {
    source: 'reference',
    text: `volume ${volume} is attached to Node ${name}${use}`,
    object: node,
  };
  const detach: Advice = {
    summary: 'Once you have made sure that the machine does not have it mounted, delete the attachment.',
    argv: kubectl(graph, 'delete', refOf(object)),
    leaks: ['to detach a volume that is mounted may corrupt its data'],
  };
  if (lost && !lost.node) return { evidence: [lost.evidence, attached], advice: [detach] };
  const [user] = users;
  const summary = lost
    ? 'Bring the node back, and its kubelet will unmount the volume.'
    : user
      ? 'The volume is detached once no Pod on that Node uses it.'
      : "It is detached once the kubelet has unmounted it. Read the logs of the kubelet and of the driver's Pod on that Node.";
  const canTaint = lost?.node && !taintOf(lost.node, OUT_OF_SERVICE);
  return {
    evidence: lost ? [lost.evidence, attached] : [attached],
    advice: [
      { summary, argv: kubectl(graph, 'describe', user && !lost ? refOf(user) : node) },
      ...(canTaint ? [outOfService(name)] : user ? [] : [detach]),
    ],
  };
}

/** For an attachment that nobody has deleted: Kubernetes waits for the word of a kubelet that cannot give it. */
export function attachedToLostNode(graph: Graph, object: KubeObject): Verdict | undefined {
  const attachment = isAttachment(object) ? attachmentIn(graph, object) : undefined;
  const lost = attachment && lostNode(graph, attachment.node);
  if (!attachment || !lost?.hasReported) return undefined;
  return {
    ...stillAttached(graph, attachment),
    cause: 'node-unreachable',
    confidence: 'likely',
    detail: 'attached',
    summarise: (what) => `No kubelet can unmount the volume of ${what}: Node ${attachment.node} ${lost.state}`,
    objects: [object],
    culprit: refTo(builtin.node, attachment.node),
  };
}

/** What keeps volumes on a lost Node, and so from the Pods that replace its own. A drain answers for a cordoned one. */
export function attachmentsLostWith(graph: Graph, node: KubeObject): KubeObject[] {
  if (isUnschedulable(node) || !lostNode(graph, node.metadata.name)?.hasReported) return [];
  return attachmentsOn(graph, node).flatMap(({ object, users }) =>
    isTerminating(object) || users?.length === 0 ? object : [],
  );
}

/** A driver detaches without the Node's help, so the Node is blamed only when nothing else explains the wait. */
export function withNodeOfAttachment({ graph, object }: Case, verdict: Verdict): Verdict {
  const name = isAttachment(object) ? stringAt(graph.whole(object), 'spec.nodeName') : undefined;
  if (!name) return verdict;
  const node = refTo(builtin.node, name);
  const lost = lostNode(graph, name);
  const attached: Evidence = { source: 'reference', text: `the volume is attached to Node ${name}`, object: node };
  const culprit = verdict.culprit ?? (lost && verdict.cause === 'unknown' ? node : undefined);
  return { ...verdict, culprit, evidence: [...verdict.evidence, attached, ...(lost ? [lost.evidence] : [])] };
}
