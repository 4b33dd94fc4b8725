import { isGarbage } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { dependentsOf } from '../../graph/owners.ts';
import { isProtected } from '../../model/conventions.ts';
import { finalizersOf, isTerminating } from '../../model/object.ts';
import type { DeleteStep } from '../../model/step.ts';
import { chainOf } from './scope.ts';
import type { Situation } from './situation.ts';

/**
 * The deletes that the collector kept failing at until this run removed a webhook. It may not try again for a quarter
 * of an hour, and no edit hurries it.
 */
export function overdueDeletes(graph: Graph, situation: Situation): DeleteStep[] {
  const { diagnoses, history } = situation;
  if (![...history.treated.values()].includes('remove-webhook')) return [];
  const blocked = new Set(
    diagnoses.flatMap(({ cause, objects }) =>
      cause === 'webhook-blocking' ? objects.map((it) => it.metadata.uid) : [],
    ),
  );
  return (
    chainOf(graph, situation.targets)
      .filter(({ metadata: { uid } }) => history.treated.get(uid) === 'remove-webhook' && !blocked.has(uid))
      .filter((object) => !isTerminating(object) && isGarbage(graph, object) && !isProtected(object))
      // One that asks for its own dependents to be orphaned is left to the garbage collector.
      .filter((object) => !finalizersOf(object).includes('orphan'))
      .flatMap((object) => located(graph, object))
      .map((subject) => ({
        action: 'delete',
        ...subject,
        // As the garbage collector would, so that the owner goes on waiting for the whole family.
        propagation: dependentsOf(graph, subject.object).objects.length > 0 ? 'Foreground' : undefined,
        ifUnchanged: true,
        linger: true,
        reason: 'its owner waits for it to go, and the garbage collector has backed off',
      }))
  );
}
