import { quote, targetArgs } from '../../diagnose/advice.ts';
import type { Advice, Diagnosis } from '../../diagnose/diagnosis.ts';
import { logsOf, textOf } from '../../diagnose/logs.ts';
import type { Graph } from '../../graph/graph.ts';
import { podsOf } from '../../graph/workloads.ts';
import { builtin } from '../../model/builtins.ts';
import { compareText } from '../../model/collections.ts';
import { conditionOf, numberAt, recordsAt, stringAt, valuesAt } from '../../model/fields.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { describeObject, describeRef, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { hideSecretValues, hideValues } from '../../secrets/values.ts';
import { isAwaited, type Obstacle } from './hook-steps.ts';
import type { Hook } from './hooks.ts';
import { type HelmRelease, hookManifestsOf } from './release.ts';

const LAST_LINES = 5;
/** A variable with a shorter value holds a switch or a count, and hiding it would blot out plain words. */
const SHORTEST_PRIVATE_VALUE = 8;

export function cannotRun(graph: Graph, release: HelmRelease, obstacle: Obstacle): Diagnosis[] {
  const { hook, object, problem, inTheWay } = obstacle;
  const summary = `The ${hook.event} hook ${object ? describeRef(object) : `in ${hook.path}`} cannot be run: ${problem}`;
  const advice = inTheWay ? [deleteFirst(graph, inTheWay)] : [];
  return stuck(release, hook, summary, { culprit: object, evidence: [], advice });
}

/** `note` is what the step that failed on `manifest` said. */
export function hookFailed(
  graph: Graph,
  release: HelmRelease,
  { hook, manifest, note }: { hook: Hook; manifest: Manifest; note: string },
): Diagnosis[] {
  const object = graph.get(refOf(manifest), { whole: true });
  const evidence = (object && isAwaited(object) ? lastWordsOf(graph, object) : []).map((it) => ({
    ...it,
    text: quote(withoutContent(release, it.text)),
  }));
  const stays = object && !hook.policies.some((it) => it === 'before-hook-creation' || it === 'hook-failed');
  const advice = [stays ? deleteFirst(graph, object) : { summary: 'Fix what stops the hook, then run this again.' }];
  const summary = `The ${hook.event} hook ${describeObject(manifest)} failed: ${quote(withoutContent(release, note))}`;
  return stuck(release, hook, summary, { culprit: refOf(object ?? manifest), evidence, advice });
}

function stuck(
  { name, records: [latest] }: HelmRelease,
  { event }: Hook,
  summary: string,
  { advice, ...rest }: Pick<Diagnosis, 'culprit' | 'evidence' | 'advice'>,
): Diagnosis[] {
  const skip: Advice = {
    summary: `Or pass --no-hooks to remove Helm release ${name} without its hooks.`,
    leaks: [`whatever the ${event} hooks check, back up or clean up`],
  };
  const common = { cause: 'release-stuck', confidence: 'certain', summarise: (): string => summary } as const;
  return latest ? [{ ...common, ...rest, objects: [latest], advice: [...advice, skip], chain: [] }] : [];
}

function deleteFirst(graph: Graph, object: KubeObject): Advice {
  const summary = `If ${describeObject(object)} is not needed, delete it. Then run this again.`;
  return { summary, argv: ['unmoor', 'delete', ...targetArgs(graph, refOf(object))] };
}

/** What a Job or Pod, and the Job's latest Pod, say of their trouble. */
function lastWordsOf(graph: Graph, hook: KubeObject): Evidence[] {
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
    ...(pod ? about('log', pod, logsOf(graph, pod).slice(-LAST_LINES).map(textOf)) : []),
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
  const statuses = [...recordsAt(pod, 'status.initContainerStatuses'), ...recordsAt(pod, 'status.containerStatuses')];
  return statuses.flatMap((status) => {
    const code = numberAt(status, 'state.terminated.exitCode');
    const waiting = stringAt(status, 'state.waiting.reason');
    const state = code ? `exited with code ${code}` : waiting && `is in ${waiting}`;
    return state ? [`container ${stringAt(status, 'name')} ${state}`] : [];
  });
}

/** A script may echo what the chart gave it. */
function withoutContent(release: HelmRelease, text: string): string {
  const own = hookManifestsOf(release);
  const paths = ['spec', 'spec.template.spec'].flatMap((spec) =>
    ['containers', 'initContainers'].map((containers) => `${spec}.${containers}.env.value`),
  );
  const variables = own
    .flatMap((manifest) => paths.flatMap((path) => valuesAt(manifest, path)))
    .filter((value) => String(value).length >= SHORTEST_PRIVATE_VALUE);
  return hideValues(hideSecretValues(text, [...own, ...release.manifests]), variables);
}
