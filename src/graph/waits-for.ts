// What a finalizer waits for. No product is known here: an edge follows a convention, or the catalogue declares it.

import { holdsFor } from '../catalogue/field-tests.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { isTerminating, type KubeObject, ownerUidsOf } from '../model/object.ts';
import { groupOf, nameKey, nameKeyOf, type Ref, refOf } from '../model/ref.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import { childEntriesOf, parentLabelOn } from './children.ts';
import { everything, terminatingContainerOf } from './contents.ts';
import { deployedBy, destructiveEntry } from './deployed.ts';
import type { Graph } from './graph.ts';
import { objectsNamedIn } from './named-objects.ts';
import { liveOwnersOf } from './owners.ts';
import { kindsBeside, projectOf } from './projects.ts';
import { looseReferencesOf } from './references.ts';
import { type Referrer, referrerIndex } from './referrers.ts';
import { terminatingInView } from './terminating.ts';

/** Why an edge is believed, from the weakest reason to the strongest. In a cycle, the weakest gives way. */
export const BASES = [
  /**
   * It refers to a terminating object, but has a trouble of its own, or its namespace deleted them both. Or the name is
   * among the fields of a log entry, which may only be context.
   */
  'coincidence',
  /** A terminating object of the same project refers to it. */
  'referrer',
  /** Its spec refers to an object that was deleted after it, and so probably by its controller. */
  'referent',
  /** Its status, where a controller records what it made, refers to a terminating object. */
  'record',
  /** Its controller's words name the object. */
  'named',
  /** The object refers to it, and the finalizer's name or the controller's words say that it protects what is in use. */
  'user',
  /** The object is terminating, and is its dependent, its child by a label, or something that it deployed. */
  'child',
  /** The catalogue, or an annotation of our runtime, says so. */
  'declared',
] as const;

export type Basis = (typeof BASES)[number];

export interface Edge {
  /** Terminating, unless the basis is `declared`, `user` or `named`. */
  to: KubeObject;
  basis: Basis;
  /** For people, of `to`: `refers to it in spec.pool`. */
  how: string;
  /** It is inferred, and leads into another project, whose objects may share a name by chance. */
  isForeign?: boolean;
}

/** What is known of the finalizer's controller. */
export interface Testimony {
  /** Nothing else explains why the finalizer stays, so that it is worth following a hunch. */
  isUnexplained: boolean;
  /** What it has said of the object, the latest first. */
  messages: string[];
  /** The latest of them that is a wait or a complaint. */
  objection?: string;
  /** The latest that is a wait. */
  wait?: { message: string; line?: string; on?: Ref };
}

interface Waiter extends Testimony {
  graph: Graph;
  object: KubeObject;
  finalizer: string;
}

const PROTECTING = /in-?use|usage|protect|exists|referenced|dependen/i;
const IN_USE = /in[- ]?use|(used|referenced) by|depend[ea]n|still (has|used|ref|exist)|to be (deleted|removed)/i;
const MOST_MESSAGES = 5;
const MOST_GENERATIONS = 8;

/** One edge to each object that this finalizer waits for, with the strongest reason to think so. */
export function waitsFor(graph: Graph, object: KubeObject, finalizer: string, testimony: Testimony): Edge[] {
  const messages = [...new Set(testimony.messages)].slice(0, MOST_MESSAGES);
  const waiter = { ...testimony, messages, graph, object, finalizer };
  readSurroundings(waiter);
  const inferred = [children, users, named, logged, referents, referrers]
    .flatMap((find) => find(waiter))
    .map((edge): Edge => ({ ...edge, isForeign: !isKin(waiter, edge.to) }))
    .concat(deployed(waiter));
  const above = inferred.length > 0 ? selfAndAbove(graph, object) : [];
  const edges = [
    ...declaredWaits(graph, object, finalizer),
    ...announced(waiter),
    ...inferred.filter(({ to }) => !isAmong(above, to)),
  ];
  edges.sort((a, b) => strengthOf(b) - strengthOf(a));
  const all = uniqueBy(edges, ({ to }) => to.metadata.uid).map((edge) => pastItsOwner(graph, edge, object));
  // While a controller takes its children down, what else refers to their parent is waiting its turn.
  const isTakingDown = all.some(({ basis }) => basis === 'child');
  return all.filter(({ to, basis }) => !(isTakingDown && basis === 'user' && !isTerminating(to)));
}

export function strengthOf({ basis }: Pick<Edge, 'basis'>): number {
  return BASES.indexOf(basis);
}

/** The objects that refer to this one, and that the catalogue says its finalizer waits for. It need not be terminating. */
export function declaredWaits(graph: Graph, object: KubeObject, finalizer: string): Edge[] {
  const awaited = graph.entryFor(object, finalizer)?.waitsFor ?? [];
  return awaited.flatMap((item) => {
    const { kind, while: tests } = typeof item === 'string' ? { kind: item, while: undefined } : item;
    const resource = graph.kinds.get(kind);
    return (resource ? referrerIndex(graph, object.metadata.namespace, [resource]).of(refOf(object)) : [])
      .filter((referrer) => !tests || holdsFor(referrer.object, tests))
      .map((referrer) => fromReferrer(referrer, 'declared'));
  });
}

