import { uniqueBy } from '../../model/collections.ts';
import { encodeOwnMark, PARENT_ANNOTATION, PARENT_LABEL } from '../../model/conventions.ts';
import { UnmoorError } from '../../model/errors.ts';
import {
  controllerOf,
  type KubeObject,
  type Manifest,
  type OwnerReference,
  ownersOf,
  ownerUidsOf,
} from '../../model/object.ts';
import { namesKind } from '../../model/owner-types.ts';
import { describeObject, describeRef, groupKindOf, type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { Cache } from '../cache.ts';
import { isSameKind } from '../kind.ts';
import { parentOf } from '../marks.ts';
import { Interruption, wait } from '../result.ts';
import type { NamedManifest } from './manifest.ts';
import type { Pass } from './pass.ts';

/** The collector deletes a child whose owner is in another namespace, so such a child gets no owner reference. */
export function canOwn(parent: Manifest, child: Manifest): boolean {
  return !parent.metadata.namespace || parent.metadata.namespace === child.metadata.namespace;
}

/** Whether the child has its owner reference, if it can have one. */
export function hasOwnerLink(parent: KubeObject, child: KubeObject): boolean {
  return !canOwn(parent, child) || ownerUidsOf(child).includes(parent.metadata.uid);
}

export function ownerReferenceTo({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Any one of the three links is enough, so that a child is fixed when someone removes the others. */
export function isChildOf({ object: parent, runtime }: Pass, child: KubeObject): boolean {
  const { uid } = parent.metadata;
  const mark = parentOf(child);
  if (mark?.parent.uid === uid && mark.by !== runtime.name) return false;
  const controller = controllerOf(child);
  if (controller) return controller.uid === uid;
  return (mark?.parent.uid ?? child.metadata.labels?.[PARENT_LABEL]) === uid;
}

/** Takes over a leftover whose owners are all gone. Anything else with this name is someone else's, and is waited for. */
export async function adopt(
  pass: Pass,
  cache: Cache,
  leftover: KubeObject,
  wanted: NamedManifest,
): Promise<KubeObject> {
  const { object: parent, runtime } = pass;
  const mark = parentOf(leftover);
  const owners: Ref[] = ownersOf(leftover).map((owner) => ({ ...owner, namespace: leftover.metadata.namespace }));
  const claims = uniqueBy(mark ? [...owners, mark.parent] : owners, ({ uid }) => uid);
  const name = describeObject(leftover);
  if (claims.length === 0) throw new Interruption(wait(`${name} already exists, and has no owner`, { on: leftover }));
  for (const claim of claims) {
    const owner = await liveOwner(pass, claim);
    if (!owner) continue;
    const whose = owner.metadata.uid === parent.metadata.uid && mark ? mark.by : describeObject(owner);
    throw new Interruption(wait(`${name} already exists, and belongs to ${whose}`, { on: leftover }));
  }
  // The old outline stays, so that fields which only the old parent asked for are then removed.
  const fields = (mark ?? parentOf(wanted))?.fields;
  // Guarded by the resourceVersion, as the garbage collector's delete is: exactly one of the two wins.
  const adopted = await cache.patch(leftover.metadata, {
    metadata: {
      ownerReferences: canOwn(parent, leftover) ? [ownerReferenceTo(parent)] : null,
      labels: { [PARENT_LABEL]: parent.metadata.uid },
      annotations: {
        [PARENT_ANNOTATION]: encodeOwnMark(leftover, { parent: refOf(parent), by: runtime.name, fields }),
      },
    },
  });
  pass.log.debug({ child: name }, 'adopted a leftover');
  return adopted;
}

/** Asks the server, since a cache that lags would take a new owner for a dead one. */
async function liveOwner(pass: Pass, owner: Ref): Promise<KubeObject | undefined> {
  const resource = await resourceOf(pass, owner);
  const name = { namespace: resource.namespaced ? owner.namespace : undefined, name: owner.name };
  const live = await pass.runtime.client.get(resource, name, { metadataOnly: true });
  return live?.metadata.uid === owner.uid ? live : undefined;
}

async function resourceOf({ runtime }: Pass, owner: Ref): Promise<Resource> {
  const known = runtime.caches.all.find(({ kind }) => isSameKind(owner, kind));
  if (known) return known.kind;
  const { resources } = await runtime.client.discover();
  const served = resources.find(({ group, kind }) => namesKind(owner, group, kind));
  if (served) return served;
  throw new UnmoorError(
    'unserved',
    `cannot tell whether ${describeRef(owner)} exists: ${groupKindOf(owner)} is not served`,
  );
}
