import { compareText, groupBy } from '../model/collections.ts';
import { recordsAt } from '../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Answer, ProbeRead } from '../snapshot/reads.ts';
import { definitionOf } from './contents.ts';
import { Graph } from './graph.ts';
import { matchesSelector } from './selectors.ts';
import { mayAdmitUpdatesOf, objectSelectorsIn } from './webhooks.ts';

export interface Probed {
  answer?: Answer;
  /** The look-alike that it was made on, if not on the object itself. */
  standIn?: KubeObject;
}

/** Each probe calls the cluster's webhooks for real, so thousands of look-alikes share a few. */
const PROBES_PER_COHORT = 3;
/** Look-alikes in more namespaces than this get one probe in each, or share one. */
const FEW_NAMESPACES = 8;

/** The objects that the user has named get their own, up to this many. */
const MOST_SINGLED_OUT = 20;

/** Gives the object dry runs of its own in this graph, since a webhook may judge it by anything that it holds. */
export function singleOut(graph: Graph, { metadata }: KubeObject): void {
  const uids = singledOut(graph);
  if (uids.size < MOST_SINGLED_OUT) uids.add(metadata.uid);
}

function singledOut(graph: Graph): Set<string> {
  return graph.memo(singleOut, '', () => new Set());
}

/** A dry run on the object or on the first of its like. A dump has no cluster to ask. */
export function probe(graph: Graph, object: KubeObject, finalizer?: string): Probed {
  if (graph.isDump) return {};
  const { namespace, uid } = object.metadata;
  const readOn = ({ metadata }: KubeObject): ProbeRead => {
    const { namespace, name, uid } = metadata;
    return { op: 'probe', kind: groupKindOf(object), namespace, name, uid, finalizer };
  };
  const ask = (subject: KubeObject): Probed => ({
    answer: graph.ask(readOn(subject)),
    standIn: subject.metadata.uid === uid ? undefined : subject,
  });
  // A recording may have only a look-alike's.
  if (singledOut(graph).has(uid) && ask(object).answer) return ask(object);
  // The namespace controller deletes in the order of names and stops at a refusal, so the first left is the refused one.
  const sample = likesOf(graph, object, namespace).slice(0, PROBES_PER_COHORT);
  const nearest = (namespace ? sample[0] : undefined) ?? object;
  const own = sample.find(({ metadata }) => metadata.uid === uid) ?? nearest;
  if (!finalizer || graph.snapshot.answerTo(readOn(own)) || !isWidespread(graph, object)) return ask(own);

  // Admission and schema rules may tell one namespace's objects from another's. Without them, one pass is enough.
  const admission = admissionOf(graph, object);
  if (admission === 'unread') return {};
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
  const cohort = cohorts.get(cohortOf(object)) ?? [];
  if (!namespace || cohort.length <= PROBES_PER_COHORT) return cohort;
  const parts = graph.memo(cohort, '', () => bySelectors(graph, cohort));
  return parts.get(object.metadata.uid) ?? [];
}

/** For each UID, those of the objects that the same webhooks and policies pick out by their labels. */
function bySelectors(graph: Graph, objects: KubeObject[]): Map<string, KubeObject[]> {
  const labelled = new Set(objects.map(({ metadata }) => JSON.stringify(metadata.labels)));
  const selectors = labelled.size > 1 ? (askAside(graph, objectSelectorsIn) ?? []) : [];
  const parts = groupBy(objects, ({ metadata }) => selectors.map((it) => matchesSelector(metadata.labels, it)).join());
  return new Map([...parts.values()].flatMap((part) => part.map(({ metadata }) => [metadata.uid, part])));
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

function admissionOf(graph: Graph, object: KubeObject): 'none' | 'possible' | 'unread' {
  return graph.memo(admissionOf, groupKindOf(object), () => {
    const resource = graph.resourceOf(object);
    if (!resource) return 'possible';
    const says = askAside(graph, (aside) => [mayAdmitUpdatesOf(aside, resource), mayHaveRules(aside, resource)]);
    if (!says) return 'unread';
    return says.every((it) => it === false) ? 'none' : 'possible';
  });
}

/** Asks a graph of its own, so that to be refused a list is no gap. Undefined until the reads have been made. */
function askAside<T>(graph: Graph, question: (aside: Graph) => T): T | undefined {
  const aside = new Graph(graph.snapshot, graph.catalogue);
  const answer = question(aside);
  for (const read of aside.wanted.values()) graph.ask(read);
  return aside.wanted.size > 0 ? undefined : answer;
}

/** An aggregated API has no CRD, and checks what it likes. */
function mayHaveRules(graph: Graph, resource: Resource): boolean {
  if (isBuiltInGroup(resource.group)) return false;
  const definition = definitionOf(graph, resource, true);
  return !definition || recordsAt(definition, 'spec.versions').some(({ hasRules }) => hasRules);
}
