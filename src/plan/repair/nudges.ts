import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { isProtocol } from '../../diagnose/finalizer.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import type { Step } from '../../model/step.ts';
import type { Treatment } from './situation.ts';

/** Holds the time of the nudge. Nothing reads it: any change makes the object's watchers look again. */
const NUDGE_ANNOTATION = 'unmoor.dev/nudged';

/** After these, a controller that has failed for long may sleep for a quarter of an hour before it tries again. */
const UNNOTICED: (Treatment | undefined)[] = ['remove-webhook', 'restore', 'recover-namespace'];

/** Wakes the controllers of the objects whose way was cleared. */
export function nudgeControllers(
  graph: Graph,
  diagnoses: readonly Diagnosis[],
  treated: ReadonlyMap<string, Treatment>,
): Step[] {
  const sleepers = diagnoses
    .flatMap(({ objects }) => objects)
    .filter((object) => UNNOTICED.includes(treated.get(object.metadata.uid)) && !isKind(object, builtin.namespace))
    .filter((object) => finalizersOf(object).some((finalizer) => !isProtocol(finalizer)));
  return nudges(graph, sleepers, 'makes the controller try again now');
}

/** The namespace controller waits up to a minute between tries, and five seconds after a change. */
export function nudgeNamespaces(graph: Graph, diagnoses: readonly Diagnosis[]): Step[] {
  const namespaces = diagnoses
    .flatMap(({ chain, objects }) => [...chain, ...objects])
    .filter((object) => isKind(object, builtin.namespace));
  return nudges(graph, namespaces, 'makes the namespace controller look again now');
}

function nudges(graph: Graph, objects: readonly KubeObject[], reason: string): Step[] {
  const value = new Date(graph.now).toISOString();
  return uniqueBy(objects.filter(isTerminating), ({ metadata }) => metadata.uid)
    .flatMap((object) => located(graph, object))
    .map((subject) => ({ action: 'annotate', ...subject, key: NUDGE_ANNOTATION, value, reason }));
}
