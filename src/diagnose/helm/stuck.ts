// A release that Helm refuses to upgrade: an operation never ended, or it left a hook in the way.
import type { Graph } from '../../graph/graph.ts';
import { isLatest, latestAmong, recordBehind, recordsOf } from '../../graph/helm.ts';
import { ownerRef } from '../../graph/owners.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { formatDuration } from '../../model/duration.ts';
import { numberAt } from '../../model/fields.ts';
import {
  hookEventsOf,
  isHelmRecord,
  RECORD_KINDS,
  type ReleaseName,
  recordLabelsOf,
  releaseMarkedOn,
} from '../../model/helm.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, describeRef, namespacedName, type Ref, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { namespaceArgs, targetArgs } from '../advice.ts';
import { DEFAULT_STUCK_AFTER } from '../case.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { evidenceOn, type HookRun } from './hooks.ts';
import { type ReleaseState, stateOf } from './state.ts';

/** What the operation was waiting for. */
interface Obstacle {
  culprit: Ref;
  /** Ends the summary. */
  clause: string;
  evidence: Evidence[];
  advice?: Advice;
}

const HOOK_STATES: Record<HookRun['state'], string> = {
  failed: 'failed',
  running: 'has not finished',
  waiting: 'has not finished, and is not running',
  gone: 'did not succeed, and has been deleted',
  succeeded: 'is left from an earlier try',
};

/** The states of the releases that have a record among these objects. */
export function unsettledAmong(graph: Graph, objects: readonly KubeObject[]): ReleaseState[] {
  return latestAmong(objects).flatMap((record) => {
    // The objects may be a selection, which lacks a later revision.
    const state = stateOf(graph, record);
    return state && isLatest(graph, record) ? [state] : [];
  });
}

/** An operation that has been silent for less than this may be running. */
export function isYoung({ operation, silentFor }: ReleaseState, stuckAfter = DEFAULT_STUCK_AFTER): boolean {
  return operation !== undefined && silentFor < stuckAfter;
}

/** It is about an operation or its hooks, and not about leftovers. */
export function isAboutRecord({ cause, objects: [first] }: Verdict): boolean {
  return cause === 'release-stuck' && isHelmRecord(first);
}

export function stuckReleases(
  graph: Graph,
  objects: readonly KubeObject[],
  { stuckAfter = DEFAULT_STUCK_AFTER, atAnyAge = false },
): Verdict[] {
  return unsettledAmong(graph, objects)
    .filter((state) => atAnyAge || !isYoung(state, stuckAfter))
    .flatMap((state) => releaseStuck(graph, state, stuckAfter) ?? []);
}

/** Of the releases that these objects are records of, or that they or their owners are parts or hooks of. */
export function stuckReleasesBehind(graph: Graph, objects: readonly KubeObject[], stuckAfter: number): Verdict[] {
  // The scan of a namespace has those whose records are in it.
  const scanned = new Set(objects.filter((it) => isKind(it, builtin.namespace)).map(({ metadata }) => metadata.name));
  const records = objects
    .flatMap((object) => recordsBehind(graph, object))
    .filter(({ metadata }) => !scanned.has(metadata.namespace ?? ''));
  return stuckReleases(graph, records, { stuckAfter, atAnyAge: true });
}

function recordsBehind(graph: Graph, object: KubeObject): KubeObject[] {
  const above = (it: KubeObject): KubeObject[] =>
    ownersOf(it).flatMap((owner) => graph.get(ownerRef(graph, it, owner)) ?? []);
  const lineage = [object, ...above(object), ...above(object).flatMap(above)];
  const records = lineage.flatMap((it) => {
    if (isHelmRecord(it)) return recordsOf(graph, recordLabelsOf(it)).objects;
    const release = releaseMarkedOn(it);
    return release ? recordBehind(graph, release, it).objects : [];
  });
  const { namespace } = object.metadata;
  const hook = lineage.find((it) => hookEventsOf(it).length > 0);
  const nearby = hook && namespace ? graph.listAll(RECORD_KINDS, { namespace }).objects : [];
  const ofHook = unsettledAmong(graph, nearby).filter((state) =>
    [state.hook, ...state.inTheWay].some((run) => run?.ref.uid === hook?.metadata.uid),
  );
  return [...records, ...ofHook.map(({ record }) => record)];
}

