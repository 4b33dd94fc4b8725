import { isDeepStrictEqual } from 'node:util';
import { targetArgs } from '../../diagnose/advice.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { Graph } from '../../graph/graph.ts';
import type { Ref } from '../../model/ref.ts';
import type { Finding, Remedy } from '../../model/report.ts';
import type { ReleaseOptions } from '../../plan/repair/situation.ts';

/** A remedy that is this very run, or a part of it, loses its command: to type that again would change nothing. */
export function withoutRunning(
  graph: Graph,
  findings: readonly Finding[],
  targets: readonly Ref[],
  { force, finalizers }: ReleaseOptions,
): Finding[] {
  const flags = [[], ...(force ? [['--force']] : []), ...finalizers.map((name) => ['--finalizer', name])];
  const running = targets.flatMap((ref) => flags.map((it) => ['unmoor', 'fix', ...targetArgs(graph, ref), ...it]));
  const edit = ({ argv, ...rest }: Remedy): Remedy =>
    !argv || running.some((words) => isDeepStrictEqual(words, argv)) ? rest : { ...rest, argv };
  return findings.map((finding) => ({ ...finding, remedies: finding.remedies.map(edit) }));
}

/** Says of each finding whether the plan solves all of it. */
export function markPlanned(findings: readonly Finding[], unsolved: readonly Diagnosis[]): Finding[] {
  const left = new Set(unsolved.flatMap(({ cause, objects }) => objects.map((it) => `${cause} ${it.metadata.uid}`)));
  return findings.map((finding) => ({
    ...finding,
    planned: !finding.objects.some(({ uid }) => left.has(`${finding.cause} ${uid}`)),
  }));
}
