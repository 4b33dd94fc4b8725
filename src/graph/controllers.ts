import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { finalizerEntry, matchesName } from '../catalogue/lookup.ts';
import { compareText } from '../model/collections.ts';
import { isRecord, valueAt } from '../model/fields.ts';
import { type KubeObject, ownersOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource } from '../model/resource.ts';
import { type Candidate, candidatesFor, strayPodOf } from './candidates.ts';
import { jointTrust } from './confidence.ts';
import { definitionOf } from './contents.ts';
import type { Graph } from './graph.ts';
import { type Leadership, leaderships } from './leases.ts';
import { isCompanionName, isSameName, isTellingManager, likeness, phrasesOf, spellsAny } from './names.ts';
import { type Writers, writersOf } from './rbac.ts';
import { nameKey } from './references.ts';
import { type Clues, fitsEntry, helmReleaseOf, type Signal, signalsFor } from './signals.ts';
import { workloadsOf } from './workloads.ts';

export interface FinalizerController extends Candidate {
  signals: Signal[];
  score: number;
  /** It is named as a program that ships beside a controller, such as its webhook. */
  isCompanion: boolean;
}

/** Who serves a finalizer, as far as the cluster shows. */
export interface Attribution {
  entry?: FinalizerEntry;
  manager?: string;
  release?: string;
  leases: Leadership[];
  /** The best candidates, which are equally good. One with no workload is the trace of a controller. */
  controllers: FinalizerController[];
  /** Weaker candidates that are installed and have the rights. */
  rivals: FinalizerController[];
  /** How sure it is that `controllers` holds the right one. */
  confidence: Confidence;
  /** Left out when workloads or RBAC could not be read, so that the controller may be out of sight. */
  trust?: Confidence;
}

/** Explicit rights on a custom kind reach this alone. On a built-in kind they also need a name. */
export const PLAUSIBLE = 3;
const CONVINCING = 5;
const CLEAR_LEAD = 2;

export function attribute(graph: Graph, object: KubeObject, finalizer: string): Attribution {
  const manager = managerOf(object, finalizer);
  const { namespace } = object.metadata;
  const cohort = `${groupKindOf(object)} ${finalizer} ${manager}`;
  return graph.memo(attribute, `${cohort} ${namespace}`, () => {
    const entry = finalizerEntry(graph.catalogue, finalizer, groupKindOf(object));
    const resource = graph.resourceOf(object);
    if (!resource || entry?.controller.builtIn)
      return { entry, manager, leases: [], controllers: [], rivals: [], confidence: 'possible' };

    const writers = writersOf(graph, resource, namespace);
    // A namespace matters only through its own roles, and most have none for the kind.
    const rights = [...writers.grants.map(({ binding }) => binding), ...writers.unboundRoles];
    const scope = rights.some(({ metadata }) => metadata.namespace) ? namespace : '';
    return graph.memo(choose, `${cohort} ${scope} ${writers.trust}`, () => {
      const clues = cluesFor(graph, resource, writers, { finalizer, entry, manager });
      return { ...choose(graph, writers, clues), manager };
    });
  });
}

/** The field manager that added a finalizer. Clients choose that name, so it is evidence and never proof. */
export function managerOf(object: KubeObject, finalizer: string): string | undefined {
  return object.metadata.managedFields?.find(({ fieldsV1 }) => {
    const entries = valueAt(fieldsV1, 'f:metadata.f:finalizers');
    return isRecord(entries) && `v:${JSON.stringify(finalizer)}` in entries;
  })?.manager;
}

/** Whether a rival fits nearly as well as the best candidate. */
function isContested({ controllers: [best], rivals: [rival] }: Pick<Attribution, 'controllers' | 'rivals'>): boolean {
  return best !== undefined && rival !== undefined && best.score - rival.score < CLEAR_LEAD;
}

function cluesFor(
  graph: Graph,
  resource: Resource,
  { unboundRoles }: Writers,
  { finalizer, entry, manager }: { finalizer: string; entry?: FinalizerEntry; manager?: string },
): Clues {
  const names = { entry, phrases: phrasesOf(finalizer), manager: isTellingManager(manager) ? manager : undefined };
  const crd = definitionOf(graph, resource);
  const leases = leaderships(graph).filter(({ lease }) => isLeaseOf(names, lease));
  return { ...names, resource, release: crd && helmReleaseOf(crd), leases, unboundRoles };
}

function isLeaseOf(
  { entry, manager, phrases }: Pick<Clues, 'entry' | 'manager' | 'phrases'>,
  { metadata }: KubeObject,
): boolean {
  if (entry?.controller.leases?.some((pattern) => matchesName(pattern, metadata.name))) return true;
  // A Lease is often `<hash>.<vendor domain>`, and the domain fits all of that vendor's controllers.
  const [ownName = ''] = metadata.name.split('.');
  if (spellsAny(phrases, [ownName])) return true;
  if (!manager) return false;
  return isSameName(ownName, manager) || (metadata.managedFields ?? []).some((fields) => fields.manager === manager);
}

function choose(graph: Graph, writers: Writers, clues: Clues): Attribution {
  const { entry, release, leases } = clues;
  const ranked = rank(graph, writers, clues);
  const controllers = ranked.filter(({ score }) => score === ranked[0]?.score);
  const rivals = ranked.slice(controllers.length).filter(({ workload, grants }) => workload && grants.length > 0);
  const confidence = confidenceIn(controllers, rivals, clues);
  return { entry, release, leases, controllers, rivals, confidence, trust: jointTrust([writers, workloadsOf(graph)]) };
}

