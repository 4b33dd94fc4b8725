import type { Graph } from '../../graph/graph.ts';
import type { Located } from '../../graph/locate.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { describeObject, describeObjects, refOf } from '../../model/ref.ts';
import type { Execution, Spared } from '../../model/step.ts';
import { isLost } from '../../plan/recreate.ts';
import { planReprieve, planSalvage, type Reprieve } from '../../plan/repair/keep-ahead.ts';
import type { Proposal } from '../agreement.ts';
import type { Change, Conclusion } from '../change.ts';
import { partnerOf } from './keep-storage.ts';

/** A controller that would undo an edit is woken by it, and needs no longer than this. */
const TIME_TO_UNDO = 2 * SECOND;

const SURELY = ', and so keeps its data whatever else goes.';
const PERHAPS = ' now. If it had already been let go, its driver may have erased the data.';

export interface Kept extends Conclusion {
  /** A deletion got to the object before it could be held. */
  isOvertaken?: boolean;
}

/** Keeps an object that is not terminating from the deletions that will reach it. Undefined: it was not agreed to. */
export async function keepAhead(change: Change, named: Located): Promise<Kept | undefined> {
  const { object } = named;
  const target = refOf(object);
  const partner = isKind(object, builtin.claim, builtin.volume) ? await partnerOf(change, object) : undefined;
  const question = (graph: Graph): Reprieve | undefined => {
    const isOvertaken = (partner ? [named, partner] : [named]).some((it) => isLost(graph, it));
    return isOvertaken ? undefined : planReprieve(graph, object);
  };
  const proposal = await change.agree<Proposal & { reprieve?: Reprieve }>(async (agreed) => {
    const { result, gaps, inspector } = await change.ask(question);
    // Whatever has become of the object, there may still be time for the data.
    const waves = agreed?.plan.waves.map((steps) => steps.filter(({ action }) => action !== 'detach')) ?? [];
    return { plan: result ?? { waves }, reprieve: result, target, gaps, inspector };
  });
  if (!proposal) return undefined;
  const { plan, reprieve, gaps = [] } = proposal;
  if (!reprieve)
    return { isOvertaken: true, warnings: retainedBy(await change.run(plan, { keepGoing: true }), PERHAPS) };
  if (reprieve.doomed.length === 0) {
    const doubt = gaps.length > 0 ? ', as far as can be read' : '';
    return { finished: true, gaps, warnings: [`${describeObject(object)} is not being deleted${doubt}.`] };
  }

  const execution = await change.run(reprieve, { keepGoing: true });
  const warnings = retainedBy(execution);
  if (!execution.finished || reprieve.spared.length > 0) return { finished: false, target, gaps, warnings };
  await pause(TIME_TO_UNDO, change.signal);
  const undone = (await change.ask(question)).result?.doomed ?? reprieve.doomed;
  if (undone.length > 0) warnings.push(`This has been undone, so a deletion takes ${describeObjects(undone)}.`);
  return { finished: undone.length === 0, target, gaps, warnings };
}

/** For a terminating object that cannot be rescued. Gives what to tell the user. Undefined: it was not agreed to. */
export async function salvage(change: Change, { object }: Located, spared: Spared[]): Promise<string[] | undefined> {
  const proposal = await change.agree(async () => {
    const { result: waves, gaps, inspector } = await change.ask((graph) => planSalvage(graph, object));
    return { plan: { waves, spared }, target: refOf(object), gaps, inspector };
  });
  return proposal && retainedBy(await change.run(proposal.plan, { keepGoing: true }));
}

function retainedBy({ results }: Execution, outlook = SURELY): string[] {
  return results
    .filter(({ step, outcome }) => step.action === 'patch' && outcome.status === 'done')
    .map(({ step }) => `${describeObject(step.object)} is retained${outlook}`);
}
