import { parseJson } from '../model/exact-json.ts';
import { type Fields, isRecord } from '../model/fields.ts';
import { endOfJson } from './json.ts';

const KEY = /\s*("?)([\w./@-]+)\1=/y;
const GO_ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r' };

/** `key=value` pairs as logfmt and klog write them, from `start` for as long as there are any, and the rest. */
export function parsePairs(text: string, start = 0): { fields: Fields; rest: string } {
  const pairs: [string, unknown][] = [];
  let at = start;
  for (;;) {
    KEY.lastIndex = at;
    const key = KEY.exec(text)?.[2];
    if (!key) return { fields: Object.fromEntries(pairs), rest: text.slice(at).trim() };
    const { value, end } = parseValue(text, KEY.lastIndex);
    pairs.push([key, value]);
    at = end;
  }
}

/** A Go string in quotes, a JSON value in brackets, or a bare word. */
export function parseValue(text: string, start: number): { value: unknown; end: number } {
  if (/["{[]/.test(text.charAt(start))) {
    const end = endOfJson(text, start);
    const written = text.slice(start, end);
    return { value: tryJson(written) ?? (written.startsWith('"') ? unquote(written) : written), end };
  }
  const space = text.slice(start).search(/\s/);
  const end = space < 0 ? text.length : start + space;
  return { value: text.slice(start, end), end };
}

export function jsonFields(text: string): Fields | undefined {
  const value = text.startsWith('{') ? tryJson(text) : undefined;
  return isRecord(value) ? value : undefined;
}

/** Logs get cut and garbled, so text that is not JSON stays text. */
function tryJson(text: string): unknown {
  return endOfJson(text, 0) === text.trimEnd().length ? parseJson(text) : undefined;
}

function unquote(quoted: string): string {
  return quoted.replace(/^"|\\(.)|"$/g, (_whole, escaped = '') => GO_ESCAPES[escaped] ?? escaped);
}
