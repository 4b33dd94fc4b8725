import { identifyCluster } from '../../execute/cluster.ts';
import type { Operation } from '../../journal/format.ts';
import { UnmoorError } from '../../model/errors.ts';
import { isStill, isTerminating } from '../../model/object.ts';
import { describeKinds, describeRef, type Ref, refOf } from '../../model/ref.ts';
import { apiVersionOf } from '../../model/resource.ts';
import { planRescue } from '../../plan/repair/rescue.ts';
import type { Target } from '../../read/targets.ts';
import type { Change, Conclusion } from '../change.ts';
import { recreate, unfinishedOperations } from '../recreate.ts';
import { dryRunRescue } from './dry-run.ts';

const RESTORE = '`unmoor restore` brings back those that were saved.';
const RESUME = 'The rescue is not finished. Run the same command again to finish it.';

/** Rescues an object from its deletion, or finishes a rescue that was cut short. Undefined: it was not agreed to. */
export async function keep(change: Change, target: Target): Promise<Conclusion | undefined> {
  const { resource, ref } = target;
  const earlier = await unfinishedOperations(change, 'keep', [ref]);
  const bearer = await change.client.get(resource, ref);
  const latest = earlier.at(-1)?.object;
  const isNew = bearer && isTerminating(bearer) && !(latest && isStill(latest, bearer));
  const object = isNew ? bearer : latest;
  if (!object && bearer) return { finished: true, warnings: [`${describeRef(ref)} is not being deleted.`] };
  if (!object) throw await alreadyGone(change, ref);

  const start: Operation = { type: 'keep', resource, object, dependents: [] };
  const ending = await recreate(change, start, earlier, async (begun, live) => {
    const { result, gaps, inspector } = await change.ask((graph) => planRescue(graph, begun, live));
    const obstacle = result.obstacle ?? (live && (await dryRunRescue(change, result.recreation, live)));
    return { ...result, obstacle, target: refOf(object), gaps, inspector };
  });
  if (!ending) return undefined;
  const { gaps, warnings = [] } = ending;
  if (ending.outcome === 'refused')
    return { ...(await refuse(change, target, ending.obstacle, ending.hasBegun)), gaps };
  if (ending.outcome === 'unfinished') return { finished: false, gaps, warnings: [RESUME, ...warnings] };

  const { successor, wasTaken, lost, disowned } = ending;
  const troubles = [
    lost.length > 0 && `Deleted by something else during the rescue: ${describeKinds(lost)}. ${RESTORE}`,
    disowned.length > 0 && `Detached again by a controller or a webhook: ${describeKinds(disowned)}.`,
    // On a later try, the name is most likely taken by what the earlier one created.
    wasTaken &&
      isStill(object, bearer) &&
      'Something else created it again first, so its spec and status are not the saved ones.',
  ].filter((trouble) => trouble !== false);
  return { finished: troubles.length === 0, target: refOf(successor), gaps, warnings: [...troubles, ...warnings] };
}

async function refuse(change: Change, { resource, ref }: Target, why: string, hasBegun: boolean): Promise<Conclusion> {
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
