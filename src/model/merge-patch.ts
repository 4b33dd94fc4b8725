// JSON merge patches, as RFC 7386 has them.

import { isDeepStrictEqual } from 'node:util';
import { type Fields, isRecord } from './fields.ts';

/** The JSON merge patch that turns one object into the other. */
export function mergePatch(from: Fields, to: Fields): Fields {
  const removed = Object.keys(from).filter((name) => !Object.hasOwn(to, name));
  const changed = Object.entries(to).filter(([name, value]) => !isDeepStrictEqual(from[name], value));
  return Object.fromEntries([
    ...removed.map((name) => [name, null]),
    ...changed.map(([name, value]) => {
      const before = from[name];
      return [name, isRecord(before) && isRecord(value) ? mergePatch(before, value) : (value ?? null)];
    }),
  ]);
}

/** Whether a JSON merge patch would do anything. */
export function changes(target: unknown, patch: unknown): boolean {
  if (patch === null) return target !== undefined;
  if (!isRecord(patch)) return !isDeepStrictEqual(target, patch);
  if (target !== undefined && !isRecord(target)) return true;
  return Object.entries(patch).some(([key, value]) => changes(target?.[key], value));
}

/** One merge patch that does what two would do in turn. */
export function combine(first: Fields, second: Fields): Fields {
  const merged = Object.entries(second).map(([key, value]) => {
    const earlier = first[key];
    return [key, isRecord(earlier) && isRecord(value) ? combine(earlier, value) : value];
  });
  return { ...first, ...Object.fromEntries(merged) };
}
