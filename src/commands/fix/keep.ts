import { describeObjects } from '../../diagnose/findings.ts';
import { identifyCluster } from '../../execute/cluster.ts';
import { isStill } from '../../execute/context.ts';
import { nameKey } from '../../graph/references.ts';
import type { Operation } from '../../journal/format.ts';
import { UnmoorError } from '../../model/errors.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeRef, type Ref, refOf } from '../../model/ref.ts';
import { apiVersionOf } from '../../model/resource.ts';
import {
  planRescue,
  type Rescue,
  type RescuePlan,
  reattach,
  toRevive,
  whyBeyondRescue,
} from '../../plan/repair/rescue.ts';
import type { Target } from '../../read/targets.ts';
import type { Proposal } from '../agreement.ts';
import type { Change, Conclusion } from '../change.ts';
import { rehearse } from './rehearsal.ts';

interface Survey extends RescuePlan, Omit<Proposal, 'warnings'> {}

/** A controller that keeps making or re-attaching dependents would always leave one for the collector. */
const MOST_ROUNDS = 8;
const RESTORE = '`unmoor restore` brings back those that were saved.';
const RESUME = 'The rescue is not finished. Run the same command again to finish it.';

/** Rescues an object from its deletion, or finishes a rescue that was cut short. Undefined: it was not agreed to. */
export async function keep(change: Change, target: Target): Promise<Conclusion | undefined> {
  const { resource, ref } = target;
  const refusal = whyBeyondRescue(resource);
  if (refusal) return refuse(change, target, refusal);

  const interrupted = await unfinishedRescues(change, ref);
  const live = await change.client.get(resource, ref);
  const start = startingPoint(target, live, interrupted);
  if (!start && live) return { finished: true, warnings: [`${describeRef(ref)} is not being deleted.`] };
  if (!start) throw await alreadyGone(change, ref);

  let hasBegun = interrupted.length > 0;
  let rescue = start;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const survey = await change.agree(async () => {
      const latest = await surveyRescue(change, rescue);
      rescue = latest.rescue;
      return latest;
    });
    if (!survey) return undefined;
    const { detach, gaps } = survey;
    if (survey.refusal) return { ...(await refuse(change, target, survey.refusal, hasBegun)), gaps };
    await note(change, rescue, interrupted);
    hasBegun = true;
    if (detach.length === 0) return carryOut(change, survey);
    if (!(await change.run({ waves: [detach] })).finished) return { finished: false, warnings: [RESUME] };
  }
  return refuse(change, target, 'a controller keeps giving it dependents; stop that controller first', hasBegun);
}

/** The latest last. There are several only if a rescued object was deleted again before its rescue was finished. */
export async function unfinishedRescues({ client, journal }: Change, ref: Ref): Promise<Operation[]> {
  const isOfTarget = ({ type, object }: Operation): boolean =>
    type === 'keep' && nameKey(refOf(object)) === nameKey(ref);
  if (!(await journal.unfinished()).some(isOfTarget)) return [];
  const createdAt = ({ object }: Operation): number => Date.parse(object.metadata.creationTimestamp ?? '');
  const operations = await journal.unfinished(await identifyCluster(client));
  return operations.filter(isOfTarget).sort((a, b) => createdAt(a) - createdAt(b));
}

function startingPoint(
  { resource }: Target,
  live: KubeObject | undefined,
  interrupted: readonly Operation[],
): Rescue | undefined {
  const latest = interrupted.at(-1)?.object;
  const isAnother = live && isTerminating(live) && live.metadata.uid !== latest?.metadata.uid;
  const object = isAnother ? live : latest;
  return object && { resource, object, dependents: interrupted.flatMap(({ dependents }) => dependents) };
}

/** The dependents are listed afresh each time. The collector cannot be left to detach them: it may not know their kind yet. */
async function surveyRescue(change: Change, known: Rescue): Promise<Survey> {
  const { client, signal } = change;
  const bearer = await client.get(known.resource, known.object.metadata, { signal });
  const live = isStill(known.object, bearer) ? bearer : undefined;
  const rescue = { ...known, object: toRevive(live ?? known.object, known.object) };
  const { result, gaps, inspector } = await (await change.inspect()).ask((graph) => planRescue(graph, rescue, live));
  const refusal = result.refusal ?? (live && (await rehearse(change, rescue, live)));
  const waves = refusal ? [] : [result.detach, ...result.replace, reattach(rescue.object, result.survivors, '')];
  return { ...result, refusal, plan: { waves }, target: refOf(rescue.object), gaps, inspector };
}

/** The new note holds all that the earlier ones did, so they can go once it is on disk. */
async function note(change: Change, rescue: Rescue, interrupted: readonly Operation[]): Promise<void> {
  await change.begin({ type: 'keep', ...rescue });
  for (const earlier of interrupted) if (!isStill(earlier.object, rescue.object)) await change.journal.finish(earlier);
}

async function carryOut(change: Change, { rescue, replace, survivors, warnings, gaps }: Survey): Promise<Conclusion> {
  const { resource, object } = rescue;
  const unfinished: Conclusion = { finished: false, gaps, warnings: [RESUME, ...warnings] };
  const replacement = await change.run({ waves: replace });
  if (!replacement.finished) return unfinished;
  const successor = await change.client.get(resource, object.metadata);
  if (!successor || isTerminating(successor)) return unfinished;

  const { results } = await change.run({ waves: [reattach(object, survivors, successor.metadata.uid)] });
  if (change.stopped) return unfinished;
  const { result } = await (await change.inspect()).ask((graph) => planRescue(graph, rescue, undefined));
  // A dependent that has been deleted needs no owner, and must not keep the rescue open for ever.
  const lost = new Set(result.lost.map(({ metadata }) => metadata.uid));
  if (results.some(({ step, outcome }) => outcome.status === 'failed' && !lost.has(step.object.metadata.uid ?? '')))
    return unfinished;

  await change.journal.finish(rescue);
  // On a later try, the name is most likely taken by what the earlier one created.
  const wasOvertaken = replace.length > 1 && replacement.results.at(-1)?.outcome.status === 'skipped';
  const troubles = [
    lost.size > 0 && `Deleted by something else during the rescue: ${describeObjects(result.lost)}. ${RESTORE}`,
    wasOvertaken && 'Something else created it again first, so its spec and status are not the saved ones.',
  ].filter((trouble) => trouble !== false);
  return { finished: troubles.length === 0, target: refOf(successor), gaps, warnings: [...troubles, ...warnings] };
}

async function refuse(change: Change, { resource, ref }: Target, why: string, hasBegun = false): Promise<Conclusion> {
  const { kind, namespace, name } = ref;
  const object = { apiVersion: apiVersionOf(resource), kind, metadata: { namespace, name } };
  await change.run({ waves: [], spared: [{ action: 'recreate', object, reason: `it cannot be rescued: ${why}` }] });
  return { finished: false, target: ref, warnings: hasBegun ? [RESUME] : [] };
}

async function alreadyGone(change: Change, ref: Ref): Promise<UnmoorError> {
  const copy = await change.journal.findRemoved(await identifyCluster(change.client), ref);
  const text = `${describeRef(ref)} does not exist`;
  const note = copy
    ? { text: `${text}; the journal has a copy`, argv: ['unmoor', 'restore', copy.location.run] }
    : `${text}, and only an object that is still terminating can be kept`;
  return new UnmoorError('not-found', change.say(note));
}
