import { identifyCluster } from '../../execute/cluster.ts';
import { fullerVersions } from '../../execute/versions.ts';
import type { Located } from '../../graph/locate.ts';
import type { Operation } from '../../journal/format.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { UnmoorError } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeRef, type Ref, refOf } from '../../model/ref.ts';
import type { Spared } from '../../model/step.ts';
import { halvesOf, type Recreation } from '../../plan/recreate.ts';
import { planRescue } from '../../plan/repair/rescue.ts';
import { planStorageRescue } from '../../plan/repair/storage-rescue.ts';
import type { Target } from '../../read/targets.ts';
import type { Change, Conclusion } from '../change.ts';
import { type RecreationLook, recreate, unfinishedOperations } from '../recreate.ts';
import { dryRunRescue } from './dry-run.ts';
import { type Kept, keepAhead, salvage } from './keep-ahead.ts';
import { retainLate, volumesBeingReclaimed } from './keep-released.ts';
import { readBearers, saveDisk, startWithPartner } from './keep-storage.ts';

const RESTORE = '`unmoor restore` brings back those that were saved.';
const RESUME = 'The rescue is not finished. Run the same command again to finish it.';

/** Rescues an object from its deletion, or finishes a rescue that was cut short. Undefined: it was not agreed to. */
export async function keep(change: Change, named: Target): Promise<Conclusion | undefined> {
  const [fuller] = (await fullerVersions(change.client, [{ ...named.ref, resource: named.resource }])).values();
  const target = { ...named, resource: { ...named.resource, ...fuller?.resource } };
  const first = await keepAsItStands(change, target, async (bearer) => {
    if (bearer) return keepAhead(change, bearer);
    throw await alreadyGone(change, target.ref);
  });
  if (!first?.isOvertaken) return first;
  // An object that is terminating by now, or a volume that has lost its claim, has another way to be kept.
  const tooLate = {
    finished: false,
    target: target.ref,
    warnings: [`A deletion has reached ${describeRef(target.ref)} first.`],
  };
  const ending = await keepAsItStands(change, target, async () => tooLate);
  return ending && { ...ending, warnings: [...(first.warnings ?? []), ...(ending.warnings ?? [])] };
}

/** `otherwise` is for when nothing is terminating. */
async function keepAsItStands(
  change: Change,
  target: Target,
  otherwise: (bearer?: Located) => Promise<Kept | undefined>,
): Promise<Kept | undefined> {
  const { resource, ref } = target;
  const earlier = await unfinishedOperations(change, 'keep', [ref]);
  const bearer = await change.client.get(resource, ref);
  const start = await startOf(change, bearer && { resource, object: bearer }, earlier.at(-1));
  const doomed = start ? [] : await volumesBeingReclaimed(change, target, bearer);
  if (doomed.length > 0) return retainLate(change, target, doomed);
  if (!start) return otherwise(bearer && { resource, object: bearer });

  const { object, binding } = start;
  const operation: Operation = { type: 'keep', resource: start.resource, object, dependents: [], binding };
  const ending = await recreate(change, operation, earlier, (begun, live) => look(change, begun, live));
  if (!ending) return undefined;
  const { gaps, warnings = [] } = ending;
  if (ending.outcome === 'refused') {
    const spared: Spared[] = [{ action: 'recreate', object, reason: `it cannot be rescued: ${ending.obstacle}` }];
    const notes = await (isKind(object, builtin.claim) ? saveDisk : salvage)(change, start, spared);
    if (!notes) return undefined;
    await change.run({ waves: [], spared });
    return { finished: false, target: ref, gaps, warnings: [...notes, ...(ending.hasBegun ? [RESUME] : [])] };
  }
  if (ending.outcome === 'unfinished') return { finished: false, gaps, warnings: [RESUME, ...warnings] };

  const { successor, wasTaken, lost, disowned } = ending;
  // On a later try, the name is most likely taken by what the earlier one created.
  const taken =
    wasTaken &&
    isStill(object, bearer) &&
    'Something else created it again first, so its spec and status are not the saved ones.';
  const troubles = [
    lost.length > 0 && `Deleted by something else during the rescue: ${describeKinds(lost)}. ${RESTORE}`,
    disowned.length > 0 && `Detached again by a controller or a webhook: ${describeKinds(disowned)}.`,
  ].filter((trouble) => trouble !== false);
  // A claim that has the old volume has all that matters of the old claim.
  const isWhole = binding ? ending.recreation.binding?.doubt !== 'gone' : !taken;
  return {
    finished: isWhole && troubles.length === 0,
    target: refOf(successor),
    gaps,
    warnings: [...troubles, ...(taken ? [taken] : []), ...warnings],
  };
}

/** The rescue to begin, or to take up. Undefined: there is none to make. */
async function startOf(change: Change, named?: Located, latest?: Recreation): Promise<Recreation | undefined> {
  if (!named) return latest;
  const { object } = named;
  const isNew = isTerminating(object) && !(latest && isStill(latest.object, object));
  if (!isKind(object, builtin.claim, builtin.volume)) return isNew ? { ...named, dependents: [] } : latest;
  // Only the earlier note knows the policy that its volume had.
  const volume = stringAt(object, 'spec.volumeName') ?? object.metadata.name;
  const isOfVolume = (half: Located): boolean =>
    isKind(half.object, builtin.volume) && half.object.metadata.name === volume;
  if (latest && (!isNew || halvesOf(latest).some(isOfVolume))) return latest;
  return startWithPartner(change, named);
}

async function look(change: Change, begun: Recreation, live?: KubeObject): ReturnType<RecreationLook> {
  const bearerOf = begun.binding ? await readBearers(change, halvesOf(begun)) : () => live;
  const { result, gaps, inspector } = await change.ask((graph) =>
    begun.binding ? planStorageRescue(graph, begun, bearerOf) : planRescue(graph, begun, live),
  );
  let { obstacle } = result;
  for (const half of halvesOf(result.recreation)) {
    const bearer = bearerOf(half.object);
    if (bearer && isTerminating(bearer)) obstacle ??= await dryRunRescue(change, half, bearer);
  }
  return { ...result, obstacle, target: refOf(begun.object), gaps, inspector };
}

async function alreadyGone(change: Change, ref: Ref): Promise<UnmoorError> {
  const copy = await change.journal.findRemoved(await identifyCluster(change.client), ref);
  const text = `${describeRef(ref)} does not exist`;
  const note = copy
    ? { text: `${text}; the journal has a copy`, argv: ['unmoor', 'restore', copy.location.run] }
    : `${text}, and only an object that is still terminating can be kept`;
  return new UnmoorError('not-found', change.say(note));
}
