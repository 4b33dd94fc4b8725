import { readEach } from '../../execute/read-each.ts';
import { claimRefOf } from '../../graph/claims.ts';
import { cronJobOf } from '../../graph/transient.ts';
import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import { type Saved, SavedRun } from '../../plan/restore/run.ts';
import { contentOf } from '../../plan/restore/snapshots.ts';
import { volumeOf } from '../../plan/restore/volumes.ts';

type Wanted = Ref & { resource: Resource };

/** Reads what now bears each name of a run, and what its objects need. What cannot be read is planned all the same. */
export async function readLive(client: KubeClient, journal: Journal, saved: readonly Saved[]): Promise<SavedRun> {
  const live = new Map<string, KubeObject | undefined>();
  const read = (wanted: Wanted[], metadataOnly: boolean): Promise<void> =>
    readEach(client, uniqueBy(wanted, nameKey), {
      metadataOnly,
      found: (ref, object) => void live.set(nameKey(ref), object),
      unread: (ref) => void live.delete(nameKey(ref)),
    });
  const wantedOf = ({ resource, object }: Saved): Wanted => ({ ...refOf(object), resource });
  const namespaces = new Set(saved.flatMap(({ object }) => object.metadata.namespace ?? []));
  const homes = [...namespaces].map((name) => ({ kind: builtin.namespace.kind, name, resource: builtin.namespace }));
  await read([...saved.map(wantedOf), ...homes], true);

  const isTaken = ({ object }: Saved): boolean =>
    (live.get(nameKeyOf(object)) ?? object).metadata.uid !== object.metadata.uid;
  const whole: Saved[] = [];
  for (const entry of saved) {
    whole.push(isTaken(entry) && entry.location ? { ...entry, object: await journal.load(entry.location) } : entry);
  }
  const compared = saved.filter((entry) => isTaken(entry) || isKind(entry.object, builtin.claim));
  await read([...compared.map(wantedOf), ...saved.flatMap(({ object }) => needsOf(object))], false);
  return new SavedRun(whole, live);
}

function needsOf(object: KubeObject): Wanted[] {
  const as = (resource: Resource, ref: Ref | undefined): Wanted[] => (ref ? [{ ...ref, resource }] : []);
  return [
    ...as(builtin.volume, volumeOf(object)),
    ...as(builtin.claim, claimRefOf(object)),
    ...as(builtin.cronJob, cronJobOf(object)),
    ...[contentOf(object) ?? []].flat(),
  ];
}
