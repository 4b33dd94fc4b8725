// What stays on a Node that is being drained.

import { builtin } from '../model/builtins.ts';
import { numberAt, stringAt, valueAt } from '../model/fields.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import type { Graph } from './graph.ts';
import { matchesSelector } from './selectors.ts';
import { isFinished, isReady } from './workloads.ts';

const BUDGET = { kind: 'PodDisruptionBudget', group: 'policy' };

/** The Pods that a drain has to see off. Those of a DaemonSet, and the mirrors of static Pods, stay to the end. */
export function podsToEvict(graph: Graph, { metadata: { name } }: KubeObject): KubeObject[] {
  return graph
    .list(builtin.pod, { whole: true, hint: { fieldSelector: `spec.nodeName=${name}` } })
    .objects.filter((pod) => stringAt(pod, 'spec.nodeName') === name && !isFinished(pod))
    .filter((pod) => !ownersOf(pod).some(({ kind }) => kind === 'DaemonSet' || kind === 'Node'));
}

/** The budget for whose sake the API server refuses to evict this Pod. */
export function budgetKeeping(graph: Graph, pod: KubeObject): KubeObject | undefined {
  if (isTerminating(pod) || stringAt(pod, 'status.phase') === 'Pending') return undefined;
  const { namespace, labels } = pod.metadata;
  return graph.list(BUDGET, { namespace, whole: true }).objects.find((budget) => {
    const selector = valueAt(budget, 'spec.selector');
    const isCovered = Boolean(selector) && matchesSelector(labels, selector);
    return isCovered && numberAt(budget, 'status.disruptionsAllowed') === 0 && (isReady(pod) || !letsUnreadyGo(budget));
  });
}

function letsUnreadyGo(budget: KubeObject): boolean {
  const [current = 0, desired = 0] = ['current', 'desired'].map((key) => numberAt(budget, `status.${key}Healthy`));
  return stringAt(budget, 'spec.unhealthyPodEvictionPolicy') === 'AlwaysAllow' || (desired > 0 && current >= desired);
}
