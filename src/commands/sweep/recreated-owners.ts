// A reinstall brings an owner back under its old name, and may then use a leftover without writing to it.
// No precondition can see that, so the owners' names are watched during a sweep, and read again after it.

import type { Address } from '../../execute/context.ts';
import { gapAt, readEach } from '../../execute/read-each.ts';
import type { KubeClient } from '../../kube/api.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import { groupKindOf, namespacedName } from '../../model/ref.ts';
import type { Gap } from '../../model/report.ts';
import type { KindIndex } from '../../snapshot/kinds.ts';
import type { Watches } from './watches.ts';

interface FormerOwner extends Address {
  uid: string;
  dependent: KubeObject;
}

export interface RecreatedOwner {
  dependent: KubeObject;
  /** What now bears its owner's name. */
  successor: KubeObject;
}

/** Tells of each object when an owner's name is seen on another UID. Resolves once the watch has caught up. */
export async function watchOwners(
  watches: Watches,
  kinds: KindIndex,
  objects: readonly KubeObject[],
  onRecreated: (dependent: KubeObject) => void,
): Promise<void> {
  const byResource = groupBy(formerOwners(kinds, objects), ({ resource }) => resource);
  const following = [...byResource].map(([resource, owners]) => {
    const byName = groupBy(owners, namespacedName);
    return watches.followAll(resource, ({ metadata }) => {
      for (const owner of byName.get(namespacedName(metadata)) ?? [])
        if (owner.uid !== metadata.uid) onRecreated(owner.dependent);
    });
  });
  await Promise.all(following);
}

/** Reads each owner's name once more. */
export async function findRecreatedOwners(
  client: KubeClient,
  kinds: KindIndex,
  objects: readonly KubeObject[],
): Promise<{ recreations: RecreatedOwner[]; gaps: Gap[] }> {
  const recreations: RecreatedOwner[] = [];
  const gaps: Gap[] = [];
  await readEach(client, formerOwners(kinds, objects), {
    metadataOnly: true,
    found: ({ uid, dependent }, successor) => {
      if (successor && successor.metadata.uid !== uid) recreations.push({ dependent, successor });
    },
    unread: ({ resource }, error) => gaps.push(gapAt({ resource }, error)),
  });
  return {
    recreations: uniqueBy(recreations, ({ dependent }) => dependent),
    gaps: uniqueBy(gaps, ({ resource }) => resource),
  };
}

function formerOwners(kinds: KindIndex, objects: readonly KubeObject[]): FormerOwner[] {
  return objects.flatMap((dependent) =>
    ownersOf(dependent).flatMap((reference): FormerOwner[] => {
      const resource = kinds.get(groupKindOf(kinds.respelled(reference)));
      const namespace = resource?.namespaced ? dependent.metadata.namespace : undefined;
      return resource ? [{ resource, namespace, name: reference.name, uid: reference.uid, dependent }] : [];
    }),
  );
}
