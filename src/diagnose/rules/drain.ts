import { budgetKeeping, podsToEvict } from '../../graph/drain.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { valueAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import { kubectl } from '../advice.ts';
import type { Verdict } from '../diagnosis.ts';
import type { FinalizerContext } from '../finalizer-context.ts';

const MOST_PODS = 3;

/** The Pods that must leave before this finalizer does. None, unless something shows that it drains its Node. */
export function podsBeingDrained({ graph, object, attribution, symptoms }: FinalizerContext): KubeObject[] {
  if (!isKind(object, builtin.node)) return [];
  const drains =
    attribution.entry?.drains ??
    (valueAt(graph.whole(object), 'spec.unschedulable') === true ||
      symptoms.some(({ message }) => /drain|evict/i.test(message)));
  return drains ? podsToEvict(graph, object) : [];
}

export function drainBlocked({ graph, object, finalizer }: FinalizerContext, pods: readonly KubeObject[]): Verdict[] {
  return [...groupBy(pods, (pod) => budgetKeeping(graph, pod))].flatMap(([budget, kept]): Verdict[] => {
    if (!budget) return [];
    const name = describeObject(budget);
    return [
      {
        cause: 'drain-blocked',
        confidence: 'likely',
        summarise: (what) => `The drain of ${what} cannot evict ${describeObjects(kept)}: ${name} allows no disruption`,
        objects: [object],
        culprit: refOf(budget),
        finalizer,
        evidence: [
          { source: 'status', text: `${name} has disruptionsAllowed: 0`, object: refOf(budget) },
          ...kept.slice(0, MOST_PODS).map((pod) => ({
            source: 'pod' as const,
            text: `${describeObject(pod)} is on ${describeObject(object)}, and under that budget`,
            object: refOf(pod),
          })),
        ],
        advice: [
          {
            summary:
              'Give the workload another ready replica on another Node, or relax the budget. The drain then goes on.',
            argv: kubectl(graph, 'describe', refOf(budget)),
          },
        ],
      },
    ];
  });
}
