import type { Graph } from '../../graph/graph.ts';
import { lookUp } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, nameKey, type Ref } from '../../model/ref.ts';
import { EARLIER_COUNT } from '../../secrets/keep-list.ts';
import type { Contribution, Records } from './situation.ts';

/** Brings a workload back at its earlier size if that is on record, and otherwise with one replica. */
export function scaleUp(graph: Graph, workload: Ref, { appliedReplicas }: Records): Contribution {
  const steps = lookUp(graph, workload)
    .filter(({ object }) => !isTerminating(object))
    .map(({ resource, object }) => {
      const sources: [source: string, count: number | undefined][] = [
        ...Object.entries(object.metadata.annotations ?? {})
          .filter(([key]) => EARLIER_COUNT.test(key))
          .map(([key, value]): [string, number] => [`its annotation ${key}`, Number(value)]),
        ['its last applied manifest', appliedReplicas.get(nameKey(workload))],
        ['its previous rollout', rolledOutCount(graph, object)],
      ];
      const [source, replicas = 1] = sources.find(([, count = 0]) => Number.isInteger(count) && count > 0) ?? [];
      const size = source ? `the count is from ${source}` : 'its earlier count is not on record';
      return { action: 'scale', resource, object, replicas, reason: `it then finishes the cleanup; ${size}` } as const;
    });
  const warnings = steps.map(
    ({ object }) => `${describeObject(object)} stays up afterwards, and acts on all the objects that it manages.`,
  );
  return { steps, warnings };
}

/** A scale to zero overwrites the note on the current ReplicaSet, and leaves those of older ones. */
function rolledOutCount(graph: Graph, workload: KubeObject): number | undefined {
  if (!isKind(workload, builtin.deployment)) return undefined;
  const noted = (set: KubeObject, key: string): number =>
    Number(set.metadata.annotations?.[`deployment.kubernetes.io/${key}`] ?? 0);
  return graph
    .list(builtin.replicaSet, { namespace: workload.metadata.namespace })
    .objects.filter((set) => ownersOf(set).some(({ uid }) => uid === workload.metadata.uid))
    .sort((a, b) => noted(b, 'revision') - noted(a, 'revision'))
    .map((set) => noted(set, 'desired-replicas'))
    .find((count) => count > 0);
}
