import { isDeepStrictEqual } from 'node:util';
import { type Fields, isNumber, isRecord } from '../../../model/fields.ts';
import { LAST_APPLIED, type Manifest, type ObjectMeta } from '../../../model/object.ts';

const SERVER_METADATA = new Set([
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
]);

/** What an object says, without the records that the server and kubectl keep on it. */
export function contentOf(object: Manifest, { status: keepStatus }: { status: boolean }): Manifest {
  const { status, ...rest } = object;
  const { annotations, ...others } = object.metadata;
  const { [LAST_APPLIED]: _record, ...kept } = annotations ?? {};
  const metadata: Fields & Partial<ObjectMeta> = Object.fromEntries(
    Object.entries(others).filter(([name]) => !SERVER_METADATA.has(name)),
  );
  if (Object.keys(kept).length > 0) metadata.annotations = kept;
  return { ...rest, metadata, ...(keepStatus && status !== undefined ? { status } : {}) };
}

/** Status counts only where the manifest sets it; elsewhere it is the controller's, and changes by itself. */
export function sameContent(a: Manifest, b: Manifest, manifest: Manifest): boolean {
  const options = { status: 'status' in manifest };
  return isDeepStrictEqual(contentOf(a, options), contentOf(b, options));
}

/** Whether two objects agree on everything that a manifest sets. A list counts as one value. */
export function agreeOn(manifest: unknown, a: unknown, b: unknown): boolean {
  if (!isRecord(manifest)) return isDeepStrictEqual(a, b);
  const [left, right] = [isRecord(a) ? a : {}, isRecord(b) ? b : {}];
  return Object.entries(manifest).every(([name, value]) => agreeOn(value ?? {}, left[name], right[name]));
}

/**
 * Whether a create, which costs the server about half as much as an apply, would be judged the same. An apply is
 * stricter about nulls and about list items with the same key, and without the schema any shared value may be a key.
 */
export function createsAsItApplies(value: unknown): boolean {
  if (typeof value !== 'object') return true;
  if (value === null) return false;
  const scalars = (Array.isArray(value) ? value : []).flatMap(scalarsOf);
  return new Set(scalars).size === scalars.length && Object.values(value).every(createsAsItApplies);
}

function scalarsOf(item: unknown): string[] {
  const fields = typeof item === 'object' ? Object.entries(item ?? {}) : [['', item]];
  return fields.flatMap(([name, value]) => (typeof value === 'object' && !isNumber(value) ? [] : `${name}=${value}`));
}
