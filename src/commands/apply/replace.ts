// The only place where apply deletes. Its steps were agreed to with the set's, so nothing more is asked on the way.

import { refused } from '../../execute/context.ts';
import { lookUp } from '../../graph/locate.ts';
import { currentOwnerOf } from '../../graph/owners.ts';
import type { Operation } from '../../journal/format.ts';
import { SECOND } from '../../model/duration.ts';
import { isStill, isTerminating, ownersOf } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import type { ReplaceStep, Step } from '../../model/step.ts';
import { type ApplyItem, fail, type Replacement } from '../../plan/apply/decision.ts';
import { quote } from '../../plan/apply/refusals.ts';
import { deletionFor, planReplacement } from '../../plan/apply/replacement.ts';
import { gatherDependents } from '../../plan/recreate.ts';
import type { Change } from '../change.ts';
import { recreate } from '../recreate.ts';

/** After this long, the garbage collector is taken to be busy, stopped, or not yet aware of the kind. */
const COLLECTOR_TIMEOUT = 2 * SECOND;

const RESUME = 'run the same command again to finish';

/** An item that is still open afterwards met another state than was checked. */
export async function replace(change: Change, item: ApplyItem, step: Replacement): Promise<void> {
  if (step.objection !== undefined && !(await deleteOld(change, item, step))) return;
  const ending = await finish(change, item, step, [[step]]);
  if (ending?.outcome === 'finished' && !ending.wasTaken)
    Object.assign(item, { status: 'done', stored: ending.successor });
  if (ending?.outcome !== 'unfinished' || ending.failure?.step !== step || change.stopped) return;

  const { resource, object } = step;
  const refusal = `the create failed: ${quote(item, ending.failure.outcome.note ?? '')}`;
  const back = await finish(change, item, step, [[{ action: 'recreate', resource, object }]]);
  const fate = back?.outcome === 'finished' ? 'was put back, under a new UID' : `is not back yet: ${item.note}`;
  fail(item, `${refusal}. The old object ${fate}`);
}

/** Ends the replacements that an earlier run left open, now that the name has an object again. */
export async function resumeReplacement(change: Change, item: ApplyItem, step?: ReplaceStep): Promise<void> {
  const { stored, unfinished } = item;
  if (!step || !stored) {
    // The delete comes first, so an object that is still there was never touched.
    for (const note of unfinished.splice(0)) await change.journal.finish(note);
    return;
  }
  const { resource, object } = step;
  const { result: owners } = await change.ask((graph) =>
    ownersOf(object).filter((owner) => currentOwnerOf(graph, object, owner)),
  );
  const adoption: Step[] = owners.length > 0 ? [{ action: 'adopt', resource, object: stored, owners }] : [];
  await finish(change, item, step, [[step], adoption]);
}

/** False when the object was left as it is. */
async function deleteOld(change: Change, item: ApplyItem, step: Replacement): Promise<boolean> {
  const { resource, object, manifest } = step;
  const deletion = deletionFor(step);
  const gone: Step = { action: 'wait', resource, object, until: { type: 'gone' }, atMost: COLLECTOR_TIMEOUT };
  const agreed = await change.agree(async () => {
    const { result, gaps, inspector } = await change.ask((graph) => ({
      ...gatherDependents(graph, { resource, object, dependents: [] }),
      isUntouched: lookUp(graph, refOf(object)).some((now) => !isTerminating(now.object)),
    }));
    return { ...result, gaps, inspector, plan: { waves: [[deletion], result.detach, [step]] }, asks: [] };
  });
  if (!agreed) fail(item, 'not replaced, because the cluster has changed since it was checked');
  if (!agreed?.isUntouched) return false;

  const operation: Operation = { type: 'replace', ...agreed.recreation, replacement: manifest };
  await change.begin(operation);
  const earlier = item.unfinished.filter((note) => !isStill(note.object, object));
  item.unfinished = [...earlier, { ...operation, run: change.runName }];
  const { results } = await change.run({ waves: [[deletion], [...agreed.detach, gone]] });
  const outcome = results.find((result) => result.step === deletion)?.outcome ?? refused('the journal is incomplete');
  // If it was found gone or replaced, the answer to our own delete may have been lost, so the work goes on.
  if (!('why' in outcome) || outcome.why === 'replaced') return true;
  if (outcome.why === 'refused' || outcome.why === 'changed') {
    await change.abandon(operation);
    item.unfinished = earlier;
  }
  if (outcome.why !== 'changed') fail(item, `the delete failed: ${quote(item, outcome.note)}`);
  return false;
}

/** Fails the item, unless the name has an object again and that has the dependents. */
async function finish(
  change: Change,
  item: ApplyItem,
  step: ReplaceStep,
  create: Step[][],
): ReturnType<typeof recreate> {
  const { resource, object, manifest } = step;
  const operation: Operation = { type: 'replace', resource, object, dependents: [], replacement: manifest };
  const ending = await recreate(change, operation, item.unfinished, async (begun, live) => {
    const inspector = await change.inspect();
    const { result, gaps } = await inspector.ask((graph) => planReplacement(graph, begun, create, live));
    return { ...result, gaps, inspector, asks: [] };
  });
  if (ending?.outcome === 'finished') {
    item.unfinished = [];
    return ending;
  }
  if (ending?.outcome === 'unfinished') item.unfinished = [{ ...ending.recreation, run: change.runName }];
  const problem = ending?.outcome === 'refused' ? ending.obstacle : ending?.failure?.outcome.note;
  fail(item, `${quote(item, problem ?? 'it was stopped half-way')}; ${RESUME}`);
  return ending;
}
