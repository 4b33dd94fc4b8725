import { builtin, isKind } from './builtins.ts';
import { type Fields, isRecord } from './fields.ts';
import type { Manifest } from './object.ts';

/**
 * Moves a Secret's `stringData` into `data`, as the server would. It is never stored, so a Secret that used it would
 * always seem out of date, and a key dropped from the manifest would stay in the Secret for good.
 */
export function foldStringData<T extends Manifest>(object: T): T {
  const { stringData, ...rest } = object;
  if (!isKind(object, builtin.secret) || !isRecord(stringData)) return object;
  const encoded = Object.fromEntries(Object.entries(stringData).map(([key, text]) => [key, base64(text)]));
  const folded: Fields = { ...rest, data: { ...(isRecord(object.data) ? object.data : {}), ...encoded } };
  return folded as T;
}

export function base64(text: unknown): string {
  return Buffer.from(String(text ?? '')).toString('base64');
}
