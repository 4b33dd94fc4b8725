import { weakest } from '../../graph/confidence.ts';
import { isHeldBy } from '../../graph/leases.ts';
import { describeRef, refOf } from '../../model/ref.ts';
import { kubectl, quote } from '../advice.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { controllerRef, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { describeSilence } from '../health.ts';
import { isFailure, logsOf, textOf } from '../logs.ts';
import { describeSign } from '../signs-of-life.ts';

export function controllerDown(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, health, attribution } = context;
  const culprit = controllerRef(context);
  if (health?.state !== 'down' || !culprit) return leaderless(context);
  const [pod] = health.pods;
  const lastWords = pod && logsOf(graph, pod).findLast(isFailure);
  // Whoever renews its Lease from elsewhere may be doing its work.
  const { workload } = health.controller;
  const leaders = attribution.leases.filter((it) => it.live && !(workload && isHeldBy(it, workload.metadata)));
  const confidence = leaders.length > 0 ? 'possible' : attribution.confidence;
  const advice: Advice = health.scaledToZero
    ? {
        summary: 'Bring the controller back, and it will finish the cleanup.',
        repair: { type: 'scale-up', workload: culprit },
      }
    : {
        summary: 'Repair the controller, and it will finish the cleanup.',
        argv: kubectl(graph, 'describe', pod ? refOf(pod) : culprit),
      };
  return onFinalizer(context, {
    cause: 'controller-down',
    confidence: weakest(health.confidence, confidence),
    detail: `${health.problem} ${confidence === 'possible'}`,
    summarise: (what) =>
      `${describeRef(culprit)}, which ${confidence === 'possible' ? 'may serve' : 'serves'} finalizer ${finalizer} on ${what}, is down: ${health.problem}`,
    culprit,
    evidence: [
      ...(lastWords ? [{ source: 'log' as const, text: quote(textOf(lastWords)), object: refOf(pod) }] : []),
      ...leaders.map((leadership) => describeSign({ type: 'lease', leadership })),
    ],
    advice: [advice],
  });
}

/** A hosted controller shows only through its Lease. */
function leaderless(context: FinalizerContext): Verdict | undefined {
  const { finalizer, health, attribution, hasLeader } = context;
  const [leadership] = attribution.leases;
  if (health || hasLeader || !leadership) return undefined;
  return onFinalizer(context, {
    cause: 'controller-down',
    confidence: 'likely',
    summarise: (what) => `The controller of finalizer ${finalizer} on ${what} has no live leader`,
    culprit: refOf(leadership.lease),
    evidence: [describeSilence(leadership)],
    advice: [{ summary: 'It may run outside the cluster. Have whoever runs it bring it back.' }],
  });
}