/** The plausible candidates, the best first. */
function rank(graph: Graph, { grants }: Writers, clues: Clues): FinalizerController[] {
  const namesakes = namesakesOf(graph, clues);
  const plausible = candidatesFor(graph, grants)
    .filter((candidate) => candidate.grants.length > 0 || namesakes.has(candidate.workload))
    .map((candidate) => weigh(candidate, clues))
    .filter((controller) => isPlausible(controller, clues) && !hasAnotherJob(graph, controller, clues))
    .map((controller) => ({
      ...controller,
      workload: controller.workload ?? strayPodOf(graph, controller.account).pod,
      // A companion shares the controller's name and often its account, and must not tie with it.
      score: controller.score - Number(controller.isCompanion),
    }));
  return plausible
    .filter((controller) => !isSuperseded(controller, plausible))
    .sort((a, b) => b.score - a.score || compareText(nameKey(a.account), nameKey(b.account)));
}

/** The workloads that have some signal even without rights. Comparing names is costly, and alike for every kind. */
function namesakesOf(graph: Graph, clues: Clues): Set<KubeObject | undefined> {
  const { entry, phrases, manager, release, unboundRoles } = clues;
  const key = `${phrases} ${manager} ${release} ${unboundRoles.map(({ metadata }) => metadata.name)}`;
  return graph.memo(entry ?? namesakesOf, key, () => {
    const found = candidatesFor(graph, []).filter((candidate) => signalsFor(candidate, clues).length > 0);
    return new Set(found.map(({ workload }) => workload));
  });
}

function weigh(candidate: Candidate, clues: Clues): FinalizerController {
  const { workload, grants } = candidate;
  const signals = signalsFor(candidate, clues);
  // A wildcard does not point at a controller, but a controller cannot work without some right.
  const isAble = signals.length > 0 && grants.length > 0 && !grants.some(({ explicit }) => explicit);
  const isCompanion = workload !== undefined && isCompanionName(workload.metadata.name, clues.phrases);
  return { ...candidate, signals, score: weightOf(signals) + Number(isAble), isCompanion };
}

function isPlausible(controller: FinalizerController, clues: Clues): boolean {
  const { workload, account, grants, score, isCompanion } = controller;
  if (!workload) return score >= PLAUSIBLE;
  if (grants.length > 0) return score >= PLAUSIBLE && !isBystander(controller, clues);
  // What ships beside a controller, or what that deploys for an object, is named after it and never had the rights.
  if (isCompanion || ownersOf(workload).some(({ kind }) => kind === clues.resource.kind)) return false;
  // With an account of its own and a likely name, it may be the controller that has lost its binding.
  return score >= PLAUSIBLE - Number(account.name !== 'default');
}

/** The catalogue knows it as another of the project's controllers. */
function hasAnotherJob(graph: Graph, controller: FinalizerController, { entry }: Clues): boolean {
  const isNamedForIt = controller.signals.some(({ source }) => source === 'catalogue' || source === 'managed-fields');
  if (!entry?.project || isNamedForIt) return false;
  return graph.catalogue.finalizers
    .filter((other) => other.project === entry.project && other.controller.description !== entry.controller.description)
    .some((other) => fitsEntry(controller, other));
}

/** Every Pod of a namespace has the rights of `default`. Where the role is named for the controller, so is its workload. */
function isBystander(controller: FinalizerController, { phrases }: Clues): boolean {
  const { workload, account, grants } = controller;
  const roles = grants.map(({ role }) => role.metadata.name);
  const mayBeAnyController = /controller|operator|manager/.test(workload?.metadata.name ?? '');
  return account.name === 'default' && identityOf(controller) === 0 && !mayBeAnyController && spellsAny(phrases, roles);
}

/** A reinstall under broader rights leaves the old binding behind, with the more explicit rule. */
function isSuperseded(trace: FinalizerController, others: readonly FinalizerController[]): boolean {
  // The CRD keeps the marks of the release that first installed it.
  const toMatch = identityOf(trace) - weightOf(trace.signals.filter(({ source }) => source === 'helm'));
  const fitsAsWell = (other: FinalizerController): boolean =>
    other.grants.length > 0 && !other.isCompanion && identityOf(other) >= Math.max(1, toMatch);
  return !trace.workload && others.some((other) => other.workload && fitsAsWell(other));
}

function confidenceIn(
  controllers: FinalizerController[],
  rivals: FinalizerController[],
  { resource, phrases }: Clues,
): Confidence {
  const [best] = controllers;
  if (!best || controllers.length > 1 || isContested({ controllers, rivals })) return 'possible';
  if (best.score >= CONVINCING) return 'certain';
  // Rights alone mark the kind's own operator. A finalizer from another domain may be anyone's.
  const isNative = phrases.length === 0 || phrases.some((phrase) => likeness(phrase, [resource.group]) > 0);
  return identityOf(best) > 0 || (isNative && best.account.name !== 'default') ? 'likely' : 'possible';
}

/** The weight of what says who a candidate is, as against what it may do. */
function identityOf({ signals }: FinalizerController): number {
  return weightOf(signals.filter(({ source }) => source !== 'rbac'));
}

function weightOf(signals: readonly Signal[]): number {
  return signals.reduce((sum, { weight }) => sum + weight, 0);
}
