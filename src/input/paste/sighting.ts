import { DAY, HOUR, MINUTE, SECOND } from '../../model/duration.ts';
import { type Excerpt, UNKNOWN_TIME } from '../../model/excerpt.ts';
import type { Fields } from '../../model/fields.ts';

/** What one table row, description or fragment shows of an object. */
export interface Sighting extends Excerpt {
  /** In the object's own shape. Any may be missing, even the name. */
  fields: Fields;
  events?: ShownEvent[];
  /** It only adds to what is shown of the object elsewhere. */
  isAside?: boolean;
}

export interface ShownEvent {
  type: string;
  reason: string;
  message: string;
  from?: string;
  /** In milliseconds. */
  age?: number;
  count: number;
}

/** As kubectl prints one. */
export const AGE = String.raw`(?:(?:\d+[ydhms])+|<unknown>|<invalid>)`;
/** `2m (x12 over 3h)`, with a group for the age and one for the count. */
export const EVENT_AGE = String.raw`(${AGE})(?: \(x(\d+) over ${AGE}\))?`;
export const SOME_TIME = new Date(UNKNOWN_TIME).toISOString();
/** What controllers call the state of an object that is being deleted. */
export const LEAVING =
  /^(Terminating|Deleting|Delet(e|ion)_?(Failed|Error|InProgress|Blocked)|Destroying|Deprovisioning|Finalizing)$/i;
/** kubectl prints the other built-in kinds alike whether or not they are being deleted. */
export const TELLS_OF_DELETION = /^(pod|namespace|persistentvolume(claim)?)$/;

const UNITS: Record<string, number> = { y: 365 * DAY, d: DAY, h: HOUR, m: MINUTE, s: SECOND };

export function parseAge(text = ''): number | undefined {
  const terms = [...text.matchAll(/(\d{1,6})([ydhms])/g)];
  if (terms.length === 0) return undefined;
  return terms.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** kubectl's ways of printing nothing. */
export function shown(text: string | undefined): string | undefined {
  return text && !/^<(none|unset|unknown|nil)>$/.test(text) ? text : undefined;
}

/** An object that is only known to be on its way out. */
export function terminating(type: string, name?: string, namespace?: string): Sighting {
  return { type, showsDeletion: true, fields: { metadata: { name, namespace, deletionTimestamp: SOME_TIME } } };
}
