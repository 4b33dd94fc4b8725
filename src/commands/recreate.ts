import { identifyCluster } from '../execute/cluster.ts';
import { NAME_TAKEN, UNDONE } from '../execute/context.ts';
import { isSameCluster, type Operation, type UnfinishedOperation } from '../journal/format.ts';
import { uniqueBy } from '../model/collections.ts';
import { isStill, isTerminating, type KubeObject, type Manifest, uidOf } from '../model/object.ts';
import { nameKey, nameKeyOf, type Ref } from '../model/ref.ts';
import type { StepResult } from '../model/step.ts';
import { halvesOf, isLost, type Recreation, type RecreationPlan, reattach } from '../plan/recreate.ts';
import type { Proposal, Remarks } from './agreement.ts';
import type { Change } from './change.ts';

/** `live` is the object as it is now, unless it has gone. */
export type RecreationLook = (begun: Recreation, live?: KubeObject) => Promise<RecreationPlan & Omit<Proposal, 'plan'>>;

export type Recreated = Remarks &
  (
    | { outcome: 'refused'; obstacle: string; hasBegun: boolean }
    | { outcome: 'unfinished'; failure?: StepResult; recreation: Recreation }
    | {
        outcome: 'finished';
        recreation: Recreation;
        successor: KubeObject;
        /** Something else had created it, or an earlier try of ours. */
        wasTaken: boolean;
        lost: KubeObject[];
        /** The dependents that were attached, and at once set free again. */
        disowned: Manifest[];
      }
  );

/** A controller that keeps making or re-attaching dependents would always leave one for the garbage collector. */
const MOST_ROUNDS = 8;

/**
 * Lets a terminating object go, creates its successor and gives that its dependents. The journal's note outlives a
 * crash at any point, and takes the place of the `earlier` ones. Undefined: the plan was not agreed to.
 */
export async function recreate(
  change: Change,
  start: Operation,
  earlier: readonly Recreation[],
  look: RecreationLook,
): Promise<Recreated | undefined> {
  const { client, signal } = change;
  const noted = [start, ...earlier].flatMap(({ dependents }) => dependents);
  let known: Recreation = { ...start, dependents: uniqueBy(noted, ({ object }) => object.metadata.uid) };
  let hasBegun = earlier.length > 0;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const agreed = await change.agree(async () => {
      const bearer = await client.get(known.resource, known.object.metadata, { signal });
      const next = await look(known, isStill(known.object, bearer) ? bearer : undefined);
      known = next.recreation;
      const waves = next.obstacle ? [] : [next.detach, ...next.renew, reattach(known.object, known.dependents, '')];
      return { ...next, plan: { waves } };
    });
    if (!agreed) return undefined;
    const { obstacle, detach, gaps, warnings } = agreed;
    if (obstacle) return { outcome: 'refused', obstacle, hasBegun, gaps };
    await change.begin({ ...start, ...known });
    for (const note of earlier) if (!isStill(note.object, known.object)) await change.journal.finish(note);
    hasBegun = true;
    if (detach.length === 0) return { ...(await renew(change, agreed)), gaps, warnings };
    const { finished, results } = await change.run({ waves: [detach] });
    if (!finished) return unfinished(known, results);
  }
  const obstacle = 'a controller keeps giving it dependents; stop that controller first';
  return { outcome: 'refused', obstacle, hasBegun };
}

async function renew(change: Change, { recreation, renew: waves }: RecreationPlan): Promise<Recreated> {
  const { resource, object, dependents } = recreation;
  const renewal = await change.run({ waves });
  const successor = renewal.finished && (await change.client.get(resource, object.metadata));
  if (!successor || isTerminating(successor)) return unfinished(recreation, renewal.results);

  const { results } = await change.run({ waves: [reattach(object, dependents, successor.metadata.uid)] });
  if (change.stopped) return unfinished(recreation, []);
  // A dependent that has been deleted, or that its controller disowns, must not keep the note open for ever.
  const { result: lost } = await change.ask((graph) =>
    dependents.filter((dependent) => isLost(graph, dependent)).map((dependent) => dependent.object),
  );
  const lostUids = new Set<string | undefined>(lost.map(uidOf));
  const open = results.filter(({ step, outcome }) => outcome !== UNDONE && !lostUids.has(step.object.metadata.uid));
  if (open.some(({ outcome }) => outcome.status === 'failed')) return unfinished(recreation, open);

  await change.journal.finish(recreation);
  const wasTaken = renewal.results.some(({ outcome }) => outcome === NAME_TAKEN);
  const disowned = results.filter(({ outcome }) => outcome === UNDONE).map(({ step }) => step.object);
  return { outcome: 'finished', recreation, successor, wasTaken, lost, disowned };
}

function unfinished(recreation: Recreation, results: readonly StepResult[]): Recreated {
  return { outcome: 'unfinished', recreation, failure: results.find(({ outcome }) => outcome.status === 'failed') };
}

/** The notes on these names, the latest last. A name has several if its successor went too before one was finished. */
export async function unfinishedOperations(
  { client, journal }: Change,
  type: Operation['type'],
  refs: readonly Ref[],
): Promise<UnfinishedOperation[]> {
  const names = new Set(refs.map(nameKey));
  const isNamed = ({ object }: Recreation): boolean => names.has(nameKeyOf(object));
  const notes = (await journal.unfinished()).filter((it) => it.type === type && halvesOf(it).some(isNamed));
  if (notes.length === 0) return [];
  const cluster = await identifyCluster(client);
  const createdAt = ({ object }: Operation): number => Date.parse(object.metadata.creationTimestamp ?? '');
  return notes.filter((it) => isSameCluster(it.cluster, cluster)).sort((a, b) => createdAt(a) - createdAt(b));
}
