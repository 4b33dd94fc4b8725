// What a target brings into a repair.

import { DEFAULT_STUCK_AFTER } from '../../diagnose/case.ts';
import { explain, scan } from '../../diagnose/diagnose.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { isHunch, linkUp, reach } from '../../diagnose/links.ts';
import { merge } from '../../diagnose/merge.ts';
import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import type { Situation } from './situation.ts';

/** A scan leaves out young deletions. Whoever asks for the repair of a living namespace means those too. */
export function diagnoseContent(graph: Graph, namespace: string): Diagnosis[] {
  const leaving = everything(graph, namespace).objects.filter(isTerminating);
  return merge([...explain(graph, leaving), ...scan(graph, { namespace, filter: (object) => !isTerminating(object) })]);
}

/**
 * The target and all that its deletion waits for. For a target that is not being deleted, the chains start at what it
 * contains or owns; to be the culprit of a deletion gives no say over that object's finalizers.
 */
export function chainOf(graph: Graph, { target, diagnoses }: Pick<Situation, 'target' | 'diagnoses'>): KubeObject[] {
  const belongs = (object: KubeObject): boolean =>
    !target || isKind(target, builtin.namespace) || ownersOf(object).some(({ uid }) => uid === target.metadata.uid);
  const roots =
    target && isTerminating(target)
      ? [target]
      : diagnoses
          .flatMap(({ chain, objects }) => [...chain, ...objects])
          .filter((it) => isTerminating(it) && belongs(it));

  const { starts } = linkUp(graph, roots, DEFAULT_STUCK_AFTER);
  const reached = reach(starts, (arrow, from) => isTerminating(from.subject.object) && !isHunch(arrow));
  return [...reached].map(({ subject }) => subject.object);
}
