import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import type { Graph } from '../graph/graph.ts';
import { isHold } from '../model/conventions.ts';
import { leavesOf, valuesAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { ReleaseCost } from '../model/repair.ts';
import { isFingerprint, shownPartOf } from '../secrets/fingerprint.ts';
import { identifierIn } from '../secrets/identifiers.ts';
import { quote } from './advice.ts';
import type { Advice } from './diagnosis.ts';

const CONSEQUENCE: Record<ReleaseCost, string | undefined> = {
  none: undefined,
  cluster: 'objects in the cluster may be left behind',
  external: 'resources outside the cluster may be left behind',
  data: 'DATA MAY BE LOST',
};
const MOST_IDENTIFIERS = 8;
/** These look like identifiers, and name nothing that anyone has to clean up. */
const OF_THE_KUBELET = /^status\.(nodeInfo|\w*[cC]ontainerStatuses)\./;

/** What releasing a finalizer costs. Of one that the catalogue lacks, an external leak is assumed. */
function lossOf(graph: Graph, object: KubeObject, finalizer: string): ReleaseCost {
  return isHold(finalizer) ? 'cluster' : (graph.entryFor(object, finalizer)?.ifStripped ?? 'external');
}

/** What is left undone by releasing the finalizer, and the identifiers that may be lost with the object. */
export function leaksOf(graph: Graph, object: KubeObject, finalizer: string): string[] {
  if (isHold(finalizer)) return ["the holder's cleanup may find this object missing"];
  const entry = graph.entryFor(object, finalizer);
  if (entry?.ifStripped === 'none') return [];
  // An entry may name only the controller, and then says no more of the cleanup than is assumed without one.
  const skipped =
    entry && (entry.cleansUp || entry.ifStripped !== 'external')
      ? [CONSEQUENCE[entry.ifStripped], entry.cleansUp && `the cleanup that is skipped ${entry.cleansUp}`]
          .filter(Boolean)
          .join('; ')
      : 'whatever this finalizer cleans up: it is not in the catalogue, so assume resources outside the cluster';
  return [skipped, ...identifiersOf(graph.whole(object) ?? object, entry)];
}

export function releaseAdvice(
  graph: Graph,
  object: KubeObject,
  finalizer: string,
  summary: string,
  proven = false,
): Advice {
  const loss = lossOf(graph, object, finalizer);
  return { summary, repair: { type: 'release', finalizer, loss, proven }, leaks: leaksOf(graph, object, finalizer) };
}

function identifiersOf(object: KubeObject, entry: FinalizerEntry | undefined): string[] {
  const declared = [
    ...(entry?.identifiers ?? []).flatMap((path) =>
      valuesAt(object, path).map((value): [string, unknown] => [path, value]),
    ),
    ...(entry?.identifierAnnotations ?? []).map((key): [string, unknown] => [key, object.metadata.annotations?.[key]]),
  ];
  const fields = [
    ...Object.entries(object.metadata.annotations ?? {}),
    ...leavesOf({ spec: object.spec, status: object.status }).map(({ path, value }): [string, unknown] => [
      path,
      value,
    ]),
  ].filter(([path]) => !OF_THE_KUBELET.test(path));
  const shown = (found: [string, unknown][]): [string, string][] =>
    found.flatMap(([path, value]) =>
      typeof value === 'string' && value !== '' && !isFingerprint(value) ? [[path, shownPartOf(value)]] : [],
    );
  const lines = [...shown(declared), ...shown(fields).filter(([path, value]) => identifierIn(path, value))].map(
    ([path, value]) => `${object.metadata.name}: ${path} = ${quote(value)}`,
  );
  return [...new Set(lines)].slice(0, MOST_IDENTIFIERS);
}
