import { isNumber, isRecord } from '../model/fields.ts';
import { describes, isCredentialKey, REDACTED } from './pairs.ts';

/**
 * For values that their owner has asked to see, such as the fields of a log entry or of a diff. Text and numbers at any
 * depth below the name of a credential are hidden, and any other text goes through `mask`. `keys` lead to the value.
 */
export function maskFields(value: unknown, keys: readonly string[], mask: (text: string) => string): unknown {
  if (Array.isArray(value)) {
    const flagBefore = (index: number): string[] => /^--?([\w.-]+)$/.exec(String(value[index - 1]))?.slice(1) ?? [];
    return value.map((item, index) => maskFields(item, [...keys, ...flagBefore(index)], mask));
  }
  if (isRecord(value)) {
    // `value` is how environment variables, headers and parameters carry their content.
    const keyOf = (key: string): string => (key === 'value' ? String(value.name ?? key) : key);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, maskFields(item, [...keys, keyOf(key)], mask)]),
    );
  }
  if (holdsCredential(keys) && (typeof value === 'string' || isNumber(value))) return REDACTED;
  return typeof value === 'string' ? mask(value) : value;
}

/** A plain `key` is that of a selector, a toleration or a reference. */
function holdsCredential(keys: readonly string[]): boolean {
  const names = (key: string): boolean => isCredentialKey(key) && !/^(key|topologyKey)$/.test(key);
  const last = keys.at(-1) ?? '';
  return names(last) || (keys.some(names) && !describes(last));
}
