import { compareText, groupBy } from '../model/collections.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Answer } from '../snapshot/reads.ts';
import type { Graph } from './graph.ts';

/** Each probe calls the cluster's webhooks for real, so thousands of look-alikes share a few. */
const PROBES_PER_COHORT = 3;

/** A dry run on the object or, `borrowed`, on the first of its like. A dump has no cluster to ask. */
export function probe(graph: Graph, object: KubeObject, finalizer?: string): { answer?: Answer; borrowed: boolean } {
  if (graph.isDump) return { borrowed: false };
  const kind = groupKindOf(object);
  const { namespace } = object.metadata;
  // The namespace controller deletes in the order of names and stops at a refusal, so the first left is the refused one.
  const cohorts = graph.memo(probe, `${kind} ${namespace}`, () => {
    const siblings = graph.snapshot.entries(kind, namespace).map((entry) => entry.object);
    return groupBy(
      siblings.sort((a, b) => compareText(a.metadata.name, b.metadata.name)),
      cohortOf,
    );
  });
  const sample = cohorts.get(cohortOf(object))?.slice(0, PROBES_PER_COHORT) ?? [];
  const { name, uid } = (
    sample.find(({ metadata }) => metadata.uid === object.metadata.uid) ??
    (namespace ? sample[0] : undefined) ??
    object
  ).metadata;
  return {
    answer: graph.ask({ op: 'probe', kind, namespace, name, uid, finalizer }),
    borrowed: uid !== object.metadata.uid,
  };
}

function cohortOf(object: KubeObject): string {
  return isTerminating(object) ? `terminating ${finalizersOf(object)}` : '';
}