function announced({ graph, wait }: Waiter): Edge[] {
  const to = wait?.on && graph.get(wait.on);
  return to ? [{ to, basis: 'declared', how: 'has to go first' }] : [];
}

/** What it waits for could be anywhere, which is too much to read. Beyond its namespace, only its project's kinds are. */
function readSurroundings({ graph, object, finalizer, isUnexplained }: Waiter): void {
  const { namespace } = object.metadata;
  if (namespace) everything(graph, namespace);
  for (const { child, nameLabel, namespaceLabel } of childEntriesOf(graph, object)) {
    const resource = graph.kinds.get(child);
    const home = resource?.namespaced && !namespaceLabel ? namespace : undefined;
    if (resource) graph.list(resource, { namespace: home, hint: { labelSelector: nameLabel } });
  }
  if (namespace && !(isUnexplained && isSettled(graph))) return;
  for (const resource of kindsBeside(graph, object, finalizer)) graph.list(resource);
}

/** Until the first reads have come back, every finalizer looks unexplained. */
function isSettled(graph: Graph): boolean {
  return graph.memo(isSettled, '', () => graph.wanted.size === 0 || graph.isDump);
}

function children({ graph, object }: Waiter): Edge[] {
  const { name, uid } = object.metadata;
  const inView = terminatingInView(graph);
  const tied = inView.children.of(object).flatMap(({ object: to, tie }): Edge[] => {
    const how = { owner: 'is its dependent', label: 'names it in a label', implied: '', volume: '' }[tie];
    return how ? [{ to, basis: 'child', how }] : [];
  });
  const labelled = [name, uid].flatMap(inView.labelled).flatMap((to): Edge[] => {
    const key = parentLabelOn(graph, to, object);
    return key ? [{ to, basis: 'child', how: `names it in the label ${key}` }] : [];
  });
  const further = inView.below(uid).map((to): Edge => ({ to, basis: 'child', how: 'is a dependent of its dependent' }));
  return [...tied, ...labelled, ...further];
}

function deployed({ graph, object, finalizer, isUnexplained }: Waiter): Edge[] {
  const prune = destructiveEntry(graph, object, finalizer)?.prunes;
  if (!prune) return [];
  // To find objects by their labels takes a list of every kind.
  const labels = isUnexplained && isSettled(graph) ? prune.labels : undefined;
  return deployedBy(graph, object, { ...prune, labels })
    .objects.filter(isTerminating)
    .map((to) => ({ to, basis: 'child', how: 'was deployed by it' }));
}

/** A living user is a cause, and so takes more: words that say so, or else no other explanation. */
function users(waiter: Waiter): Edge[] {
  const { graph, object, finalizer, messages, wait, isUnexplained } = waiter;
  const isProtecting = PROTECTING.test(finalizer);
  // The catalogue knows better, also where it finds none.
  const isDeclared = graph.entryFor(object, finalizer)?.waitsFor;
  if (isDeclared || !(isProtecting || messages.some((message) => IN_USE.test(message)))) return [];
  const countsLiving = (wait && IN_USE.test(wait.message)) || (isProtecting && isUnexplained);
  return referrersIn(waiter, () => true)
    .filter(({ object: user }) => !isPartOf(waiter, user))
    .map((referrer) => pastItsOwner(graph, fromReferrer(referrer, 'user'), object))
    .filter(({ to }) => countsLiving || isTerminating(to));
}

function referrers(waiter: Waiter): Edge[] {
  const { graph, object, isUnexplained } = waiter;
  const isOther = ({ metadata }: KubeObject): boolean => metadata.uid !== object.metadata.uid;
  return (isUnexplained ? referrersIn(waiter, (kind) => terminatingInView(graph).ofKind(kind).some(isOther)) : [])
    .filter((referrer) => isTerminating(referrer.object))
    .map((referrer) => fromReferrer(referrer, 'referrer'));
}

/** One whose status refers to it has made it or seen it, and does not use it. */
function referrersIn({ graph, object, finalizer }: Waiter, isWanted: (kind: string) => boolean): Referrer[] {
  const resources = kindsBeside(graph, object, finalizer).filter((resource) => isWanted(kindKey(resource)));
  return referrerIndex(graph, object.metadata.namespace, resources, looseReferencesOf)
    .of(refOf(object))
    .filter(({ reference }) => !reference.path.startsWith('status.'));
}

function fromReferrer({ object, reference }: Referrer, basis: Basis): Edge {
  return { to: object, basis, how: `refers to it in ${reference.path}` };
}

