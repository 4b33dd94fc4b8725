// What a target brings into a repair.

import { DEFAULT_STUCK_AFTER } from '../../diagnose/case.ts';
import { explain, scan } from '../../diagnose/diagnose.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { isAboutRecord, stuckReleases, stuckReleasesBehind } from '../../diagnose/helm/stuck.ts';
import { isHunch, linkUp, reach } from '../../diagnose/links.ts';
import { isWholeSet, merge } from '../../diagnose/merge.ts';
import { diagnoseTarget } from '../../diagnose/target.ts';
import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, ownersOf, uidOf } from '../../model/object.ts';
import type { Ref } from '../../model/ref.ts';
import type { TargetState } from './situation.ts';

/** Undefined: it does not exist, and has left nothing behind. `stuckAfter` is for Helm alone. */
export function examine(graph: Graph, ref: Ref, stuckAfter = DEFAULT_STUCK_AFTER): TargetState | undefined {
  const found = graph.find(ref);
  if (found.state !== 'present') {
    const diagnoses = diagnoseTarget(graph, ref);
    return diagnoses && { state: found.state, diagnoses };
  }
  const target = found.object;
  // What has since been created under its name is not what the user asked about.
  if (ref.uid && ref.uid !== target.metadata.uid) return { state: 'absent', diagnoses: [] };
  if (isTerminating(target)) return { state: 'terminating', target, diagnoses: diagnoseTarget(graph, ref) ?? [] };
  const [diagnoses = [], releases] = isKind(target, builtin.namespace)
    ? [diagnoseContent(graph, ref.name), stuckReleases(graph, everything(graph, ref.name).objects, { stuckAfter })]
    : [diagnoseTarget(graph, ref), stuckReleasesBehind(graph, [target], stuckAfter)];
  const others = diagnoses.filter((diagnosis) => !isAboutRecord(diagnosis));
  return { state: 'alive', target, diagnoses: [...others, ...releases.map((it) => ({ ...it, chain: [] }))] };
}

/** What the targets suffer from, as a report shows it: each cause once. */
export function diagnosesOf(targets: readonly TargetState[]): Diagnosis[] {
  const all = targets.flatMap(({ diagnoses }) => diagnoses);
  if (targets.length === 1) return all;
  // A fault of a whole set is found through each of its members.
  const keyOf = (it: Diagnosis): unknown =>
    isWholeSet(it) ? [it.cause, it.culprit?.name, ...it.objects.map(uidOf).sort()].join() : it;
  return merge(uniqueBy(all, keyOf));
}

/** A scan leaves out young deletions. Whoever asks for the repair of a living namespace means those too. */
function diagnoseContent(graph: Graph, namespace: string): Diagnosis[] {
  const leaving = everything(graph, namespace).objects.filter(isTerminating);
  return merge([...explain(graph, leaving), ...scan(graph, { namespace, filter: (object) => !isTerminating(object) })]);
}

/** The targets and all that their deletions wait for. */
export function chainOf(graph: Graph, targets: readonly TargetState[]): KubeObject[] {
  const { starts } = linkUp(graph, targets.flatMap(rootsOf), DEFAULT_STUCK_AFTER);
  const reached = reach(starts, (arrow, from) => isTerminating(from.subject.object) && !isHunch(arrow));
  return [...reached].map(({ subject }) => subject.object);
}

/**
 * For a target that is not being deleted, the chains start at what it contains or owns; to be the culprit of a deletion
 * gives no say over that object's finalizers.
 */
function rootsOf({ target, diagnoses }: TargetState): KubeObject[] {
  if (target && isTerminating(target)) return [target];
  const belongs = (object: KubeObject): boolean =>
    !target || isKind(target, builtin.namespace) || ownersOf(object).some(({ uid }) => uid === target.metadata.uid);
  return diagnoses
    .flatMap(({ chain, objects }) => [...chain, ...objects])
    .filter((it) => isTerminating(it) && belongs(it));
}
