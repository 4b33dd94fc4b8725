import { builtin, isKind } from '../model/builtins.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { namespaceState, terminatingContainerOf } from './contents.ts';
import type { Graph } from './graph.ts';
import { hasEnded } from './runnable.ts';

const BINDING =
  "a new one would lose the binding, and the volume's data could be deleted. Set the reclaim policy to Retain first";
const SNAPSHOT = 'a new one would lose the binding, and the stored snapshot could be deleted';
const UNSAFE: Record<string, string> = {
  PersistentVolumeClaim: `${BINDING}, and bind a new claim to the volume`,
  PersistentVolume: `${BINDING}; a bound volume keeps working while it is terminating`,
  'VolumeSnapshot.snapshot.storage.k8s.io': SNAPSHOT,
  'VolumeSnapshotContent.snapshot.storage.k8s.io': SNAPSHOT,
  Namespace: 'it has to be empty before it can go, so its content would be lost',
  'CustomResourceDefinition.apiextensions.k8s.io':
    'it has to have no instances before it can go, so they would be lost',
};

/** Why an object could not go and be created again without loss. */
export function whyNotRecreatable(graph: Graph, object: KubeObject): string | undefined {
  return UNSAFE[groupKindOf(object)] ?? whyNoPlaceFor(graph, object);
}

/** The same for a rescue, which sees to the binding of a claim and its volume. */
export function whyNotRescuable(graph: Graph, object: KubeObject): string | undefined {
  if (isKind(object, builtin.pod) && hasEnded(object)) return 'it has finished, and a new Pod would run again';
  return (isKind(object, builtin.claim, builtin.volume) ? whyNoPlaceFor : whyNotRecreatable)(graph, object);
}

export function whyNoPlaceFor(graph: Graph, object: KubeObject): string | undefined {
  const container = terminatingContainerOf(graph, object);
  const what = container && (isKind(container, builtin.crd) ? 'CRD' : 'namespace');
  if (what) return `its ${what} is being deleted, so it could not be created again`;
  const { namespace } = object.metadata;
  const isStranded = namespace && namespaceState(graph, namespace) === 'absent';
  return isStranded ? 'its namespace is gone, so it could not be created again' : undefined;
}
