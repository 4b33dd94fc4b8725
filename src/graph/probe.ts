import { compareText, groupBy } from '../model/collections.ts';
import { recordsAt } from '../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Answer, ProbeRead } from '../snapshot/reads.ts';
import { definitionOf } from './contents.ts';
import { Graph } from './graph.ts';
import { mayAdmitUpdatesOf } from './webhooks.ts';

export interface Probed {
  answer?: Answer;
  borrowed: boolean;
}

/** Each probe calls the cluster's webhooks for real, so thousands of look-alikes share a few. */
const PROBES_PER_COHORT = 3;
/** Look-alikes in more namespaces than this get one probe in each, or share one. */
const FEW_NAMESPACES = 8;

/** A dry run on the object or, `borrowed`, on the first of its like. A dump has no cluster to ask. */
export function probe(graph: Graph, object: KubeObject, finalizer?: string): Probed {
  if (graph.isDump) return { borrowed: false };
  const { namespace, uid } = object.metadata;
  const readOn = ({ metadata }: KubeObject): ProbeRead => {
    const { namespace, name, uid } = metadata;
    return { op: 'probe', kind: groupKindOf(object), namespace, name, uid, finalizer };
  };
  const ask = (subject: KubeObject): Probed => ({
    answer: graph.ask(readOn(subject)),
    borrowed: subject.metadata.uid !== uid,
  });
  // The namespace controller deletes in the order of names and stops at a refusal, so the first left is the refused one.
  const sample = likesOf(graph, object, namespace).slice(0, PROBES_PER_COHORT);
  const nearest = (namespace ? sample[0] : undefined) ?? object;
  const own = sample.find(({ metadata }) => metadata.uid === uid) ?? nearest;
  if (!finalizer || graph.snapshot.answerTo(readOn(own)) || !isWidespread(graph, object)) return ask(own);

  // Admission and schema rules may tell one namespace's objects from another's. Without them, one pass is enough.
  const admission = admissionOf(graph, object);
  if (admission === 'unread') return { borrowed: false };
  if (admission === 'possible' || graph.snapshot.answerTo(readOn(nearest))) return ask(nearest);
  const shared = ask(likesOf(graph, object)[0] ?? object);
  return shared.answer?.failure || shared.answer?.allowed === false ? ask(nearest) : shared;
}

function likesOf(graph: Graph, object: KubeObject, namespace?: string): KubeObject[] {
  const kind = groupKindOf(object);
  const cohorts = graph.memo(likesOf, `${kind} ${namespace}`, () => {
    const siblings = graph.snapshot.entries(kind, namespace).map((entry) => entry.object);
    const order = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
      compareText(a.namespace ?? '', b.namespace ?? '') || compareText(a.name, b.name);
    return groupBy(siblings.sort(order), cohortOf);
  });
  return cohorts.get(cohortOf(object)) ?? [];
}

function cohortOf(object: KubeObject): string {
  return isTerminating(object) ? `terminating ${finalizersOf(object)}` : '';
}

function isWidespread(graph: Graph, object: KubeObject): boolean {
  if (!isTerminating(object)) return false;
  const key = `${groupKindOf(object)} ${cohortOf(object)}`;
  const homes = (): Set<unknown> => new Set(likesOf(graph, object).map(({ metadata }) => metadata.namespace));
  return graph.memo(isWidespread, key, () => homes().size > FEW_NAMESPACES);
}

/** Asked of a graph of its own: to be refused these lists is no gap, and only costs more probes. */
function admissionOf(graph: Graph, object: KubeObject): 'none' | 'possible' | 'unread' {
  return graph.memo(admissionOf, groupKindOf(object), () => {
    const [aside, resource] = [new Graph(graph.snapshot, graph.catalogue), graph.resourceOf(object)];
    const says = resource && [mayAdmitUpdatesOf(aside, resource), mayHaveRules(aside, resource)];
    for (const read of aside.wanted.values()) graph.ask(read);
    if (aside.wanted.size > 0) return 'unread';
    return says?.every((it) => it === false) ? 'none' : 'possible';
  });
}

/** An aggregated API has no CRD, and checks what it likes. */
function mayHaveRules(graph: Graph, resource: Resource): boolean {
  if (isBuiltInGroup(resource.group)) return false;
  const definition = definitionOf(graph, resource, true);
  return !definition || recordsAt(definition, 'spec.versions').some(({ hasRules }) => hasRules);
}
