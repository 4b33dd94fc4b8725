import { hash, randomUUID } from 'node:crypto';
import { stringifyExactly } from '../model/exact-json.ts';
import { isDnsName } from '../model/reference-fields.ts';

/** It never leaves this process, so a fingerprint cannot be checked against guesses. */
const SALT = randomUUID();
const FINGERPRINT = /^redacted:[0-9a-f]{12,16}(?::(random|name))?$/;
/** A UUID, a hash or a token: one run of letters and digits, with both. Or a key, in base64. */
const RANDOM = /^(?=.*\d)(?=.*[a-z])([a-z\d]{8,}|[a-f\d-]{36}|[a-z\d+/]{40,}=*)$/i;

/** All that a fingerprint tells of its value, besides what else it equals. */
export type Shape = 'random' | 'name';

/** Stands for a value that no rule needs. Within one process, two are equal only if their values are. */
export function fingerprint(value: unknown): string {
  if (isFingerprint(value)) return value;
  const digest = hash('sha256', SALT + stringifyExactly(value)).slice(0, 16);
  const shape = typeof value === 'string' ? shapeOf(value) : undefined;
  return shape ? `redacted:${digest}:${shape}` : `redacted:${digest}`;
}

export function isFingerprint(value: unknown): value is string {
  return typeof value === 'string' && FINGERPRINT.test(value);
}

/** Whether a text is among values of a snapshot, as it is or hidden. */
export function isAmong(values: ReadonlySet<string>, text: string): boolean {
  return values.has(text) || values.has(fingerprint(text));
}

/** Of a text, or of the text that a fingerprint stands for. */
export function shapeOf(text: string): Shape | undefined {
  const match = FINGERPRINT.exec(text);
  if (match) return match[1] as Shape | undefined;
  if (RANDOM.test(text)) return 'random';
  return isDnsName(text) ? 'name' : undefined;
}

/** A value of which only a part may be shown. The fingerprint keeps apart two values that differ in the rest. */
export function abridged(shown: string, value: string): string {
  return shown === value ? value : `${shown} [${fingerprint(value)}]`;
}

/** The part that `abridged` shows. */
export function shownPartOf(text: string): string {
  return text.replace(/ \[redacted:[0-9a-f]{16}(:\w+)?\]$/, '');
}
