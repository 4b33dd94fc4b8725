// For callers that hold a Secret whole, and so can look for its very values.
import { builtin, isKind } from '../model/builtins.ts';
import { isRecord } from '../model/fields.ts';
import { LAST_APPLIED, type Manifest } from '../model/object.ts';

export const HIDDEN = '(hidden)';

/** Below this length a value is hidden only where it stands alone, or it would be found inside ordinary words. */
const SHORT = 6;

export function isSecret(object: Manifest): boolean {
  return isKind(object, builtin.secret);
}

/** Takes the values of the Secrets among these objects out of a message. */
export function hideSecretValues(message: string, objects: Iterable<Manifest | undefined>): string {
  const secrets = [...objects].filter((object) => object !== undefined).filter(isSecret);
  const copies = secrets.map(({ metadata }) => metadata.annotations?.[LAST_APPLIED]);
  return hideValues(message, [...secrets.flatMap(({ data, stringData }) => [data, stringData]), ...copies]);
}

/** The data of the Secrets that an object carries within it, as a template or a manifest to deploy. */
export function embeddedSecretData(value: unknown): unknown[] {
  if (isRecord(value) && value.kind === 'Secret') return [value.data, value.stringData];
  return isRecord(value) || Array.isArray(value) ? Object.values(value).flatMap(embeddedSecretData) : [];
}

/** Each of `held` is a value, or a map or list of them, in base64 or not. A server may quote it in any spelling. */
export function hideValues(message: string, held: readonly unknown[]): string {
  const values = held
    .flatMap((part) => (isRecord(part) || Array.isArray(part) ? Object.values(part) : (part ?? [])))
    .map(String)
    .flatMap((value) => [value, Buffer.from(value, 'base64').toString(), Buffer.from(value).toString('base64')]);
  return [...new Set(values.flatMap(spellingsOf))]
    .filter((text) => text !== '' && message.includes(text))
    .sort((a, b) => b.length - a.length)
    .reduce(hide, message);
}

function hide(message: string, text: string): string {
  if (text.length >= SHORT) return message.replaceAll(text, HIDDEN);
  const literal = text.replace(/[^\w]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return message.replace(new RegExp(`(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`, 'g'), HIDDEN);
}

function spellingsOf(value: string): string[] {
  const quoted = (text: string): string => JSON.stringify(text).slice(1, -1);
  const asGoJson = quoted(value).replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  const lines = value.split('\n').filter((line) => line.trim().length >= SHORT);
  const spellings = [value, value.trim(), quoted(value), quoted(quoted(value)), asGoJson, quoted(asGoJson), ...lines];
  return [...spellings, `[${Buffer.from(value).join(' ')}]`].filter((text) => text !== '[]');
}
