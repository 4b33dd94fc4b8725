import { messageOf } from '../model/errors.ts';
import { identityOnly, type KubeObject, ownersOf } from '../model/object.ts';
import { counted } from '../model/wording.ts';
import type { RunHeader } from './format.ts';
import type { Journal } from './journal.ts';
import type { SavedObject } from './reader.ts';

export interface Removal {
  header: RunHeader;
  saved: SavedObject;
  /** Its owners and its namespace, as far as the same run removed them; outermost first. Only their identity is kept. */
  above: KubeObject[];
  /** A restore has brought it back since. */
  wasRestored: boolean;
}

/** The latest run that removed an object. `unread` says why a later one may have been missed. */
export async function findRemoval(
  journal: Journal,
  runs: readonly RunHeader[],
  name: string,
  fits: (saved: SavedObject) => boolean,
): Promise<{ removal?: Removal; unread: string[] }> {
  const unread: string[] = [];
  for (const header of runs) {
    try {
      const { objects, damagedLines } = await journal.read(header.run, { name });
      if (damagedLines.length > 0) unread.push(`run ${header.run} has ${counted(damagedLines.length, 'damaged line')}`);
      const saved = objects.findLast((it) => it.intent !== 'change' && fits(it));
      if (!saved) continue;
      const wasRestored = (await journal.restored(header.run)).has(saved.object.metadata.uid);
      return { removal: { header, saved, above: await removedAbove(journal, header, saved), wasRestored }, unread };
    } catch (error) {
      unread.push(messageOf(error));
    }
  }
  return { unread };
}

async function removedAbove(
  journal: Journal,
  { run }: RunHeader,
  { object, resource }: SavedObject,
): Promise<KubeObject[]> {
  const keep = (it: KubeObject): KubeObject => {
    const identity = identityOnly(it);
    return { ...identity, metadata: { ...identity.metadata, ownerReferences: it.metadata.ownerReferences } };
  };
  const removed = (await journal.read(run, { keep })).objects.flatMap((it) =>
    it.intent === 'delete' ? [it.object] : [],
  );
  const byUid = new Map(removed.map((it) => [it.metadata.uid, it]));
  const above: KubeObject[] = [];
  for (let below: KubeObject | undefined = object; below && byUid.delete(below.metadata.uid); ) {
    below = ownersOf(below).flatMap(({ uid }) => byUid.get(uid) ?? [])[0];
    if (below) above.unshift(below);
  }
  const container = removed.find(
    ({ kind, metadata: { name } }) =>
      (kind === 'Namespace' && name === object.metadata.namespace) ||
      (kind === 'CustomResourceDefinition' && name === `${resource.plural}.${resource.group}`),
  );
  return container ? [container, ...above] : above;
}
