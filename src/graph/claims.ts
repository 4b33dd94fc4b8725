import { builtin } from '../model/builtins.ts';
import { recordsAt, stringAt, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Graph, Listing } from './graph.ts';

/** The Pods that keep a claim: every scheduled one that names it, finished or not. */
export function podsMounting(graph: Graph, { metadata: { namespace, name } }: KubeObject): Listing {
  const { objects, trust } = graph.list(builtin.pod, { namespace, whole: true });
  return { objects: objects.filter((pod) => stringAt(pod, 'spec.nodeName') && claimsOf(pod).includes(name)), trust };
}

function claimsOf(pod: KubeObject): string[] {
  return recordsAt(pod, 'spec.volumes').flatMap((volume) =>
    valueAt(volume, 'ephemeral')
      ? `${pod.metadata.name}-${volume.name}`
      : (stringAt(volume, 'persistentVolumeClaim.claimName') ?? []),
  );
}