/** A living object counts only where the words say that it is in the way. Nodes and namespaces only say where. */
function named(waiter: Waiter): Edge[] {
  const { graph, object, messages, objection = '' } = waiter;
  // A cloud's `vault "prod"` is not the Vault of some other project, unless the words are those of a wait.
  const terminating = messages.flatMap((message) =>
    objectsNamedIn(graph, message, object).filter(
      (it) => isTerminating(it) && (isKin(waiter, it) || message === waiter.wait?.message || IN_USE.test(message)),
    ),
  );
  const inTheWay = (IN_USE.test(objection) ? objectsNamedIn(graph, objection, object) : []).filter(
    (it) => !isKind(it, builtin.node) && !isKind(it, builtin.namespace) && !refersTo(waiter, it),
  );
  return [...terminating, ...inTheWay].map((to) => ({ to, basis: 'named', how: 'is named by its controller' }));
}

/** A structured log gives what it waits for in a field, beside the names of the object's owners. */
function logged({ graph, object, wait }: Waiter): Edge[] {
  if (!wait?.line) return [];
  const context = new Set(selfAndAbove(graph, object).map(({ metadata }) => metadata.name));
  const names = [...new Set(wait.line.replace(wait.message, '').split(/[^\w.-]+/))].filter((it) => !context.has(it));
  return names
    .flatMap(terminatingInView(graph).named)
    .filter(({ metadata: { namespace } }) => !namespace || namespace === (object.metadata.namespace ?? namespace))
    .filter((to) => !isKind(to, builtin.namespace))
    .map((to) => ({ to, basis: 'coincidence', how: "is named in its controller's log" }));
}

function referents({ graph, object, finalizer, isUnexplained }: Waiter): Edge[] {
  // An inventory may tell of another cluster, or of objects that stay, and `deployed` knows which.
  const inventory = graph.entryFor(object, finalizer)?.prunes?.inventory;
  return looseReferencesOf(graph, graph.whole(object) ?? object).flatMap(({ to: ref, path, optional }): Edge[] => {
    const to = optional || path === inventory ? undefined : graph.get(ref);
    if (!to || !isTerminating(to)) return [];
    const edge = (basis: Basis): Edge[] => [{ to, basis, how: `is what its ${path} refers to` }];
    if (path.startsWith('status.')) return edge('record');
    const container = terminatingContainerOf(graph, to);
    // A namespace deletes its content in no useful order.
    if (container && container === terminatingContainerOf(graph, object))
      return isUnexplained ? edge('coincidence') : [];
    const isLater = (to.metadata.deletionTimestamp ?? '') >= (object.metadata.deletionTimestamp ?? '');
    return isLater ? edge(isUnexplained ? 'referent' : 'coincidence') : [];
  });
}

/** It is of Kubernetes' own kinds, or of the waiter's project, or they are tied by an owner reference. */
function isKin({ object, finalizer }: Waiter, other: KubeObject): boolean {
  const group = groupOf(other.apiVersion);
  return (
    isBuiltInGroup(group) ||
    [finalizer, groupOf(object.apiVersion)].map(projectOf).includes(projectOf(group)) ||
    ownerUidsOf(other).includes(object.metadata.uid)
  );
}

/** The two halves of a pair refer to each other, and a dependent to its owner. Neither is a user. */
function isPartOf(waiter: Waiter, other: KubeObject): boolean {
  return refersTo(waiter, other) || ownerUidsOf(other).includes(waiter.object.metadata.uid);
}

function refersTo({ graph, object }: Waiter, other: KubeObject): boolean {
  const key = nameKeyOf(other);
  return looseReferencesOf(graph, graph.whole(object) ?? object).some(({ to }) => nameKey(to) === key);
}

/** The object, and the container and the owners that wait for it rather than it for them. */
function selfAndAbove(graph: Graph, object: KubeObject): KubeObject[] {
  const all = [object, terminatingContainerOf(graph, object) ?? []].flat();
  let generation = [object];
  for (let count = 0; count < MOST_GENERATIONS; count++) {
    const uids = new Set(generation.flatMap(ownerUidsOf));
    generation = [...uids].flatMap((uid) => graph.snapshot.entryWithUid(uid)?.object ?? []);
    all.push(...generation);
  }
  return all;
}

function isAmong(objects: readonly KubeObject[], { metadata: { uid } }: KubeObject): boolean {
  return objects.some(({ metadata }) => metadata.uid === uid);
}

/** A living object goes when its only owner does, so the wait is for that owner if it is terminating. */
function pastItsOwner(graph: Graph, edge: Edge, waiter: KubeObject): Edge {
  const [owner, ...others] = isTerminating(edge.to) ? [] : liveOwnersOf(graph, edge.to);
  if (!owner || others.length > 0 || !isTerminating(owner)) return edge;
  const isAbove = isAmong(selfAndAbove(graph, waiter), owner);
  return isAbove ? edge : { ...edge, to: owner, how: `owns a ${edge.to.kind} that ${edge.how}` };
}
