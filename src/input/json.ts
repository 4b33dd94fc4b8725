import { InputError } from '../model/errors.ts';
import { parseExactly } from '../model/exact-json.ts';
import { LIMITS, TOO_DEEP } from './limits.ts';

export interface JsonSource {
  text: string;
  file: string;
  lineAt(offset: number): number;
  /** Told where each object at the third level starts, which in a List is each item. */
  onNested?(offset: number): void;
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const TOKEN = /[ \t\n\r]*([{}[\]:,"]|true|false|null|-?\d[\d.eE+-]*)?/y;

/** The object or array that opens at `start`, and the offset after it. Errors never quote the text. */
export function parseJsonAt(source: JsonSource, start: number): { value: unknown; end: number } {
  const { text, file, lineAt } = source;
  const { end, tooDeep } = endOfBrackets(text, start, source.onNested);
  if (tooDeep) throw new InputError({ file, line: lineAt(end) }, TOO_DEEP);
  const json = text.slice(start, end);
  try {
    return { value: parseExactly(json), end };
  } catch (error) {
    // V8's message quotes the text around the fault, which may be a Secret, so the error is not kept as the cause.
    const stated = / in JSON at position (\d+)( \(line \d+ column \d+\))?$/.exec((error as SyntaxError).message)?.[1];
    const fault = stated ? Number(stated) : firstStrayToken(json);
    const last = json.trimEnd().length;
    const problem = fault < last ? 'not valid JSON' : 'the JSON ends early; was the file cut short?';
    throw new InputError({ file, line: lineAt(start + Math.min(fault, last)) }, problem);
  }
}

/** The offset after the string, object or array at `start`, valid or not. It stops early at nesting past the limit. */
export function endOfJson(text: string, start: number): number {
  if (text.charCodeAt(start) === QUOTE) return Math.min(endOfString(text, start) + 1, text.length);
  return endOfBrackets(text, start).end;
}

/** Matches brackets, to split joined values and to stop at deep nesting before anything is built. */
function endOfBrackets(text: string, start: number, onNested?: (at: number) => void): { end: number; tooDeep?: true } {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === 0x7b || code === 0x5b) {
      if (++depth > LIMITS.nesting) return { end: at, tooDeep: true };
      if (depth === 3 && code === 0x7b) onNested?.(at);
    } else if ((code === 0x7d || code === 0x5d) && --depth === 0) return { end: at + 1 };
  }
  return { end: text.length };
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Finds the fault that V8 reports without a position: something else where a value should be. */
function firstStrayToken(json: string): number {
  let previous = '';
  for (let at = 0; at < json.length; ) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(json)?.[1];
    if (!token) return TOKEN.lastIndex;
    const start = TOKEN.lastIndex - token.length;
    if (/^[,:[][,:\]}]$/.test(previous + token) && previous + token !== '[]') return start;
    at = token === '"' ? endOfString(json, start) + 1 : TOKEN.lastIndex;
    previous = token;
  }
  return json.length;
}
