// Who serves a finalizer: every candidate is weighed, those that cannot be it are ruled out, and the rest are ranked.
import { compareText } from '../model/collections.ts';
import { type KubeObject, ownersOf, uidOf } from '../model/object.ts';
import { describeRef, nameKey } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource } from '../model/resource.ts';
import { candidatesFor, strayPodOf, tenantsOf } from './candidates.ts';
import { type Clues, cluesTo, isKnownLease, leaseNameOf } from './clues.ts';
import { jointTrust } from './confidence.ts';
import { definitionOf } from './contents.ts';
import type { Graph } from './graph.ts';
import { type Candidate, fitsEntry, helmReleaseOf, identityOf, programNames, runSameProgram } from './identity.ts';
import { isHeldBy, type Leadership, leaderships, workloadNameOf } from './leases.ts';
import { isCompanionName, isSiblingName, mentions, phrasesOf, spellsAny } from './names.ts';
import { hasAnotherJob, leavesKindToOthers, onlyUsesKind, servesOtherDriver } from './products.ts';
import { isForUsers, type Writers, writersOf } from './rbac.ts';
import { subjectOf, WEIGHTS, type Weighed, weigh } from './signals.ts';
import { emptyServices, formerLeaders } from './vacancies.ts';
import { watchesOtherThan, workloadsOf } from './workloads.ts';

export type FinalizerController = Weighed;

export interface Attribution extends Clues {
  /** `namespace/name` of the Helm release that installed the kind's CRD. */
  release?: string;
  /** The Leases that are tied to the finalizer, but for those that another workload holds. */
  leases: Leadership[];
  /** The best candidates, which are equally good. One with no workload is the place that a controller had. */
  controllers: FinalizerController[];
  /** Installed candidates that cannot be told from the best with any confidence. */
  rivals: FinalizerController[];
  /** Workloads with a like name and no rights. One is the controller only if it misses them. */
  namesakes: FinalizerController[];
  /** How sure it is that `controllers` holds the right one. */
  confidence: Confidence;
  /** Left out when workloads or RBAC could not be read, so that the controller may be out of sight. */
  trust?: Confidence;
}

/** Rights that were made for a custom kind reach this alone. Any others also need a name. */
export const PLAUSIBLE = 3;
const CONVINCING = 5;
const CLEAR_LEAD = 2;

export function attribute(graph: Graph, object: KubeObject, finalizer: string): Attribution {
  const clues = cluesTo(graph, object, finalizer);
  const { namespace } = object.metadata;
  return graph.memo(clues, `in ${namespace}`, () => {
    const resource = graph.resourceOf(object);
    if (!resource || clues.entry?.controller.builtIn)
      return { ...clues, leases: [], controllers: [], rivals: [], namesakes: [], confidence: 'possible' };

    const writers = writersOf(graph, resource, namespace);
    // A namespace matters only through its own roles, and most have none for the kind.
    const rights = [...writers.grants.map(({ binding }) => binding), ...writers.unboundRoles];
    const scope = rights.some(({ metadata }) => metadata.namespace) ? namespace : '';
    const elsewhere = namespace ? confined(graph).filter((workload) => watchesOtherThan(workload, namespace)) : [];
    const key = `${scope} ${writers.trust} ${elsewhere.map(uidOf)}`;
    return graph.memo(clues, key, () => choose(graph, resource, writers, clues, elsewhere));
  });
}

/** The workloads that are told to serve some namespaces only. */
function confined(graph: Graph): KubeObject[] {
  return graph.memo(confined, '', () => workloadsOf(graph).objects.filter((it) => watchesOtherThan(it, '')));
}

/** All that may be the controller, for decisions that must not rest on a narrow lead. */
export function contendersIn({ controllers, rivals }: Attribution): FinalizerController[] {
  return [...controllers, ...rivals];
}

/** One search for a controller. */
interface Search extends Clues {
  graph: Graph;
  resource: Resource;
  writers: Writers;
  release?: string;
}

