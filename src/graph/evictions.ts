// What the API server answers when a Pod is evicted: by its rules, and in a dry run.

import { builtin } from '../model/builtins.ts';
import { conditionOf, numberAt, stringAt, valueAt } from '../model/fields.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { isBudgetRefusal, rejectionOf } from '../model/rejection.ts';
import type { Graph } from './graph.ts';
import { matchesSelector } from './selectors.ts';
import { isFinished, isReady } from './workloads.ts';

const BUDGET = { kind: 'PodDisruptionBudget', group: 'policy' };

/** Why a budget allows nothing. */
export type Shortfall =
  /** It would not even if every Pod were ready. */
  | { type: 'unmeetable'; expected: number }
  | { type: 'uncounted'; message?: string }
  | { type: 'unready'; pods: KubeObject[] }
  /** Its status is older than its spec. */
  | { type: 'unobserved' }
  /** Pods are missing, or were evicted a moment ago. */
  | { type: 'short' };

export type Eviction =
  | { outcome: 'allowed' }
  | { outcome: 'refused'; by: 'budget' | 'admission'; message: string }
  /** There is no cluster, no right to ask, or no telling answer. */
  | { outcome: 'untried' };

/** The budgets that the server consults before it evicts this Pod. With more than one, it always refuses. */
export function budgetsOver(graph: Graph, pod: KubeObject): KubeObject[] {
  if (isTerminating(pod) || isFinished(pod) || stringAt(pod, 'status.phase') === 'Pending') return [];
  return graph.list(BUDGET, { namespace: pod.metadata.namespace, whole: true }).objects.filter((it) => covers(it, pod));
}

export function refuses(budget: KubeObject, pod: KubeObject): boolean {
  const [current = 0, desired = 0] = ['current', 'desired'].map((key) => numberAt(budget, `status.${key}Healthy`));
  const letsUnreadyGo =
    stringAt(budget, 'spec.unhealthyPodEvictionPolicy') === 'AlwaysAllow' || (desired > 0 && current >= desired);
  if (!isReady(pod) && letsUnreadyGo) return false;
  return isUnobserved(budget) || (numberAt(budget, 'status.disruptionsAllowed') ?? 0) <= 0;
}

export function shortfallOf(graph: Graph, budget: KubeObject): Shortfall {
  const { namespace } = budget.metadata;
  const pods = graph.list(builtin.pod, { namespace, whole: true }).objects.filter((pod) => covers(budget, pod));
  const [least, most] = ['minAvailable', 'maxUnavailable'].map((key) => valueAt(budget, `spec.${key}`));
  const isCurrent = !isUnobserved(budget);
  const counted = isCurrent ? numberAt(budget, 'status.expectedPods') : undefined;
  const expected = counted || pods.length;
  const desired = counted ? numberAt(budget, 'status.desiredHealthy') : typeof least === 'number' ? least : undefined;
  if (most === 0 || most === '0%' || least === '100%' || (desired && desired >= expected))
    return { type: 'unmeetable', expected };
  const condition = conditionOf(budget, 'DisruptionAllowed');
  if (condition?.reason === 'SyncFailed') return { type: 'uncounted', message: condition.message };
  if (counted === 0) return { type: 'uncounted' };
  const unready = pods.filter((pod) => !isReady(pod) || isTerminating(pod));
  if (unready.length > 0 && !numberAt(budget, 'status.disruptionsAllowed')) return { type: 'unready', pods: unready };
  return { type: isCurrent ? 'short' : 'unobserved' };
}

/** A dry run, which spends nothing of a budget. */
export function tryEviction(graph: Graph, { metadata: { namespace, name, uid } }: KubeObject): Eviction {
  if (graph.isDump) return { outcome: 'untried' };
  const answer = graph.ask({ op: 'probe', kind: builtin.pod.kind, namespace, name, uid, evict: true });
  if (!answer?.failure) return { outcome: answer ? 'allowed' : 'untried' };
  const { message } = answer.failure;
  if (['webhook', 'unreachable-webhook', 'policy'].includes(rejectionOf(message).origin))
    return { outcome: 'refused', by: 'admission', message };
  return isBudgetRefusal(message) ? { outcome: 'refused', by: 'budget', message } : { outcome: 'untried' };
}

/** An empty selector takes in every Pod of the namespace, and a missing one none. */
function covers(budget: KubeObject, pod: KubeObject): boolean {
  const selector = valueAt(budget, 'spec.selector');
  return Boolean(selector) && matchesSelector(pod.metadata.labels, selector);
}

function isUnobserved(budget: KubeObject): boolean {
  return (numberAt(budget, 'status.observedGeneration') ?? 0) < (budget.metadata.generation ?? 0);
}
