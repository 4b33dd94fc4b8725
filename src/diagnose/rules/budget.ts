// Why a PodDisruptionBudget allows no eviction, and the ways out. None is a repair of ours: a budget is its owner's word.

import { type Shortfall, shortfallOf } from '../../graph/evictions.ts';
import type { Graph } from '../../graph/graph.ts';
import { conditionOf, numberAt, stringAt, valueAt, valuesAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { counted, listed } from '../../model/wording.ts';
import { kubectl, kubectlPatch, quote } from '../advice.ts';
import type { Advice } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';

/** What keeps some Pods on their Node. */
export interface Obstacle {
  culprit: KubeObject;
  /** Ends the sentence "The drain cannot evict the Pods: …". */
  reason: string;
  evidence: Evidence[];
  advice: Advice[];
  /** When it arose, if it is of the sort that every orderly drain meets for a while. */
  since?: number;
}

const MOST_PODS = 3;
const DOWNTIME = ['the workload may have fewer ready Pods than its owner asked for, or none'];

/** `kept` are the Pods on the Node whose eviction these budgets refuse. */
export function budgetObstacle(
  graph: Graph,
  [budget, ...others]: [KubeObject, ...KubeObject[]],
  kept: readonly KubeObject[],
): Obstacle {
  if (others.length > 0) return overlap(budget, others);
  const { reason, evidence, ...rest } = explain(graph, budget, shortfallOf(graph, budget), kept);
  const shown = evidence.length > 0 ? evidence : [stateOf(budget)];
  return { ...rest, culprit: budget, reason: `${describeObject(budget)} ${reason}`, evidence: shown };
}

function overlap(first: KubeObject, others: readonly KubeObject[]): Obstacle {
  const budgets = [first, ...others];
  const names = listed(budgets.map(({ metadata }) => metadata.name));
  return {
    culprit: first,
    reason: `more than one PodDisruptionBudget applies (${names})`,
    evidence: [
      { source: 'reference', text: 'the API server evicts no Pod that has several budgets, whatever they allow' },
      ...budgets.map(stateOf),
    ],
    advice: [
      {
        summary: 'Narrow the selectors, or delete the spare budget, so that each Pod has one.',
        argv: ['kubectl', 'describe', 'poddisruptionbudgets', '-n', first.metadata.namespace ?? ''],
      },
    ],
  };
}

function explain(
  graph: Graph,
  budget: KubeObject,
  shortfall: Shortfall,
  kept: readonly KubeObject[],
): Omit<Obstacle, 'culprit'> {
  const ref = refOf(budget);
  const describe = kubectl(graph, 'describe', ref);
  const relax = {
    summary: "Or, if the workload's owner agrees, relax the budget.",
    argv: kubectl(graph, 'edit', ref),
    leaks: DOWNTIME,
  };
  const since = Date.parse(conditionOf(budget, 'DisruptionAllowed')?.lastTransitionTime ?? '');
  switch (shortfall.type) {
    case 'unmeetable': {
      const canGrow =
        valueAt(budget, 'spec.maxUnavailable') === undefined && valueAt(budget, 'spec.minAvailable') !== '100%';
      const summary = canGrow
        ? 'Scale the workload up until it has a ready Pod to spare, on another Node.'
        : "No number of replicas helps. Ask the workload's owner to move the Pods.";
      return {
        reason: `can never allow an eviction, with ${settingOf(budget)} and ${counted(shortfall.expected, 'Pod')}`,
        evidence: [],
        advice: [{ summary, argv: describe }, relax],
      };
    }
    case 'uncounted':
      return {
        reason: 'cannot count the Pods that it should expect',
        evidence: shortfall.message ? [{ source: 'condition', text: quote(shortfall.message), object: ref }] : [],
        advice: [
          {
            summary: 'Pods whose controller has no scale need a whole number in minAvailable.',
            argv: kubectl(graph, 'edit', ref),
          },
        ],
      };
    case 'unready': {
      // One that is not waiting for its own eviction is the likelier cause.
      const pods = shortfall.pods.toSorted((a, b) => Number(kept.includes(a)) - Number(kept.includes(b)));
      const letGo = {
        summary: 'Or have the budget let go of Pods that are not ready.',
        argv: kubectlPatch(graph, ref, { spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' } }),
        leaks: ['a Pod that is about to recover may be evicted'],
      };
      return {
        reason: `allows no eviction while ${describeObjects(pods)} ${pods.length > 1 ? 'are' : 'is'} not ready`,
        evidence: [...pods.slice(0, MOST_PODS).map(whyUnready), stateOf(budget)],
        advice: [
          ...pods.slice(0, 1).map((pod) => ({
            summary: `Get ${describeObject(pod)} ready. The drain then goes on.`,
            argv: kubectl(graph, 'describe', refOf(pod)),
          })),
          kept.every((pod) => pods.includes(pod)) ? letGo : relax,
        ],
        since,
      };
    }
    case 'unobserved':
      return {
        reason: 'has a status that is older than its spec',
        evidence: [],
        advice: [
          { summary: 'Check that the disruption controller of kube-controller-manager is running.', argv: describe },
        ],
      };
    case 'short':
      return {
        reason: 'allows no disruption until the workload has more ready Pods',
        evidence: [],
        advice: [{ summary: 'Find out why the workload lacks replicas, or give it more.', argv: describe }, relax],
        since,
      };
  }
}

function whyUnready(pod: KubeObject): Evidence {
  const node = stringAt(pod, 'spec.nodeName');
  const [waiting] = valuesAt(pod, 'status.containerStatuses.state.waiting.reason');
  const words = node ? waiting : conditionOf(pod, 'PodScheduled')?.message;
  const state = isTerminating(pod) ? 'is terminating' : node ? 'is not ready' : 'has no Node';
  const text = `${describeObject(pod)} ${state}${node ? ` on Node ${node}` : ''}${words ? `: ${quote(String(words))}` : ''}`;
  return { source: 'pod', text, object: refOf(pod) };
}

function stateOf(budget: KubeObject): Evidence {
  const counts = ['currentHealthy', 'desiredHealthy', 'disruptionsAllowed'].map(
    (key) => `${key}: ${numberAt(budget, `status.${key}`) ?? 0}`,
  );
  return evidenceAbout(budget, `has ${[settingOf(budget), ...counts].join(', ')}`, 'status');
}

function settingOf(budget: KubeObject): string {
  const key = valueAt(budget, 'spec.maxUnavailable') === undefined ? 'minAvailable' : 'maxUnavailable';
  return `${key}: ${valueAt(budget, `spec.${key}`) ?? 'unset'}`;
}
