// What a program is called. Its siblings may share any of its names but the first.
import type { Catalogue, FinalizerEntry } from '../catalogue/catalogue.ts';
import { matchesName } from '../catalogue/lookup.ts';
import { getOrCreate } from '../model/collections.ts';
import { recordsAt, stringAt, stringsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { hasWordsOf, isCompanionName, isControllerName, phrasesOf, shareWord } from './names.ts';
import type { Grant } from './rbac.ts';
import { hasLabels } from './selectors.ts';
import { accountOf, podLabelsOf, podSpecOf } from './workloads.ts';

/** Something that could be a controller: a workload or, where that is not left, the place that it had. */
export interface Candidate {
  account: Ref;
  workload?: KubeObject;
  /** A workload that is not there, and the Lease or Service that names it. */
  vacancy?: { name: string; trace: KubeObject };
  /** Its rights to edit the kind in question. */
  grants: Grant[];
}

const LEVELS = ['own', 'program', 'shared'] as const;
export type Level = (typeof LEVELS)[number];

/**
 * - `own`: the workload's name.
 * - `program`: what it runs, how its Pods are labelled, and an account that is named for it.
 * - `shared`: its namespace, its images' repositories, and an account that is named for another.
 */
export type Identity = Record<Level, string[]>;

/** Sidecars that many operators carry, and that say nothing of any. */
const SIDECAR_IMAGE = /\/(kube-rbac-proxy|oauth2?-proxy|proxyv2)$/;
export const NAME_LABEL = /^(app|name|k8s-app|component|app\.kubernetes\.io\/(name|component))$/;

/** Each entry of the catalogue is tried on each workload of an apply, before each wave. */
const known = new WeakMap<object, Identity>();
const fitting = new WeakMap<Catalogue, WeakMap<KubeObject, FinalizerEntry[]>>();

/** A workload by its names alone, with its rights not looked into. */
export function candidateOf(workload: KubeObject): Candidate {
  return { account: accountOf(workload), workload, grants: [] };
}

export function identityOf(candidate: Candidate): Identity {
  const { workload, account, vacancy } = candidate;
  const { namespace = '' } = account;
  const accountName = nameOf(account);
  if (!workload) return { own: vacancy ? [vacancy.name] : [], program: [accountName], shared: [namespace] };
  return getOrCreate(known, workload, () => {
    const { name } = workload.metadata;
    const containers = recordsAt(podSpecOf(workload), 'containers')
      .map((container) => ({ image: repositoryOf(container), command: baseOf(stringsAt(container, 'command')[0]) }))
      .filter(({ image }) => !SIDECAR_IMAGE.test(image));
    // One image often holds several programs. A command that the workload is named for says which one runs.
    const programs = containers.flatMap(({ image, command }) =>
      shareWord([command], [name]) ? command : [baseOf(image), command],
    );
    const labels = Object.entries(podLabelsOf(workload)).flatMap(([key, value]) => (NAME_LABEL.test(key) ? value : []));
    const isItsAccount = ownsAccount(candidate);
    return {
      own: [name],
      program: [...programs, ...labels, ...(isItsAccount ? [accountName] : [])].filter(Boolean),
      shared: [namespace, ...containers.map(({ image }) => image), ...(isItsAccount ? [] : [accountName])],
    };
  });
}

/** Whether the workload's account is named for it, or it is its chart's main workload, and so it is nobody's guest. */
export function ownsAccount({ workload, account }: Candidate): boolean {
  const name = workload?.metadata.name ?? '';
  const isItsOwn = account.name === 'default' ? isControllerName(name) : hasWordsOf(name, nameOf(account));
  return (
    (isItsOwn || (account.name !== 'default' && hasChartsName(workload))) && !isCompanionName(name, [account.name])
  );
}

/** Helm's scaffold names it `RELEASE-CHART`, or just `RELEASE` if that holds the chart's name. Its siblings add a word. */
function hasChartsName(workload: KubeObject | undefined): boolean {
  const { name, labels = {} } = workload?.metadata ?? {};
  const { 'app.kubernetes.io/instance': release, 'app.kubernetes.io/name': chart } = labels;
  return Boolean(release && chart && name === (release.includes(chart) ? release : `${release}-${chart}`));
}

/** The names of the program: its workload and account, and its images and commands. */
export function programNames(candidate: Candidate): string[] {
  const containers = recordsAt(candidate.workload && podSpecOf(candidate.workload), 'containers');
  const paths = containers
    .filter((container) => !SIDECAR_IMAGE.test(repositoryOf(container)))
    .flatMap((container) => [repositoryOf(container), stringsAt(container, 'command')[0]]);
  return [...identityOf(candidate).own, candidate.account.name, ...paths.map(baseOf)].filter(Boolean);
}

/** Whether two workloads run one program, as shards and second installs do. A first argument may choose the program. */
export function runSameProgram(a: Candidate, b: Candidate): boolean {
  const programOf = ({ workload }: Candidate): string =>
    recordsAt(workload && podSpecOf(workload), 'containers')
      .filter((it) => phrasesOf(repositoryOf(it)).length > 0 && !SIDECAR_IMAGE.test(repositoryOf(it)))
      .map((it) => [baseOf(repositoryOf(it)), ...stringsAt(it, 'command'), stringsAt(it, 'args')[0]])
      .join();
  return programOf(a) !== '' && programOf(a) === programOf(b);
}

/** The closest of the candidate's names that passes the test. */
export function levelOf(identity: Identity, test: (name: string) => boolean): Level | undefined {
  return LEVELS.find((level) => identity[level].some(test));
}

/** How closely the candidate fits the controller that the catalogue describes. */
export function fitToEntry(candidate: Candidate, { controller }: FinalizerEntry): Level | undefined {
  const { workloads = [], labels } = controller;
  const { workload } = candidate;
  const { own, program, shared } = identityOf(candidate);
  const isLabelled = workload && labels && hasLabels({ ...workload.metadata.labels, ...podLabelsOf(workload) }, labels);
  // Many products call a workload `controller`, so such a name needs the labels too.
  const patterns = workloads.filter((pattern) => isLabelled || !labels || phrasesOf(pattern).length > 0);
  const level = levelOf({ own, program, shared: shared.slice(1) }, (name) =>
    patterns.some((pattern) => matchesName(pattern, name)),
  );
  return isLabelled && level !== 'own' ? 'program' : level;
}

export function fitsEntry(candidate: Candidate, entry: FinalizerEntry): boolean {
  return fitToEntry(candidate, entry) !== undefined;
}

/** The entries whose controller this workload may be, by its names alone. */
export function entriesFitting(catalogue: Catalogue, workload: KubeObject): readonly FinalizerEntry[] {
  const byWorkload = getOrCreate(fitting, catalogue, () => new WeakMap());
  return getOrCreate(byWorkload, workload, () => {
    const candidate = candidateOf(workload);
    return catalogue.finalizers.filter((entry) => fitsEntry(candidate, entry));
  });
}

export function helmReleaseOf({ metadata: { annotations } }: KubeObject): string | undefined {
  const name = annotations?.['meta.helm.sh/release-name'];
  return name && `${annotations?.['meta.helm.sh/release-namespace']}/${name}`;
}

function nameOf(account: Ref): string {
  return account.name.replace(/-(sa|service-?account)$/, '');
}

/** A container's image, without the registry's host and the tag. */
function repositoryOf(container: unknown): string {
  return stringAt(container, 'image')?.replace(/^[^/]*[.:][^/]*(?=\/)|(:[^/]*)?(@.*)?$/g, '') ?? '';
}

function baseOf(path = ''): string {
  return path.slice(path.lastIndexOf('/') + 1);
}
