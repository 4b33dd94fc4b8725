// The model of attribution. Each clue counts once for a candidate, at the closest of its names that fits.
import { matchesName } from '../catalogue/lookup.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObject, describeRef, type Ref, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import { listed } from '../model/wording.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { type Clues, leaseNameOf } from './clues.ts';
import {
  type Candidate,
  fitToEntry,
  helmReleaseOf,
  type Identity,
  identityOf,
  type Level,
  levelOf,
  ownsAccount,
} from './identity.ts';
import {
  endsWithName,
  isCompanionName,
  isControllerName,
  isNamedForDriver,
  isSameName,
  likeness,
  phrasesOf,
  spellsAny,
} from './names.ts';
import { type Grant, isForUsers, letsReconcile, namesKind } from './rbac.ts';

export const WEIGHTS = {
  /** It is the controller that the catalogue describes. */
  catalogue: { own: 8, program: 5, shared: 2 },
  /** It is named for the driver that the object names. */
  driver: { own: 8, program: 8, shared: 2 },
  /** It is named like the field manager that added the finalizer. */
  manager: { own: 5, program: 3, shared: 1 },
  /** It is named for a part of the finalizer's name. Each part counts, and one word of a part counts as `shared`. */
  phrase: { own: 3, program: 2, shared: 1 },
  mostForPhrases: 6,
  /** What its role allows on a custom kind. Many programs edit Secrets or Pods, so there any right is `any`. */
  rights: { status: 4, kind: 3, any: 1 },
  /** It came with the release that the CRD came with. */
  release: 2,
  /** Its name says that it is a controller, or that it does another job beside one. */
  job: { controller: 1, companion: -3 },
} as const;

/** One reason to think that a candidate serves the finalizer. */
export interface Signal extends Evidence {
  weight: number;
}

export interface Weighed extends Candidate {
  signals: Signal[];
  score: number;
  /** The part of the score that says who it is, as against what it may do and what it came with. */
  likeness: number;
  /** The catalogue, the driver or the field manager names it or its program. */
  isNamed: boolean;
  /** It is named for the driver that the object names. */
  isOfDriver: boolean;
  /** The catalogue, the driver or the field manager gives the workload's own name. */
  isItself: boolean;
  /** It is named as a program that ships beside a controller, such as its webhook. */
  isCompanion: boolean;
  /** It has no rights, and a role of its name that would give them is bound to nobody. */
  hasLostBinding: boolean;
}

export interface Surroundings {
  resource: Resource;
  /** `namespace/name` of the Helm release that installed the kind's CRD. */
  release?: string;
  /** The Leases that the candidate holds, or last held. */
  leases: KubeObject[];
  unboundRoles: KubeObject[];
}

export function weigh(candidate: Candidate, clues: Clues, surroundings: Surroundings): Weighed {
  const identity = widened(candidate, surroundings.leases);
  const { fits, signals: who } = whoItIs(candidate, identity, clues, surroundings);
  const lost = lostBinding(candidate, surroundings);
  const signals = [...who, ...entitled(candidate, surroundings), ...lost, ...released(candidate, surroundings)];

  const [name = ''] = identity.own;
  const isItself = Object.values(fits).includes('own');
  const isCompanion = !isItself && isCompanionName(name, clues.phrases);
  const isController = who.length > 0 && isControllerName(name);
  const job = isCompanion ? WEIGHTS.job.companion : Number(isController) * WEIGHTS.job.controller;
  return {
    ...candidate,
    signals,
    score: weightOf(signals) + job,
    likeness: weightOf(who),
    isNamed: isItself || Object.values(fits).includes('program'),
    isOfDriver: fits.driver !== undefined,
    isItself,
    isCompanion,
    hasLostBinding: lost.length > 0,
  };
}

export function subjectOf({ workload, vacancy, account }: Candidate): Ref {
  const object = workload ?? vacancy?.trace;
  return object ? refOf(object) : account;
}

function whoItIs(
  candidate: Candidate,
  identity: Identity,
  { entry, driver, manager, phrases }: Clues,
  { leases }: Surroundings,
): { fits: Record<'entry' | 'driver' | 'manager', Level | undefined>; signals: Signal[] } {
  const isListed = leases.some(({ metadata }) =>
    entry?.controller.leases?.some((it) => matchesName(it, metadata.name)),
  );
  const fit = entry && fitToEntry(candidate, entry);
  const byEntry = isListed && fit !== 'own' ? 'program' : fit;
  const byDriver = driver ? levelOf(identity, (name) => isNamedForDriver(name, driver)) : undefined;
  const byManager = manager ? fitToManager(identity, manager) : undefined;
  const found = phrases
    .map((phrase) => ({ phrase, weight: weightOfPhrase(identity, phrase) }))
    .filter((it) => it.weight);
  const words = listed(found.map(({ phrase }) => `"${phrase}"`));
  const known = `fits the controller that ${entry?.project ?? 'the catalogue'} is known to use`;
  const added = `is named like "${manager}", the field manager that added the finalizer`;
  const forPhrases = Math.min(WEIGHTS.mostForPhrases, weightOf(found));
  const signals = [
    ...signal(candidate, at('catalogue', byEntry), 'catalogue', known),
    ...signal(candidate, at('driver', byDriver), 'name', `is named for driver ${driver}`),
    ...signal(candidate, at('manager', byManager), 'managed-fields', added),
    ...signal(candidate, forPhrases, 'name', `shares ${words} with the finalizer`),
  ];
  return { fits: { entry: byEntry, driver: byDriver, manager: byManager }, signals };
}

