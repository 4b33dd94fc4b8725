import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { matchesName } from '../catalogue/lookup.ts';
import { recordsAt, stringAt, stringsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObject, describeRef, type Ref, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import { listed } from '../model/wording.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import type { Candidate } from './candidates.ts';
import { isHeldBy, type Leadership } from './leases.ts';
import { isSameName, likeness, phrasesOf } from './names.ts';
import { hasLabels } from './selectors.ts';
import { podLabelsOf, podSpecOf } from './workloads.ts';

/** What is known of a finalizer before any candidate is looked at. */
export interface Clues {
  resource: Resource;
  phrases: string[];
  entry?: FinalizerEntry;
  /** The field manager that added it, if that name tells anything. */
  manager?: string;
  /** `namespace/name` of the Helm release that installed the kind's CRD. */
  release?: string;
  /** The Leases that the catalogue, the manager or the name ties to it. */
  leases: Leadership[];
  unboundRoles: KubeObject[];
}

/** One reason to think that a candidate serves the finalizer. */
export interface Signal extends Evidence {
  weight: number;
}

export function signalsFor(candidate: Candidate, clues: Clues): Signal[] {
  return [catalogued, entitled, managing, named, released, leading, unbound].flatMap(
    (signal) => signal(candidate, clues) ?? [],
  );
}

export function helmReleaseOf({ metadata: { annotations } }: KubeObject): string | undefined {
  const name = annotations?.['meta.helm.sh/release-name'];
  return name && `${annotations?.['meta.helm.sh/release-namespace']}/${name}`;
}

function subjectOf({ workload, account }: Candidate): Ref {
  return workload ? refOf(workload) : account;
}

function signal(weight: number, source: Evidence['source'], candidate: Candidate, predicate: string): Signal {
  const object = subjectOf(candidate);
  return { weight, source, text: `${describeRef(object)} ${predicate}`, object };
}

/** Sidecars that many operators carry, and that say nothing of any. */
const SIDECAR_IMAGE = /\/(kube-rbac-proxy|oauth2?-proxy|proxyv2)$/;

/** Each container's image, without the registry's host and the tag, and its command. */
export function programsOf({ workload }: Candidate): { image: string; command: string }[] {
  return recordsAt(workload && podSpecOf(workload), 'containers')
    .map((container) => ({
      image: stringAt(container, 'image')?.replace(/^[^/]*[.:][^/]*(?=\/)|(:[^/]*)?(@.*)?$/g, '') ?? '',
      command: stringsAt(container, 'command')[0] ?? '',
    }))
    .filter(({ image }) => !SIDECAR_IMAGE.test(image));
}

/** Each entry of the catalogue is tried on each workload of an apply. */
const knownNames = new WeakMap<Candidate, string[]>();

/** The names of the program: its workload or account, and its images and commands. */
export function programNames(candidate: Candidate): string[] {
  const known = knownNames.get(candidate);
  if (known) return known;
  const { workload, account } = candidate;
  const paths = programsOf(candidate).flatMap(({ image, command }) => [image, command]);
  const programs = paths.map((path) => path.slice(path.lastIndexOf('/') + 1));
  const names = workload ? [workload.metadata.name, account.name, ...programs] : [account.name];
  knownNames.set(candidate, names);
  return names;
}

export function fitsEntry(candidate: Candidate, { controller: { workloads = [], labels } }: FinalizerEntry): boolean {
  const { workload } = candidate;
  const byName = workloads.some((pattern) => programNames(candidate).some((name) => matchesName(pattern, name)));
  const byLabels = workload && labels && hasLabels({ ...workload.metadata.labels, ...podLabelsOf(workload) }, labels);
  return byName || Boolean(byLabels);
}

function catalogued(candidate: Candidate, { entry }: Clues): Signal | undefined {
  if (!entry || !fitsEntry(candidate, entry)) return undefined;
  return signal(
    4,
    'catalogue',
    candidate,
    `fits the controller that ${entry.project ?? 'the catalogue'} is known to use`,
  );
}

function entitled({ grants, account }: Candidate, { resource }: Clues): Signal | undefined {
  const grant = grants.find(({ explicit }) => explicit);
  if (!grant) return undefined;
  const text = `${describeObject(grant.binding)} lets ${describeRef(account)} edit ${resourceName(resource)}`;
  // Many programs edit Secrets or Pods. Few edit one custom kind.
  return { weight: isBuiltInGroup(resource.group) ? 1 : 3, source: 'rbac', text, object: refOf(grant.binding) };
}

function managing(candidate: Candidate, { manager }: Clues): Signal | undefined {
  if (!manager || !programNames(candidate).some((name) => isSameName(name, manager))) return undefined;
  return signal(
    4,
    'managed-fields',
    candidate,
    `is named like "${manager}", the field manager that added the finalizer`,
  );
}

function named(candidate: Candidate, { phrases }: Clues): Signal | undefined {
  const { workload, account, grants } = candidate;
  const labels = Object.entries(workload ? podLabelsOf(workload) : {}).filter(([key]) =>
    /^(app|name|k8s-app)\b/.test(key),
  );
  // Rights given to `default` reach every Pod of the namespace, so their names mark none of its workloads.
  const rights = (workload && account.name === 'default' ? [] : grants).flatMap(({ explicit, role, binding }) =>
    explicit ? role.metadata.name : binding.metadata.name,
  );
  const own = [...programNames(candidate), ...labels.map(([, value]) => value), ...rights];
  // A namespace or an image's repository is shared with the controller's neighbours.
  const shared = [account.namespace ?? '', ...programsOf(candidate).map(({ image }) => image)];
  const scores = phrases.map((phrase) => ({ phrase, score: likeness(phrase, own) || likeness(phrase, shared) / 2 }));
  const found = scores.filter(({ score }) => score >= 1);
  if (found.length === 0) return undefined;
  const weight = Math.min(
    4,
    found.reduce((sum, { score }) => sum + score, 0),
  );
  return signal(
    weight,
    'name',
    candidate,
    `shares ${listed(found.map(({ phrase }) => `"${phrase}"`))} with the finalizer`,
  );
}

function released(candidate: Candidate, { release }: Clues): Signal | undefined {
  const objects = candidate.workload ? [candidate.workload] : candidate.grants.map(({ binding }) => binding);
  if (!release || !objects.some((object) => helmReleaseOf(object) === release)) return undefined;
  return signal(2, 'helm', candidate, `came with Helm release ${release}, as the CRD did`);
}

function leading(candidate: Candidate, { leases }: Clues): Signal | undefined {
  const held = leases.find((leadership) => isHeldBy(leadership, subjectOf(candidate)));
  return held && signal(2, 'lease', candidate, `${held.live ? 'holds' : 'last held'} ${describeObject(held.lease)}`);
}

function unbound(candidate: Candidate, { unboundRoles, resource }: Clues): Signal | undefined {
  if (candidate.grants.length > 0) return undefined;
  const names = programNames(candidate).filter((name) => phrasesOf(name).length > 0);
  const role = unboundRoles.find(({ metadata }) =>
    names.some((name) => isSameName(name, metadata.name) || likeness(name, [metadata.name]) === 2),
  );
  return (
    role &&
    signal(
      3,
      'rbac',
      candidate,
      `is named like ${describeObject(role)}, which may edit ${resourceName(resource)} and is bound to nobody`,
    )
  );
}
