// A VolumeAttachment ties a volume to a Node, for as long as a Pod there needs it.

import { builtin } from '../model/builtins.ts';
import { stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf, refTo } from '../model/ref.ts';
import { kindKey } from '../snapshot/kinds.ts';
import { claimRefOf, claimsOf } from './claims.ts';
import { podsOn } from './drain.ts';
import type { Graph } from './graph.ts';

const ATTACHMENT = { kind: 'VolumeAttachment', group: 'storage.k8s.io' };

export interface Attachment {
  object: KubeObject;
  node: string;
  volume: string;
  /** The Pods on that Node that name the volume's claim. Undefined: they could not all be read. */
  users?: KubeObject[];
}

export function isAttachment(object: KubeObject): boolean {
  return groupKindOf(object) === kindKey(ATTACHMENT);
}

export function attachmentsOn(graph: Graph, node: KubeObject): Attachment[] {
  return graph
    .list(ATTACHMENT, { whole: true })
    .objects.filter((object) => stringAt(object, 'spec.nodeName') === node.metadata.name)
    .flatMap((object) => attachmentIn(graph, object) ?? []);
}

/** Undefined for an inline volume, which has no PersistentVolume. */
export function attachmentIn(graph: Graph, object: KubeObject): Attachment | undefined {
  const whole = graph.whole(object);
  const [node, volume] = ['nodeName', 'source.persistentVolumeName'].map((key) => stringAt(whole, `spec.${key}`));
  if (!node || !volume) return undefined;
  const found = graph.find(refTo(builtin.volume, volume), { whole: true });
  const claim = found.state === 'present' ? claimRefOf(found.object) : undefined;
  const { objects: pods, trust } = podsOn(graph, node);
  const users = pods.filter(
    (pod) => pod.metadata.namespace === claim?.namespace && claimsOf(pod).includes(claim?.name ?? ''),
  );
  return { object, node, volume, users: trust && found.state !== 'unknown' ? users : undefined };
}
