import type { Verdict } from '../../diagnose/diagnosis.ts';
import { addressOf } from '../../execute/context.ts';
import { readEach } from '../../execute/read-each.ts';
import { type Digests, digestsOf } from '../../graph/copy-proof.ts';
import type { ClusterIdentity } from '../../journal/format.ts';
import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import { pause } from '../../kube/pause.ts';
import { formatDuration, SECOND } from '../../model/duration.ts';
import { identityOnly, type KubeObject } from '../../model/object.ts';
import { describeRef } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { counted } from '../../model/wording.ts';
import { stateOf } from '../../plan/sweep/copies.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import type { Snapshot } from '../../snapshot/snapshot.ts';

/** The name of a run that removes copies, by which the next one finds it. */
export const COPIES_COMMAND = 'sweep --duplicates';

const MOST_EARLIER_RUNS = 5;
/** A producer that has missed this many of its turns has stopped. */
const MISSED_TURNS = 3;
const OBSERVATION = 2 * SECOND;

/** The copies that the latest sweeps set out to remove, in the state that each had then. */
export async function earlierCopies(
  journal: Journal,
  cluster: ClusterIdentity,
  resource: Resource,
): Promise<Set<string>> {
  const states = new Set<string>();
  for (const run of (await journal.runsOf(COPIES_COMMAND, cluster)).slice(0, MOST_EARLIER_RUNS)) {
    for (const saved of (await journal.read(run, { keep: identityOnly, withSpared: true })).objects) {
      if (saved.intent === 'delete' && kindKey(saved.resource) === kindKey(resource)) states.add(stateOf(saved.object));
    }
  }
  return states;
}

/** Tells which copies are equal, and keeps none of their values. One that cannot be read gets no digests. */
export async function digestCopies(
  client: KubeClient,
  resource: Resource,
  copies: readonly KubeObject[],
): Promise<Map<string, Digests>> {
  const digests = new Map<string, Digests>();
  const wanted = copies.map((object) => addressOf({ resource, object }));
  await readEach(client, wanted, {
    metadataOnly: false,
    found: (_, live) => {
      if (live) digests.set(stateOf(live), digestsOf(live));
    },
  });
  return digests;
}

/** Says so when copies have appeared since the snapshot, or when one is due at the pace of the last few. */
export async function stillProducing(
  client: KubeClient,
  snapshot: Snapshot,
  resource: Resource,
  { objects, culprit }: Verdict,
  signal: AbortSignal,
): Promise<string | undefined> {
  const [first] = objects;
  const times = objects.slice(-10).map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? ''));
  const interval = ((times.at(-1) ?? 0) - (times[0] ?? 0)) / (times.length - 1);
  const sinceNewest = snapshot.takenAt - (times.at(-1) ?? 0);
  const isDue = sinceNewest < Math.max(interval, OBSERVATION) * MISSED_TURNS;

  const stem = objects.map(({ metadata }) => metadata.name).reduce(commonPrefix);
  const countNew = async (): Promise<number> => {
    const { items } = await client.list(resource, { namespace: first.metadata.namespace, metadataOnly: true, signal });
    return items.filter(({ metadata }) => metadata.name.startsWith(stem) && !snapshot.entryWithUid(metadata.uid))
      .length;
  };
  // A quick sweep can fit between two copies.
  if (isDue && interval <= OBSERVATION) await pause(Math.max(0, snapshot.takenAt + OBSERVATION - Date.now()), signal);
  const added = await countNew();

  const producer = culprit ? describeRef(culprit) : 'Their producer';
  const advice = 'Fix it, or cap it with `unmoor fix`, and sweep again.';
  if (added > 0)
    return `${producer} is still making more: ${counted(added, `new ${resource.kind}`)} named ${stem}*. ${advice}`;
  if (!isDue || interval <= OBSERVATION) return undefined;
  return `${producer} seems to be still making more: one every ${formatDuration(interval)}, the last ${formatDuration(sinceNewest)} ago. ${advice}`;
}

function commonPrefix(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, length);
}
