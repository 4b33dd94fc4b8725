// The whole of an uninstall, in Helm's order: pre-delete hooks, the objects, post-delete hooks, the records.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { hookEventsOf, isUninstallRecord } from '../../model/helm.ts';
import { isTerminating, type KubeObject, type Manifest } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { saveStep, type TeardownWave } from '../teardown/steps.ts';
import type { Teardown } from '../teardown/teardown.ts';
import { cannotRun } from './failures.ts';
import { HookSteps, toBeCreated } from './hook-steps.ts';
import type { Hook, HookEvent } from './hooks.ts';
import { type HelmRelease, hookManifestsOf, leftByUpgrades, removableIn } from './release.ts';
import { staysBehind } from './stays-behind.ts';

export interface UninstallOptions {
  noHooks?: boolean;
  /** The record of the revision that says that the pre-delete hooks are over. */
  nextRecord?: Manifest;
}

export interface Uninstall {
  /** Journals the release's objects, any of which a hook may delete. */
  saves: Step[];
  /** The hooks that are run. */
  due: Record<HookEvent, Hook[]>;
  /** Creates `nextRecord`, if it is needed. */
  progress: Step[];
  /** The pre-delete hooks to clear up after, which an earlier uninstall may have run. */
  tidied: Hook[];
  /** Every step, to be shown and agreed to. A hook's steps are planned again when its turn comes. */
  waves: Step[][];
  /** Those among them that the teardown does not have. */
  added: Step[];
  refusals: Diagnosis[];
  /** What to know before agreeing. */
  warnings: string[];
  /** What still holds at the end. */
  notes: string[];
}

const EVENTS: HookEvent[] = ['pre-delete', 'post-delete'];

export function planUninstall(
  graph: Graph,
  release: HelmRelease,
  teardown: Teardown,
  { noHooks, nextRecord }: UninstallOptions,
): Uninstall {
  const [latest] = release.records;
  const hooks = noHooks ? { 'pre-delete': [], 'post-delete': [] } : release.hooks;
  const due = {
    'pre-delete': isPreDeleteOver(graph, release) ? [] : hooks['pre-delete'],
    'post-delete': isPostDeleteOver(graph, release) ? [] : hooks['post-delete'],
  };
  const { objects: members } = teardown.scope;
  const saves = due['pre-delete'].length > 0 ? members.map((it) => saveStep(graph, it, 'a hook may delete it')) : [];
  const hasHooksToRun = Object.values(due).flat().length > 0;
  const progress = hasHooksToRun && latest && nextRecord ? recordProgress(graph, latest, nextRecord) : [];

  const steps = new HookSteps(graph, release);
  const preDelete = [
    ...due['pre-delete'].flatMap((hook) => steps.run(hook)),
    progress,
    ...steps.tidy(hooks['pre-delete']),
  ];
  for (const member of members) steps.forget(member);
  const postDelete = [...due['post-delete'].flatMap((hook) => steps.run(hook)), ...steps.tidy(due['post-delete'])];

  const { objects, records } = splitTeardown(release, teardown.waves);
  const stepsIn = (waves: TeardownWave[]): Step[][] =>
    waves.map((wave) => wave.steps.filter(({ action }) => action !== 'save' || saves.length === 0));
  const deletesRecords = records.some((wave) => wave.steps.some((step) => isRecordIn(release, step)));
  const purge = (deletesRecords ? progress : []).map(
    ({ resource, object }): Step => ({ action: 'delete', resource, object: toBeCreated(object) }),
  );
  const isSkipped = (event: HookEvent): boolean => due[event].length < release.hooks[event].length;
  const why = noHooks ? '' : ', since an earlier uninstall got past them';
  const left = leftByUpgrades(graph, release).filter(({ metadata }) => !teardown.scope.members.has(metadata.uid));
  return {
    saves,
    due,
    progress,
    tidied: hooks['pre-delete'],
    waves: [saves, ...preDelete, ...stepsIn(objects), ...postDelete, ...stepsIn(records), purge],
    added: [...preDelete, ...postDelete].flat().filter(isNotRoutine),
    refusals: steps.obstacles.flatMap((obstacle) => cannotRun(graph, release, obstacle)),
    warnings: hasHooksToRun ? ['What the hooks do when they run is not known, and so is not part of the impact.'] : [],
    notes: [
      ...staysBehind(graph, release, teardown, [...hooks['pre-delete'], ...due['post-delete']]),
      ...EVENTS.filter(isSkipped).map((event) => `The ${event} hooks are not run${why}.`),
      ...(left.length > 0
        ? [`Only in an earlier revision, and so left alone, as Helm does: ${listed(left.map(describeObject), 20)}.`]
        : []),
    ],
  };
}

