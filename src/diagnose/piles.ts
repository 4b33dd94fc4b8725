// Which objects nothing accounts for. Metadata decides nearly all of it, so a healthy namespace costs no further read.
import { gitOpsManaging } from '../graph/git-ops.ts';
import type { Graph } from '../graph/graph.ts';
import { asksFor, lineageOf } from '../graph/producers.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy, indexBy } from '../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { fingerprint, isFingerprint } from '../secrets/fingerprint.ts';
import { isLookedAfter } from './compare-copies.ts';
import { hasRandomNames, historyEntriesOf, oldestFirst, stemOf } from './families.ts';

/** Objects of one kind and namespace, the oldest first. */
export type Pile = [KubeObject, ...KubeObject[]];

const FEWEST = 500;
/** An owner accounts for fewer dependents than this without having to ask for them. */
const MANY_DEPENDENTS = 100;
/** A likeness of names is weaker than an owner reference, and accounts for fewer than this. */
const MANY_NAMESAKES = 25;
/** There is one for each machine, Service or Pod. */
const NEVER_PILES = new Set(['Node', 'Endpoints', 'PodMetrics.metrics.k8s.io']);
/** These account for an object of the very same name. */
const ANCHORS = [builtin.deployment, builtin.statefulSet, builtin.node, builtin.volume];
const REVISION = /[-.]v?\d{1,5}$/;

/** The piles among `objects`, leaving out those that another finding explains. */
export function pilesAmong(graph: Graph, objects: readonly KubeObject[], explained: ReadonlySet<KubeObject>): Pile[] {
  return groupsOf(objects, ({ metadata }) => metadata.namespace, FEWEST).flatMap((neighbours) =>
    groupsOf(neighbours, ({ kind }) => kind, FEWEST)
      .flatMap((peers) => groupsOf(peers, ({ apiVersion }) => apiVersion, FEWEST))
      .flatMap((peers) => {
        const counted = peers.filter((object) => !explained.has(object) && mayPileUp(graph, object));
        return divide(unaccounted(graph, counted, neighbours));
      })
      .filter((pile) => !isLookedAfter(graph, pile)),
  );
}

function mayPileUp(graph: Graph, object: KubeObject): boolean {
  const { namespace, generateName } = object.metadata;
  // Most cluster-scoped kinds grow with the cluster: volumes, attachments, addresses, machines, roles.
  if (!namespace && (!generateName || ownersOf(object).length > 0)) return false;
  if (isTerminating(object) || NEVER_PILES.has(groupKindOf(object))) return false;
  return !historyEntriesOf(graph, object).some(({ fromUser }) => fromUser);
}

function unaccounted(graph: Graph, peers: readonly KubeObject[], neighbours: readonly KubeObject[]): KubeObject[] {
  const byOwner = groupBy(peers, (object) => ownersOf(object)[0]?.uid);
  const ownerless = byOwner.get(undefined) ?? [];
  byOwner.delete(undefined);
  const crowds = [...byOwner.values()].filter(({ length }) => length >= MANY_DEPENDENTS);
  const deployed = deployedAmong(graph, ownerless);
  const loose = notShortHistory(
    graph,
    ownerless.filter((object) => !deployed.has(object)),
  );
  if (loose.length + crowds.flat().length < FEWEST) return [];
  // An owner that cannot be read may be asking for them, and one that is gone makes them orphans.
  const unasked = crowds.filter((crowd) => lineageOf(graph, crowd[0])?.every((owner) => !asksFor(owner, crowd))).flat();
  const isPile = (rest: readonly KubeObject[]): boolean => rest.length + unasked.length >= FEWEST;
  if (!isPile(loose)) return [];
  const rest = withoutNamesake(graph, loose, neighbours);
  // Asked for last, since someone who may read one namespace may not read these.
  return isPile(rest) ? [...unasked, ...withoutNamesake(graph, rest, nodesAndVolumes(graph, rest))] : [];
}

