import type { Graph } from '../../graph/graph.ts';
import { containerStatusesOf, podsOf } from '../../graph/workloads.ts';
import { builtin } from '../../model/builtins.ts';
import { compareText } from '../../model/collections.ts';
import { conditionOf, numberAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { HOOK_LOG_LINES } from '../../snapshot/reads.ts';

/** What a Job or Pod, and the Job's latest Pod, say of their trouble. */
export function lastWordsOf(graph: Graph, hook: KubeObject, logOf: (pod: KubeObject) => string[]): Evidence[] {
  const bornAt = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '';
  const pods = podsOf(graph, hook).objects.toSorted((a, b) => compareText(bornAt(a), bornAt(b)));
  const pod = pods.at(-1);
  const about = (source: Evidence['source'], object: KubeObject, texts: string[]): Evidence[] =>
    texts.map((text) => ({ source, text, object: refOf(object) }));
  const { message } = conditionOf(hook, 'Failed') ?? {};
  return [
    ...about('condition', hook, message ? [message] : []),
    ...[...new Set([hook, pod ?? hook])].flatMap((it) => about('event', it, lastWarningOn(graph, it))),
    ...(pod ? about('pod', pod, containerStatesOf(pod)) : []),
    ...(pod ? about('log', pod, logOf(pod).slice(-HOOK_LOG_LINES)) : []),
  ];
}

function lastWarningOn(graph: Graph, { kind, metadata: { namespace, uid } }: KubeObject): string[] {
  const hint = { fieldSelector: `involvedObject.kind=${kind}` };
  return graph
    .list(builtin.event, { namespace, whole: true, hint })
    .objects.filter((event) => event.type === 'Warning' && stringAt(event, 'involvedObject.uid') === uid)
    .slice(-1)
    .map((event) => `${stringAt(event, 'reason')}: ${stringAt(event, 'message')}`);
}

function containerStatesOf(pod: KubeObject): string[] {
  return containerStatusesOf(pod).flatMap((status) => {
    const code = numberAt(status, 'state.terminated.exitCode');
    const waiting = stringAt(status, 'state.waiting.reason');
    const state = code ? `exited with code ${code}` : waiting && `is in ${waiting}`;
    return state ? [`container ${stringAt(status, 'name')} ${state}`] : [];
  });
}
