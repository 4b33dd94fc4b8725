import { isErrorKey, isMessageKey, timeIn } from '../model/status-words.ts';
import { isCredentialKey } from './pairs.ts';
import { scrub } from './text.ts';

/** `Deleting` or `DeleteFailed`: words, and no password. */
const CAMEL_CASE = /^(?:[A-Z]{1,5}[a-z]{1,20}){1,10}$/;

/** What may stay of a text in the status of a terminating object. `path` ends in `key`. */
export function statusWord(path: string, key: string, value: string): string | undefined {
  if (path.split('.').slice(0, -1).some(isCredentialKey)) return undefined;
  if (timeIn(value) !== undefined) return isCredentialKey(key) ? undefined : value;
  if (key === 'purpose') return /^(create|update|delete|resume)$/.test(value) ? value : undefined;
  const isOfCondition = /conditions\.(type|status)$/i.test(path);
  if (!isOfCondition && !isErrorKey(key) && !isMessageKey(key)) return undefined;
  // A sentence is a controller's. A single word under `message` may be anything that it was given.
  if (/\s/.test(value)) return scrub(value);
  return (isOfCondition || /reason$/i.test(key) || isErrorKey(key)) && CAMEL_CASE.test(value) ? value : undefined;
}
