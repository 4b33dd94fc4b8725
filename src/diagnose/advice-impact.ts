import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import { detachData } from '../impact/detach.ts';
import { effectsOf, toImpact } from '../impact/effects.ts';
import { follow } from '../impact/follow.ts';
import { prunedBy } from '../impact/rules/prunes.ts';
import type { Trigger } from '../impact/triggers.ts';
import { traitsOf } from '../model/causes.ts';
import { isTerminating } from '../model/object.ts';
import type { Step } from '../model/step.ts';
import type { Advice, Diagnosis } from './diagnosis.ts';
import { keepAdvice } from './keep.ts';

/** The diagnosis with the impact of each piece of advice. Advice that would start a prune says so, and comes last. */
export function withImpact(graph: Graph, diagnosis: Diagnosis): Diagnosis {
  const assessed = diagnosis.advice.map((advice) => {
    const triggers = triggersOf(graph, advice.part ?? diagnosis, advice);
    if (triggers.length === 0) return { advice, prunes: false };
    const cascade = follow(graph, triggers);
    const prunes = [...cascade.removals.values()].some((removal) => {
      const pruned = prunedBy(graph, removal);
      return pruned && (pruned.objects.length > 0 || pruned.unseen);
    });
    // Only a repair of ours goes through the journal.
    const effects = effectsOf(cascade).map((effect) => (advice.repair ? effect : { ...effect, restorable: false }));
    const summary = prunes ? `${advice.summary} Take care: that starts a prune of what was deployed.` : advice.summary;
    return { advice: { ...advice, summary, impact: toImpact(effects) }, prunes };
  });
  const [object] = diagnosis.objects;
  // A controller that is trying to prune has not been stopped by anyone, and a release stays the last resort.
  if (diagnosis.cause !== 'cleanup-failing') assessed.sort((a, b) => Number(a.prunes) - Number(b.prunes));
  const sorted = assessed.map(({ advice }) => advice);
  // A controller is often stopped in order to stop just that prune.
  const isHalted = diagnosis.cause === 'controller-down' && isTerminating(object) && assessed.some((it) => it.prunes);
  return { ...diagnosis, advice: [...(isHalted ? keepAdvice({ graph, object }) : []), ...sorted] };
}

function triggersOf(graph: Graph, { cause, objects, resumes: isResumed }: Diagnosis, { repair }: Advice): Trigger[] {
  if (repair?.type === 'release') {
    const { finalizer } = repair;
    const releases = objects
      .flatMap((it) => located(graph, it))
      .map((it): Step => ({ action: 'release', ...it, finalizer }));
    return [...detachData(graph, releases), ...releases];
  }
  const resumes = repair
    ? ['scale-up', 'remove-webhook', 'restore', 'remove-finished-pod'].includes(repair.type)
    : (isResumed ?? traitsOf(cause).resumes);
  return resumes ? objects.map((object) => ({ action: 'resume', object })) : [];
}