/** The waves before the post-delete hooks, and those after them: the records, and a namespace that either needs. */
export function splitTeardown(
  release: HelmRelease,
  waves: readonly TeardownWave[],
): { objects: TeardownWave[]; records: TeardownWave[] } {
  const homes = homesOf(release);
  const isHome = ({ object }: Step): boolean => isKind(object, builtin.namespace) && homes.has(object.metadata.name);
  const isLate = (step: Step): boolean => step.action !== 'save' && (isRecordIn(release, step) || isHome(step));
  const first = waves.findIndex(({ steps }) => steps.some(isLate));
  const cut = first < 0 ? waves.length : first;
  // Without the latest record, the one before it would be taken for the release, and its hooks would be run.
  const isLatest = ({ object }: Step): boolean => object.metadata.uid === release.records[0]?.metadata.uid;
  const records = waves.slice(cut).flatMap(({ steps, needsFreshLook }) => [
    { steps: steps.filter((step) => !isLatest(step)), needsFreshLook },
    { steps: steps.filter(isLatest), needsFreshLook: false },
  ]);
  return { objects: waves.slice(0, cut), records };
}

/** To delete a hook's own object is part of running the hook, whichever object that is by then. */
export function isNotRoutine({ action, object }: Step): boolean {
  return action !== 'delete' || hookEventsOf(object).length === 0;
}

/** A hook that has let the uninstall begin may need what has gone since. A release that is whole is asked again. */
function isPreDeleteOver(graph: Graph, release: HelmRelease): boolean {
  const [latest] = release.records;
  if (!latest || !release.uninstall) return false;
  const refs = removableIn(graph, release);
  const standing = refs.flatMap((ref) => graph.get(ref) ?? []).filter((object) => !isTerminating(object));
  if (standing.length < refs.length) return release.uninstall === 'past-pre-delete' || standing.length === 0;
  // We begin with objects that no manifest names, so the release is known to be whole only if it has been put back.
  const bornAt = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '';
  return isUninstallRecord(latest) && !standing.some((object) => bornAt(object) > bornAt(latest));
}

/** A namespace that they need is deleted only after them. */
function isPostDeleteOver(graph: Graph, release: HelmRelease): boolean {
  const homes = homesOf(release);
  const own = removableIn(graph, release).filter((ref) => isKind(ref, builtin.namespace) && homes.has(ref.name));
  return release.uninstall !== undefined && own.some(({ name }) => namespaceState(graph, name) !== 'active');
}

function homesOf(release: HelmRelease): Set<string | undefined> {
  const needy = [...release.records, ...hookManifestsOf(release, 'post-delete')];
  return new Set(needy.map(({ metadata }) => metadata.namespace || release.namespace));
}

function isRecordIn({ records }: HelmRelease, { object }: Step): boolean {
  return records.some(({ metadata }) => metadata.uid === object.metadata.uid);
}

function recordProgress(graph: Graph, latest: KubeObject, object: Manifest): Step[] {
  const reason = 'a revision that tells Helm, and a later run, that the uninstall is past any pre-delete hook';
  return located(graph, latest).map(({ resource }) => ({ action: 'create', resource, object, reason }));
}