/** `elsewhere` has the workloads that serve other namespaces, as another install of the same operator does. */
function choose(
  graph: Graph,
  resource: Resource,
  writers: Writers,
  clues: Clues,
  elsewhere: KubeObject[],
): Attribution {
  const crd = definitionOf(graph, resource);
  const release = crd && helmReleaseOf(crd);
  const search = { ...clues, graph, resource, writers, release };
  const all = candidatesIn(search).filter(({ workload }) => !workload || !elsewhere.includes(workload));
  const able = all.filter((one) => one.workload && isPlausible(search, one) && hasHadRights(search, one));
  const installed = able.filter((one) => !leavesKindToOthers(graph, one, able, resource));
  const ranked = [...installed, ...vacancyAmong(search, all, installed)].sort(byScore);

  const best = ranked[0]?.score ?? 0;
  const controllers = ranked.filter(({ score }) => score === best);
  // Where only an account's name says that a workload is missing, the account may have been made for its guests.
  const guests = controllers.flatMap((one) =>
    one.workload || one.vacancy || one.isNamed ? [] : tenantsOf(graph, one.account),
  );
  const isRival = (one: Weighed): boolean =>
    one.score > best - CLEAR_LEAD ||
    guests.some((guest) => guest === one.workload) ||
    (one.grants.length > 0 && !one.isCompanion && controllers.some((other) => runSameProgram(one, other)));
  const rivals = installed.filter((one) => one.score < best && isRival(one));
  return {
    ...clues,
    release,
    controllers,
    rivals,
    namesakes: all.filter((one) => mayMissRights(search, one) && !installed.includes(one)).sort(byScore),
    leases: leaderships(graph).filter(
      (it) => isTied(clues, it) && !isHeldByOther(graph, it, [...controllers, ...rivals]),
    ),
    confidence: confidenceIn(controllers, rivals, clues),
    trust: jointTrust([writers, workloadsOf(graph)]),
  };
}

function weighed({ graph, resource, writers, release, ...clues }: Search, candidate: Candidate): Weighed {
  const { workload, vacancy } = candidate;
  const held = leaderships(graph).filter((it) =>
    workload ? isHeldBy(it, workload.metadata) : it.lease === vacancy?.trace,
  );
  const leases = held.map(({ lease }) => lease);
  return weigh(candidate, clues, { resource, release, unboundRoles: writers.unboundRoles, leases });
}

function candidatesIn(search: Search): Weighed[] {
  const { graph, writers, entry, phrases, manager = '' } = search;
  const isMentioned = mentions([...phrases, manager, ...writers.unboundRoles.map(({ metadata }) => metadata.name)]);
  // Most workloads have nothing to do with it, and weighing is costly.
  const isRelated = (one: Candidate): boolean =>
    one.grants.length > 0 || isMentioned(programNames(one)) || (entry !== undefined && fitsEntry(one, entry));
  return candidatesFor(graph, writers.grants)
    .filter(isRelated)
    .map((candidate) => {
      const one = weighed(search, candidate);
      const pod = one.workload || one.score < PLAUSIBLE ? undefined : strayPodOf(graph, one.account).pod;
      return pod ? weighed(search, { ...candidate, workload: pod }) : one;
    });
}

function isPlausible(search: Search, one: Weighed): boolean {
  const { graph, resource, entry, driver, manager, phrases } = search;
  if (one.score < PLAUSIBLE) return false;
  // The CSIDriver of a removed driver went with it, so a vacancy has to be named for this one.
  if (driver && (one.workload ? servesOtherDriver(graph, one, driver) : !one.isOfDriver)) return false;
  if (hasAnotherJob(graph, one, entry)) return false;
  if (manager && !one.isNamed && identityOf(one).own.some((name) => isSiblingName(name, manager, phrases)))
    return false;
  return one.likeness > 0 || !onlyUsesKind(graph, one, resource);
}

/** A name alone does not make a controller of a workload that cannot edit the kind. */
function hasHadRights(search: Search, one: Weighed): boolean {
  if (one.grants.length > 0) return true;
  if (!isNamesake(search, one)) return false;
  return one.hasLostBinding || !search.writers.trust || (one.isItself && !servesOwnNamespace(search, one));
}

