// What has become of the hooks that a revision names.
import type { Graph } from '../../graph/graph.ts';
import { containerStatusesOf, podsOf } from '../../graph/workloads.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { conditionOf, hasCondition, numberAt, recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import {
  hookEventsOf,
  isAwaited,
  type Operation,
  type Revision,
  type RevisionHook,
  recordLabelsOf,
  releaseMarkedOn,
} from '../../model/helm.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { type Ref, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { revisionRead } from '../../snapshot/reads.ts';
import { quote } from '../advice.ts';
import { lastWordsOf } from './last-words.ts';

export interface HookRun {
  event: string;
  ref: Ref;
  object?: KubeObject;
  /** `waiting`: it is unfinished, and none of its containers runs. */
  state: 'failed' | 'running' | 'waiting' | 'succeeded' | 'gone';
}

export function eventsOf(operation: Operation): string[] {
  const verb = operation === 'uninstall' ? 'delete' : operation;
  return [`pre-${verb}`, `post-${verb}`];
}

/** The Jobs and Pods that the revision's last operation ran for these events, or has left unfinished. */
export function hookRunsOf(graph: Graph, revision: Revision, events: readonly string[]): HookRun[] {
  // An object's time is in whole seconds.
  const isOfOperation = (time: number | undefined): boolean => (time ?? NaN) + SECOND > (revision.startedAt ?? 0);
  return revision.hooks.flatMap((hook): HookRun[] => {
    const event = events.find((it) => hook.events.includes(it));
    if (!event || !isAwaited(hook.object)) return [];
    // A rollback copies the hooks of an earlier revision, with the times at which they ran.
    const wasBegun = isOfOperation(hook.startedAt);
    const found = graph.find(hook.object, { whole: true });
    if (found.state === 'absent' && wasBegun && hook.phase !== 'Succeeded')
      return [{ event, ref: hook.object, state: hook.phase === 'Failed' ? 'failed' : 'gone' }];
    if (found.state !== 'present') return [];
    const isOwn = wasBegun || isOfOperation(Date.parse(found.object.metadata.creationTimestamp ?? ''));
    return isOwn ? [runOf(graph, found.object, event)] : [];
  });
}

/** For a record whose content does not tell: the hooks in its namespace that no other release has marked. */
export function hookRunsBeside(graph: Graph, record: KubeObject, events: readonly string[]): HookRun[] {
  const { namespace, name } = recordLabelsOf(record);
  const ownerOf = (object: KubeObject): string => {
    const { labels } = object.metadata;
    return releaseMarkedOn(object)?.name ?? labels?.['app.kubernetes.io/instance'] ?? labels?.release ?? name;
  };
  const { objects } = graph.listAll([builtin.job, builtin.pod], { namespace });
  return objects
    .filter((object) => ownersOf(object).length === 0 && ownerOf(object) === name)
    .flatMap((candidate) => {
      const event = hookEventsOf(candidate).find((it) => events.includes(it));
      const object = event && graph.whole(candidate);
      return event && object ? [runOf(graph, object, event)] : [];
    });
}

/** Helm makes each hook anew. It clears the name first only by the policy `before-hook-creation`, which is the default. */
export function hooksInTheWay(graph: Graph, { hooks }: Revision, events: readonly string[]): HookRun[] {
  const isLeftByMishap = ({ object, policies }: RevisionHook): boolean =>
    policies.length > 0 &&
    !policies.includes('before-hook-creation') &&
    !isKind(object, builtin.crd) &&
    (policies.includes('hook-succeeded') || isAwaited(object));
  return hooks.filter(isLeftByMishap).flatMap((hook) => {
    const event = events.find((it) => hook.events.includes(it));
    const object = event && graph.get(hook.object, { whole: isAwaited(hook.object) });
    return event && object && hookEventsOf(object).length > 0 ? [runOf(graph, object, event)] : [];
  });
}

/** When it succeeded. Helm goes on from there without a word in its record. */
export function succeededAt({ object, state }: HookRun): number {
  if (!object || state !== 'succeeded') return 0;
  const times = [stringAt(object, 'status.completionTime'), conditionOf(object, 'Ready')?.lastTransitionTime];
  return Math.max(...times.map((time) => Date.parse(time ?? '') || 0));
}

/** The program's own last line comes first. */
export function evidenceOn(graph: Graph, record: KubeObject, { object }: HookRun): Evidence[] {
  if (!object || !isAwaited(object)) return [];
  const all = lastWordsOf(graph, object, (pod) => logOf(graph, record, pod));
  const log = all.filter(({ source }) => source === 'log').reverse();
  return [...log, ...all.filter(({ source }) => source !== 'log')].map((it) => ({ ...it, text: quote(it.text) }));
}

/** Of the container that failed, or else of the first. Only the reader sees the values that must be taken out of it. */
function logOf(graph: Graph, record: KubeObject, pod: KubeObject): string[] {
  if (graph.isDump) return [];
  const statuses = containerStatusesOf(pod);
  const hasFailed = (status: unknown): boolean =>
    Boolean(numberAt(status, 'state.terminated.exitCode') || numberAt(status, 'lastState.terminated.exitCode'));
  const status = statuses.find(hasFailed) ?? statuses.find((it) => valueAt(it, 'state.running'));
  const container = stringAt(status ?? recordsAt(pod, 'spec.containers')[0], 'name');
  if (!container || (!status && stringAt(pod, 'status.phase') === 'Pending')) return [];
  const { namespace = '', name } = pod.metadata;
  const log = { namespace, pod: name, container, previous: Boolean(valueAt(status, 'state.waiting')) };
  return graph.ask({ ...revisionRead(record), log })?.lines ?? [];
}

function runOf(graph: Graph, object: KubeObject, event: string): HookRun {
  return { event, ref: refOf(object), object, state: stateOf(graph, object) };
}

function stateOf(graph: Graph, hook: KubeObject): HookRun['state'] {
  const phase = stringAt(hook, 'status.phase');
  if (hasCondition(hook, 'Failed') || phase === 'Failed') return 'failed';
  if (!isAwaited(hook) || hasCondition(hook, 'Complete') || phase === 'Succeeded') return 'succeeded';
  const { objects: pods, trust } = podsOf(graph, hook);
  const runs = (pod: KubeObject): boolean => {
    const statuses = containerStatusesOf(pod);
    if (isTerminating(pod)) return false;
    if (statuses.length === 0) return stringAt(pod, 'status.phase') === 'Running';
    return statuses.some((status) => valueAt(status, 'state.running'));
  };
  return !trust || pods.some(runs) ? 'running' : 'waiting';
}
