import { isDeepStrictEqual } from 'node:util';
import { type Fields, isRecord } from '../../model/fields.ts';

/** For values that are JSON already. Several times faster than `structuredClone`. */
export function copy<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copy) as T;
  if (!isRecord(value)) return value;
  const fields: Fields = { ...value };
  for (const key of Object.keys(fields)) fields[key] = copy(fields[key]);
  return fields as T;
}

/** Whether `actual` has all that `wanted` asks for. The server adds defaults, and leaves out empty values. */
export function satisfies(actual: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    const items = actual ?? [];
    return (
      Array.isArray(items) && items.length === wanted.length && wanted.every((item, i) => satisfies(items[i], item))
    );
  }
  if (!isRecord(wanted))
    return actual === wanted || isDeepStrictEqual(actual, wanted) || (actual === undefined && !wanted);
  const fields = actual ?? {};
  return isRecord(fields) && Object.entries(wanted).every(([key, value]) => satisfies(fields[key], value));
}

/** Names the fields of a value and none of their contents. It changes when a field is no longer asked for. */
export function outlineOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(outlineOf).join()}]`;
  if (!isRecord(value)) return '';
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => JSON.stringify(key) + outlineOf(value[key])).join()}}`;
}
