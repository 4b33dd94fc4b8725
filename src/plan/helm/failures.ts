import { quote, targetArgs } from '../../diagnose/advice.ts';
import type { Advice, Diagnosis } from '../../diagnose/diagnosis.ts';
import { lastWordsOf } from '../../diagnose/helm/last-words.ts';
import { logsOf, textOf } from '../../diagnose/logs.ts';
import type { Graph } from '../../graph/graph.ts';
import { isAwaited } from '../../model/helm.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { describeObject, describeRef, refOf } from '../../model/ref.ts';
import { hideChartValues } from '../../secrets/helm.ts';
import type { Obstacle } from './hook-steps.ts';
import type { Hook } from './hooks.ts';
import { type HelmRelease, hookManifestsOf } from './release.ts';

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
  const logOf = (pod: KubeObject): string[] => logsOf(graph, pod).map(textOf);
  const evidence = (object && isAwaited(object) ? lastWordsOf(graph, object, logOf) : []).map((it) => ({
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

function withoutContent(release: HelmRelease, text: string): string {
  return hideChartValues(text, [...hookManifestsOf(release), ...release.manifests]);
}
