import { isNumber, isRecord } from '../model/fields.ts';
import { isCredentialKey, REDACTED } from './pairs.ts';

/**
 * For values that their owner has asked to see, such as the fields of a log entry or of a diff. Text and numbers under
 * the name of a credential are hidden, and any other text goes through `mask`.
 */
export function maskFields(value: unknown, key: string, mask: (text: string) => string): unknown {
  if (Array.isArray(value)) {
    const flagBefore = (index: number): string => /^--?([\w-]+)$/.exec(String(value[index - 1]))?.[1] ?? '';
    return value.map((item, index) => maskFields(item, holdsCredential(key) ? key : flagBefore(index), mask));
  }
  if (isRecord(value)) {
    // `value` is how environment variables, headers and parameters carry their content.
    const keyOf = (inner: string): string => (inner === 'value' ? String(value.name ?? key) : inner);
    return Object.fromEntries(
      Object.entries(value).map(([inner, item]) => [inner, maskFields(item, keyOf(inner), mask)]),
    );
  }
  if (holdsCredential(key) && (typeof value === 'string' || isNumber(value))) return REDACTED;
  return typeof value === 'string' ? mask(value) : value;
}

/** A plain `key` is that of a selector, a toleration or a reference. */
function holdsCredential(key: string): boolean {
  return isCredentialKey(key) && !/^(key|topologyKey)$/.test(key);
}