/** An operator that has only Roles is installed once for each namespace, and every install has the same name. */
function servesOwnNamespace({ graph, resource }: Search, { account }: Weighed): boolean {
  const { grants } = writersOf(graph, resource, resource.namespaced ? account.namespace : undefined);
  return grants.some((grant) => nameKey(grant.account) === nameKey(account));
}

/** What ships beside a controller, or what that deploys for an object, is named after it and never had the rights. */
function isNamesake(search: Search, one: Weighed): boolean {
  const { workload, account, grants, likeness, isCompanion } = one;
  if (!workload || grants.length > 0 || isCompanion) return false;
  if (ownersOf(workload).some(({ kind }) => kind === search.resource.kind)) return false;
  return one.isItself || one.hasLostBinding || (likeness >= WEIGHTS.phrase.program && account.name !== 'default');
}

/** A framework's finalizer names no operator. A role for the kind that is bound to nobody may still lead to one. */
function mayMissRights(search: Search, one: Weighed): boolean {
  const { workload, grants, isCompanion } = one;
  if (!workload || grants.length > 0 || isCompanion) return false;
  const release = helmReleaseOf(workload);
  const cameWithIt = (role: KubeObject): boolean =>
    release ? helmReleaseOf(role) === release : spellsAny(phrasesOf(workload.metadata.name), [role.metadata.name]);
  return isNamesake(search, one) || search.writers.unboundRoles.some((role) => !isForUsers(role) && cameWithIt(role));
}

/** The place of a controller that is not installed. Several would all say the same, so the best speaks for them. */
function vacancyAmong(search: Search, all: readonly Weighed[], installed: readonly Weighed[]): Weighed[] {
  const { graph, writers, entry, manager } = search;
  // Services are worth a read only when the controller has a known name, and its siblings alone are in view.
  const isSought = Boolean(manager ?? entry?.controller.workloads) && !installed.some(({ isItself }) => isItself);
  const homes = new Set(
    installed.flatMap(({ account, likeness }) => (isSought && likeness ? [account.namespace] : [])),
  );
  const traces = [
    ...formerLeaders(graph, writers.grants),
    ...[...homes].flatMap((namespace) => emptyServices(graph, namespace, writers.grants)),
  ].map((trace) => weighed(search, trace));
  return [...traces.filter(({ likeness }) => likeness > 0), ...all.filter(({ workload }) => !workload)]
    .filter((vacancy) => isPlausible(search, vacancy) && !installed.some((other) => fills(other, vacancy)))
    .sort(byScore)
    .slice(0, 1);
}

/** A reinstall leaves the old binding and the old Lease behind, so they count only if they fit clearly better. */
function fills(installed: Weighed, vacancy: Weighed): boolean {
  return !installed.isCompanion && installed.likeness > vacancy.likeness - CLEAR_LEAD;
}

function byScore(a: Weighed, b: Weighed): number {
  return b.score - a.score || compareText(describeRef(subjectOf(a)), describeRef(subjectOf(b)));
}

function isTied(clues: Clues, leadership: Leadership): boolean {
  const { lease } = leadership;
  if (isKnownLease(clues, lease)) return true;
  // What ships beside a controller elects a leader of its own.
  if (clues.driver || isCompanionName(workloadNameOf(leadership) ?? '', clues.phrases)) return false;
  return spellsAny(clues.phrases, [leaseNameOf(lease.metadata)]);
}

function isHeldByOther(graph: Graph, leadership: Leadership, contenders: readonly Weighed[]): boolean {
  const holder = workloadsOf(graph).objects.find(({ metadata }) => isHeldBy(leadership, metadata));
  return holder !== undefined && !contenders.some(({ workload }) => workload === holder);
}

function confidenceIn([best, tied]: Weighed[], rivals: Weighed[], { entry, isNative, driver }: Clues): Confidence {
  if (!best || tied || rivals.length > 0 || best.isCompanion || (driver && !best.isOfDriver)) return 'possible';
  const isNotAsKnown = entry?.controller.workloads && best.workload && !best.isNamed;
  if (best.score >= CONVINCING && best.likeness > 0 && !isNotAsKnown) return 'certain';
  // Rights alone mark the kind's own operator, unless every Pod of the namespace has them.
  return best.likeness > 0 || (isNative && best.account.name !== 'default') ? 'likely' : 'possible';
}
