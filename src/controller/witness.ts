// Kubernetes keeps no record of `--cascade=orphan`: it adds the finalizer `orphan`, and takes it off within moments.
// But whoever removes a field removes it from every entry of managedFields. So an entry that claims this finalizer in
// advance outlives an ordinary delete whole, and loses the claim in an orphaning. docs/conventions.md has the format.
import { isRecord, valueAt } from '../model/fields.ts';
import type { KubeObject, ManagedFieldsEntry, ObjectMeta } from '../model/object.ts';

/** `missing` says nothing: it was never placed, or someone has reset the managedFields. */
export type Witness = 'intact' | 'orphaned' | 'missing';

const MANAGER = 'unmoor-orphan-witness';
const ORPHAN = 'v:"orphan"';
/** No such finalizer is ever set. The claim keeps the entry from being dropped as empty, and marks it if it is renamed. */
const MARKER = 'v:"unmoor.dev/orphan-witness-v1"';

const trimmed = new WeakMap<ObjectMeta, Witness>();

export function witnessOf({ metadata }: Pick<KubeObject, 'metadata'>): Witness {
  const claims = metadata.managedFields?.map(finalizersClaimedBy).filter((claimed) => claimed.includes(MARKER)) ?? [];
  if (claims.length === 0) return trimmed.get(metadata) ?? 'missing';
  return claims.some((claimed) => claimed.includes(ORPHAN)) ? 'intact' : 'orphaned';
}

/** `witnessOf` still answers for the result. */
export function withoutManagedFields(metadata: ObjectMeta): ObjectMeta {
  const { managedFields: _, ...rest } = metadata;
  const witness = witnessOf({ metadata });
  if (witness !== 'missing') trimmed.set(rest, witness);
  return rest;
}

/** The object's managedFields, with an intact witness among them. */
export function withWitness({ apiVersion, metadata }: KubeObject, now: Date): ManagedFieldsEntry[] {
  const witness = {
    manager: MANAGER,
    operation: 'Update',
    apiVersion,
    time: now.toISOString(),
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:finalizers': { [ORPHAN]: {}, [MARKER]: {} } } },
  };
  return [...(metadata.managedFields ?? []).filter(({ manager }) => manager !== MANAGER), witness];
}

function finalizersClaimedBy({ fieldsV1 }: ManagedFieldsEntry): string[] {
  const claimed = valueAt(fieldsV1, 'f:metadata.f:finalizers');
  return isRecord(claimed) ? Object.keys(claimed) : [];
}
