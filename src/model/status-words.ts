// The conventions by which a controller, or a person, says in an object why its deletion waits.

import { parseJson } from './exact-json.ts';
import { isRecord } from './fields.ts';

/** Keys that hold an error, or a record or list of them: `lastError`, `detachError`, `failureMessage`, `errors`. */
export function isErrorKey(key: string): boolean {
  return /(^err|Err|_err)(ors?)?(Message|Msg|Reason|Description|Details?|_message)?$|(^f|F|_f)ailure(s|Message|Reason)?$/.test(
    key,
  );
}

/** Keys that hold a controller's prose, which may be good news or bad. */
export function isMessageKey(key: string): boolean {
  return /^(message|msg|reason)$|[a-z](Message|Reason)$/.test(key);
}

/** Milliseconds since the epoch, of text that is a time. Python leaves the zone out of a time in UTC. */
export function timeIn(value: unknown): number | undefined {
  const [text, zone] =
    /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(Z|[-+]\d\d:\d\d)?$/.exec(typeof value === 'string' ? value : '') ?? [];
  return text ? Date.parse(zone ? text : `${text}Z`) : undefined;
}

/** The parts of the record that a framework such as Kopf keeps of each handler, in the status or as JSON in an annotation. */
export const HANDLER_PARTS = ['started', 'purpose', 'retries', 'success', 'message'];

export function handlerRecordIn(annotation: string): Record<string, unknown> | undefined {
  if (!annotation.startsWith('{') || !annotation.includes('"retries"')) return undefined;
  const record = parseJson(annotation);
  const isOfHandler = isRecord(record) && typeof record.retries === 'number' && typeof record.message === 'string';
  return isOfHandler ? record : undefined;
}

/**
 * How a field, an annotation or a label stops a deletion. A `pause` stops the controller. So may a `suspension`, though
 * many controllers still finalize what is suspended. A `hook` is another program's turn, and a `protection` forbids it.
 */
export type Brake = 'pause' | 'suspension' | 'hook' | 'protection';

const ON = /^(true|yes|enabled|)$/i;
const OFF = /^(false|no|disabled)$/i;

/** By the key's last part, in lower case and without its signs. */
const BRAKES: [name: RegExp, value: RegExp, brake: Brake][] = [
  [/^(is|reconcil[a-z]+)?paused?(reconcil[a-z]+)?$|^(skip|donot|disable)reconcil[a-z]+$|^unmanaged$/, ON, 'pause'],
  [/^(reconcil[a-z]+)?suspend(ed)?(reconcil[a-z]+)?$/, ON, 'suspension'],
  [/^(freeze|frozen|maintenance(mode)?)$|^pause|[a-z]paused$/, ON, 'suspension'],
  [/^(reconcile|reconciliation(loop)?|managed)$/, OFF, 'suspension'],
  [/^(enable)?(delet(e|ion)|termination)protect(ion|ed)(enabled)?$|^prevent(delet(e|ion)|destroy)$/, ON, 'protection'],
];
const HOOK_DOMAIN = /(^|[.-])(delete|deletion|terminate|drain)[.-]hooks?\.[^/]*\//;

export function brakeOf(key: string, value: string): Brake | undefined {
  if (HOOK_DOMAIN.test(key)) return 'hook';
  const name = key
    .slice(key.lastIndexOf('/') + 1)
    .replace(/[-_.]/g, '')
    .toLowerCase();
  return BRAKES.find(([named, valued]) => named.test(name) && valued.test(value))?.[2];
}
