import type { Graph } from '../../graph/graph.ts';
import type { Located } from '../../graph/locate.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import { planReprieve, type Reprieve } from '../../plan/repair/keep-ahead.ts';
import type { Change, Conclusion } from '../change.ts';
import { partnerOf } from './keep-storage.ts';

/** A controller that would undo an edit is woken by it, and needs no longer than this. */
const TIME_TO_UNDO = 2 * SECOND;

/** Keeps an object that is not terminating from the deletions that will reach it. Undefined: it was not agreed to. */
export async function keepAhead(change: Change, { object }: Located): Promise<Conclusion | undefined> {
  const target = refOf(object);
  const partner = isKind(object, builtin.claim, builtin.volume) ? await partnerOf(change, object) : undefined;
  const question = (graph: Graph): Reprieve => planReprieve(graph, partner ? [object, partner.object] : [object]);
  const proposal = await change.agree(async () => {
    const { result: plan, gaps, inspector } = await change.ask(question);
    return { plan, target, gaps, inspector };
  });
  if (!proposal) return undefined;
  const { plan, gaps } = proposal;
  if (plan.doomed.length === 0) {
    const doubt = gaps.length > 0 ? ', as far as can be read' : '';
    return { finished: true, gaps, warnings: [`${describeObject(object)} is not being deleted${doubt}.`] };
  }

  const { finished, results } = await change.run(plan, { keepGoing: true });
  const warnings = results
    .filter(({ step, outcome }) => step.action === 'patch' && outcome.status === 'done')
    .map(({ step }) => `${describeObject(step.object)} is retained, so its data would outlive the claim.`);
  if (!finished || plan.spared.length > 0) return { finished: false, target, gaps, warnings };
  await pause(TIME_TO_UNDO, change.signal);
  const { result, graph } = await change.ask(question);
  const lost = plan.doomed.filter(({ metadata }) => !graph.snapshot.entryWithUid(metadata.uid));
  const undone = [...result.doomed, ...lost];
  if (undone.length > 0) warnings.push(`A controller has undone this, so a deletion takes ${describeObjects(undone)}.`);
  return { finished: undone.length === 0, target, gaps, warnings };
}
