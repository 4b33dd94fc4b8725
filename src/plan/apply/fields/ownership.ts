import { uniqueBy } from '../../../model/collections.ts';
import type { ManagedFieldsEntry, Manifest } from '../../../model/object.ts';
import type { OwnedField } from '../../../model/report.ts';
import { describePath, type FieldPath, type FieldSet, parseFieldSet, touches, unionOf } from './field-set.ts';

export function managedFieldsOf(object: Manifest): readonly ManagedFieldsEntry[] {
  return object.metadata.managedFields ?? [];
}

export function fieldsOwnedBy(entries: readonly ManagedFieldsEntry[]): FieldSet {
  return unionOf(entries.map((entry) => parseFieldSet(entry.fieldsV1)));
}

/** Every field that has a manager in any of these versions of an object. */
export function shapeOf(...versions: Manifest[]): FieldSet {
  // Most changes leave the records as they were, and comparing two costs far less than parsing one.
  return fieldsOwnedBy(uniqueBy(versions.flatMap(managedFieldsOf), ({ fieldsV1 }) => JSON.stringify(fieldsV1)));
}

/** Who owns the field or anything inside it. Nobody owns a default, or what admission added. */
export function managersOf(object: Manifest, path: FieldPath): string[] {
  const owning = managedFieldsOf(object).filter((entry) => touches(parseFieldSet(entry.fieldsV1), path));
  return [...new Set(owning.map((entry) => entry.manager ?? ''))];
}

export function ownedField(object: Manifest, path: FieldPath): OwnedField {
  return { path: describePath(path), managers: managersOf(object, path) };
}