/** Undefined for a release that has failed and has nothing in its way, since Helm upgrades such a one. */
export function releaseStuck(graph: Graph, state: ReleaseState, stuckAfter: number): Verdict | undefined {
  const { record, operation, hook, inTheWay } = state;
  const release = recordLabelsOf(record);
  const subject = `Helm release ${namespacedName(release)}`;
  const common = { cause: 'release-stuck', objects: [record] } satisfies Partial<Verdict>;
  const taken = inTheWay.map(
    ({ ref, event }): Evidence => ({
      source: 'helm',
      text: `Helm would not clear the name of the ${event} hook ${describeRef(ref)}: its delete policy lacks before-hook-creation`,
      object: ref,
    }),
  );
  if (!operation) {
    const blocker = inTheWay.find(({ ref }) => ref.uid === hook?.ref.uid) ?? inTheWay[0];
    if (!blocker) return undefined;
    return {
      ...common,
      confidence: 'likely',
      summarise: () =>
        `${subject} failed, and its ${blocker.event} hook ${describeRef(blocker.ref)} blocks the next try`,
      culprit: blocker.ref,
      evidence: [...taken, ...evidenceOn(graph, record, blocker)],
      advice: [
        inTheWay.some((run) => run.state === 'running')
          ? fixAdvice(
              release,
              'Once the running hook has ended, or may be cut short, delete what is left of the hooks.',
              ['--force'],
            )
          : fixAdvice(release, 'Delete what is left of the hooks, so that Helm can make them again.'),
      ],
    };
  }

  const obstacle = obstacleOf(graph, state);
  const hasFailed = hook?.state === 'failed';
  const isOld = !isYoung(state, stuckAfter);
  const belief = isOld || hasFailed ? `the ${operation} is dead` : `the ${operation} may still be running`;
  const silence: Evidence = {
    source: 'helm',
    text: `revision ${release.revision} is ${state.status}, and Helm's last sign of life was ${formatDuration(state.silentFor)} ago`,
    object: refOf(record),
  };
  return {
    ...common,
    confidence: hasFailed && state.revision?.hooks.length ? 'certain' : isOld || hasFailed ? 'likely' : 'possible',
    summarise: () => `${subject} is ${state.status}, and ${belief}${obstacle ? `: ${obstacle.clause}` : ''}`,
    culprit: obstacle?.culprit,
    evidence: [
      ...(hasFailed ? [] : [silence]),
      ...(obstacle?.evidence ?? []),
      ...(hasFailed ? [silence] : []),
      ...taken,
    ],
    advice: [
      ...(isOld || hasFailed ? [] : [{ summary: 'Wait, or look for the helm command or pipeline that runs it.' }]),
      ...(obstacle?.advice ? [obstacle.advice] : []),
      ...waysOut(state, isOld ? stuckAfter : 0),
    ],
  };
}

function obstacleOf(graph: Graph, { record, revision, operation, hook, inTheWay }: ReleaseState): Obstacle | undefined {
  const ofHook = (run: HookRun): Obstacle => ({
    culprit: run.ref,
    clause: `its ${run.event} hook ${describeRef(run.ref)} ${HOOK_STATES[run.state]}`,
    evidence: evidenceOn(graph, record, run),
  });
  if (hook) return ofHook(hook);
  const refs = revision?.objects ?? [];
  const awaited = operation === 'uninstall' ? lingering(graph, refs) : unready(graph, refs);
  return awaited ?? (inTheWay[0] && ofHook(inTheWay[0]));
}

function lingering(graph: Graph, refs: readonly Ref[]): Obstacle | undefined {
  const object = refs.flatMap((ref) => graph.get(ref) ?? []).find(isTerminating);
  if (!object) return undefined;
  const culprit = refOf(object);
  const argv = ['unmoor', 'why', ...targetArgs(graph, culprit)];
  const advice = { summary: `Clear what holds ${describeObject(object)} first.`, argv };
  return { culprit, clause: `${describeObject(object)} is still being deleted`, evidence: [], advice };
}

/** What `--wait` waits for. */
function unready(graph: Graph, refs: readonly Ref[]): Obstacle | undefined {
  const count = (workload: KubeObject, path: string): number => numberAt(workload, path) ?? 0;
  const workload = refs
    .filter((ref) => isKind(ref, builtin.deployment, builtin.statefulSet))
    .flatMap((ref) => graph.get(ref, { whole: true }) ?? [])
    .find((it) => count(it, 'status.readyReplicas') < count(it, 'spec.replicas'));
  return workload && { culprit: refOf(workload), clause: `${describeObject(workload)} is not ready`, evidence: [] };
}

function waysOut({ record, operation, hook }: ReleaseState, stuckAfter: number): Advice[] {
  const release = recordLabelsOf(record);
  const flags = stuckAfter >= DEFAULT_STUCK_AFTER ? [] : ['--stuck-after', formatDuration(stuckAfter)];
  const mark = `revision ${release.revision} as failed. Helm then accepts an upgrade, a rollback or an uninstall.`;
  const fix = fixAdvice(
    release,
    flags.length > 0 ? `If no Helm is at work on it, mark ${mark}` : `Mark ${mark}`,
    flags,
  );
  if (operation !== 'uninstall') return [fix];
  const argv = commandOn('delete', release);
  if (!hook) return [{ summary: 'Finish the uninstall.', argv }, fix];
  const skip: Advice = {
    summary: 'Or remove the release without its hooks.',
    argv: [...argv, '--no-hooks'],
    leaks: ['whatever the delete hooks check, back up or clean up'],
  };
  return [{ summary: 'Fix what stops the hook, and then finish the uninstall.', argv }, fix, skip];
}

export function fixAdvice(release: ReleaseName, summary: string, flags: string[] = []): Advice {
  const { namespace, name } = release;
  return { summary, repair: { type: 'helm-release', namespace, name }, argv: [...commandOn('fix', release), ...flags] };
}

export function commandOn(verb: string, { namespace, name }: ReleaseName): string[] {
  return ['unmoor', verb, '--helm-release', name, ...namespaceArgs(namespace)];
}
