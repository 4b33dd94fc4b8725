import type { Located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { planReprieve } from '../../plan/repair/keep-ahead.ts';
import type { Change, Conclusion } from '../change.ts';
import { partnerOf, refuseRescue } from './keep-storage.ts';

/** Keeps an object that is not terminating from the deletions that will reach it. Undefined: it was not agreed to. */
export async function keepAhead(change: Change, named: Located): Promise<Conclusion | undefined> {
  const target = refOf(named.object);
  const claim = isKind(named.object, builtin.volume) ? await partnerOf(change, named.object) : undefined;
  const subject = claim ?? named;
  const { object } = subject;
  const proposal = await change.agree(async () => {
    const { result, gaps, inspector } = await change.ask((graph) => planReprieve(graph, graph.whole(object) ?? object));
    return { plan: { waves: [result?.steps ?? []] }, reprieve: result, target, gaps, inspector };
  });
  if (!proposal) return undefined;
  const { plan, reprieve, gaps } = proposal;
  if (!reprieve) return { finished: true, gaps, warnings: [`${describeObject(named.object)} is not being deleted.`] };
  if (!reprieve.obstacle) return { finished: (await change.run(plan)).finished, target, gaps };
  const warnings = await refuseRescue(change, subject, reprieve.obstacle);
  return warnings && { finished: false, target, gaps, warnings };
}