function nodesAndVolumes(graph: Graph, loose: readonly KubeObject[]): KubeObject[] {
  return loose.length > 0 ? graph.listAll([builtin.node, builtin.volume]).objects : [];
}

/** Helm deletes what a release no longer has. A GitOps tool may not, and then every hashed name that it made stays. */
function deployedAmong(graph: Graph, objects: readonly KubeObject[]): Set<KubeObject> {
  // Neither tracks an object by a generated name: such a one has its marks from the controller that made it.
  const named = objects.filter(({ metadata }) => !metadata.generateName);
  const installed = named.filter(({ metadata }) => metadata.annotations?.['meta.helm.sh/release-name']);
  const synced = gitOpsManaging(graph, named).flatMap(({ managed }) => managed);
  const pruned = groupsOf(synced, stemOf, 1).filter((series) => series.length < FEWEST || !hasRandomNames(series));
  return new Set([...installed, ...pruned.flat()]);
}

/** Ten revisions of each of sixty releases are what a history limit leaves. */
function notShortHistory(graph: Graph, ownerless: readonly KubeObject[]): KubeObject[] {
  const seriesOf = (object: KubeObject): string | undefined =>
    REVISION.test(object.metadata.name) && historyEntriesOf(graph, object).length > 0 ? stemOf(object) : undefined;
  return [...groupBy(ownerless, seriesOf)].flatMap(([series, members]) =>
    series !== undefined && members.length < MANY_NAMESAKES ? [] : members,
  );
}

/** An object is there for another whose name it carries, as a Pod's claim or a Node's Lease is, unless many carry that name. */
function withoutNamesake(graph: Graph, loose: readonly KubeObject[], around: readonly KubeObject[]): KubeObject[] {
  const others = around.filter(({ kind }) => kind !== loose[0]?.kind);
  const nameSet = (objects: readonly KubeObject[]): Set<string> =>
    new Set(objects.map(({ metadata }) => metadata.name));
  const names = nameSet(others);
  // Two kinds that leak together under the same names must not account for each other.
  const anchors = others.filter((object) => ANCHORS.some((resource) => isKind(object, resource)));
  const twins = nameSet([...deployedAmong(graph, others), ...anchors]);
  const hidden = new Map([...names].map((name) => [fingerprint(name), name]));

  const byName = indexBy(loose, (object) => {
    const carried = textsIn(object).map((text) => (isFingerprint(text) ? (hidden.get(text) ?? text) : text));
    return [...new Set(carried)].filter((name) => (name === object.metadata.name ? twins : names).has(name));
  });
  const accounted = new Set([...byName.values()].filter(({ length }) => length < MANY_NAMESAKES).flat());
  return loose.filter((object) => !accounted.has(object));
}

/** Its name, each start and end of that, and the values of its labels and annotations. */
function textsIn({ metadata: { name, labels = {}, annotations = {} } }: KubeObject): string[] {
  const parts = [...name.matchAll(/[-.]/g)].flatMap(({ index }) => [name.slice(0, index), name.slice(index + 1)]);
  return [name, ...parts, ...Object.values(labels), ...Object.values(annotations)];
}

/** As narrowly as still makes a pile, so that the odd hand-made object beside one is not taken for a part of it. */
function divide(objects: readonly KubeObject[]): Pile[] {
  const series = groupsOf(objects, (object) => `${ownersOf(object)[0]?.uid} ${stemOf(object)}`, 1);
  const smaller = series.filter(({ length }) => length < FEWEST);
  const rests = [smaller.filter(({ length }) => length >= MANY_NAMESAKES).flat(), smaller.flat()];
  const isPile = (members: KubeObject[]): members is Pile => members.length >= FEWEST;
  return [...series, rests.find(isPile) ?? []].filter(isPile).map((pile) => pile.sort(oldestFirst));
}

function groupsOf(objects: readonly KubeObject[], keyOf: (object: KubeObject) => unknown, fewest: number): Pile[] {
  return [...groupBy(objects, keyOf).values()].filter(({ length }) => length >= fewest);
}
