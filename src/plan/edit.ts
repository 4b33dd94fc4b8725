import { isDeepStrictEqual } from 'node:util';
import { toJson } from '../model/exact-json.ts';
import { type Fields, recordsAt } from '../model/fields.ts';
import { changes } from '../model/merge-patch.ts';
import { type KubeObject, type ManagedFieldsEntry, type OwnerReference, ownersOf } from '../model/object.ts';
import { groupKindOf, versionOf } from '../model/ref.ts';
import type { Edit } from '../model/step.ts';

/**
 * The merge patch that makes an edit, or undefined when the object needs none.
 * It may resend a whole list, so it is right only for this resourceVersion.
 */
export function patchFor(edit: Edit, live: KubeObject): Fields | undefined {
  const owners = ownersOf(live);
  switch (edit.action) {
    case 'scale':
      return ifNeeded(live, { spec: { replicas: edit.replicas } });
    case 'annotate':
      return ifNeeded(live, { metadata: { annotations: { [edit.key]: edit.value } } });
    case 'remove-webhook': {
      const webhooks = recordsAt(live, 'webhooks');
      const others = webhooks.filter(({ name }) => name !== edit.webhook);
      return others.length < webhooks.length ? { webhooks: others } : undefined;
    }
    case 'unblock': {
      const blocks = (owner: OwnerReference): boolean => owner.uid === edit.ownerUid && !!owner.blockOwnerDeletion;
      const unblocked = owners.map((owner) => (blocks(owner) ? { ...owner, blockOwnerDeletion: false } : owner));
      return withOwners(live, unblocked);
    }
    case 'detach': {
      const others = owners.filter(({ uid }) => uid !== edit.ownerUid);
      return withOwners(live, others);
    }
    case 'migrate-managers': {
      const entries = live.metadata.managedFields ?? [];
      const isRetired = ({ apiVersion = live.apiVersion }: ManagedFieldsEntry): boolean =>
        !edit.versions.includes(versionOf(apiVersion));
      const managedFields = entries.map((it) => (isRetired(it) ? { ...it, apiVersion: live.apiVersion } : it));
      return entries.some(isRetired) ? { metadata: { managedFields } } : undefined;
    }
    case 'patch':
      return ifNeeded(live, edit.patch);
  }
}

/** Like `patchFor`, to put these references in place of any to the same kind and name. */
export function adoptionPatch(adopters: readonly OwnerReference[], live: KubeObject): Fields | undefined {
  const nameOf = (owner: OwnerReference): string => `${groupKindOf(owner)}/${owner.name}`;
  const byName = new Map(adopters.map((owner) => [nameOf(owner), owner]));
  const merged = [...ownersOf(live), ...adopters].map((owner) => byName.get(nameOf(owner)) ?? owner);
  return withOwners(live, [...new Set(merged)]);
}

function withOwners(live: KubeObject, ownerReferences: OwnerReference[]): Fields | undefined {
  // Through JSON, as the server would give them back: without the keys whose value is undefined.
  const same = isDeepStrictEqual(toJson(ownerReferences), ownersOf(live));
  return same ? undefined : { metadata: { ownerReferences } };
}

function ifNeeded(live: KubeObject, patch: Fields): Fields | undefined {
  return changes(live, patch) ? patch : undefined;
}