/** Its Leases and its roles are named for it too, and so are more names of it rather than more evidence. */
function widened(candidate: Candidate, leases: readonly KubeObject[]): Identity {
  const { own, program, shared } = identityOf(candidate);
  // `cluster` in the name of a role or a binding is only its scope.
  const roles = candidate.grants.map(({ explicit, role, binding }) =>
    (explicit ? role : binding).metadata.name.replace(/^cluster-|cluster-?(role|admin)/, ''),
  );
  const isTheirs = !candidate.workload || ownsAccount(candidate);
  return {
    own,
    program: [...program, ...leases.map(({ metadata }) => leaseNameOf(metadata)), ...(isTheirs ? roles : [])],
    shared: [...shared, ...leases.map(({ metadata }) => metadata.name)],
  };
}

/** A release may put a word before a workload's name, and a program may put one around its own as a manager. */
function fitToManager(identity: Identity, manager: string): Level | undefined {
  const isOwn = (name: string): boolean =>
    endsWithName(name, manager) || (phrasesOf(name).length > 0 && spellsAny([name], [manager]));
  return identity.own.some(isOwn) ? 'own' : levelOf(identity, (name) => isSameName(name, manager));
}

function weightOfPhrase(identity: Identity, phrase: string): number {
  const level = levelOf(identity, (name) => likeness(phrase, [name]) === 2);
  return at('phrase', level ?? (likeness(phrase, [...identity.own, ...identity.program]) ? 'shared' : undefined));
}

function entitled({ account, grants }: Candidate, { resource }: Surroundings): Signal[] {
  const weigh = ({ explicit, role }: Grant): number => {
    if (!explicit || isBuiltInGroup(resource.group)) return WEIGHTS.rights.any;
    return namesKind(role, resource) && letsReconcile(role, resource) ? WEIGHTS.rights.status : WEIGHTS.rights.kind;
  };
  const [best] = grants.toSorted((a, b) => weigh(b) - weigh(a));
  if (!best) return [];
  const text = `${describeObject(best.binding)} lets ${describeRef(account)} edit ${resourceName(resource)}`;
  return [{ weight: weigh(best), source: 'rbac', text, object: refOf(best.binding) }];
}

/** Roles that are offered to users are never bound. */
function lostBinding(candidate: Candidate, { unboundRoles, resource }: Surroundings): Signal[] {
  const names = candidate.grants.length > 0 ? [] : [...identityOf(candidate).own, candidate.account.name];
  const role = unboundRoles.find((it) => !isForUsers(it) && names.some((name) => isSameName(name, it.metadata.name)));
  const text =
    role && `is named like ${describeObject(role)}, which may edit ${resourceName(resource)} and is bound to nobody`;
  return text ? signal(candidate, WEIGHTS.rights.kind, 'rbac', text) : [];
}

function released(candidate: Candidate, { release }: Surroundings): Signal[] {
  const { workload, vacancy, grants } = candidate;
  const objects = workload
    ? [workload]
    : [...grants.map(({ binding }) => binding), ...(vacancy ? [vacancy.trace] : [])];
  if (!release || !objects.map(helmReleaseOf).includes(release)) return [];
  return signal(candidate, WEIGHTS.release, 'helm', `came with Helm release ${release}, as the CRD did`);
}

function signal(candidate: Candidate, weight: number, source: Evidence['source'], predicate: string): Signal[] {
  const object = subjectOf(candidate);
  const text = `${candidate.vacancy ? `the missing ${candidate.vacancy.name}` : describeRef(object)} ${predicate}`;
  return weight > 0 ? [{ weight, source, text, object }] : [];
}

function at(clue: 'catalogue' | 'driver' | 'manager' | 'phrase', level: Level | undefined): number {
  return level ? WEIGHTS[clue][level] : 0;
}

function weightOf(parts: readonly { weight: number }[]): number {
  return parts.reduce((sum, { weight }) => sum + weight, 0);
}
