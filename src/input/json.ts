import { InputError, messageOf, type Position } from '../model/errors.ts';
import { parseExactly, parseJson } from '../model/exact-json.ts';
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

/** The object or array that opens at `start`, and the offset after it. Errors never quote the text. */
export function parseJsonAt(source: JsonSource, start: number): { value: unknown; end: number } {
  const { text, file, lineAt } = source;
  const { end, fault } = endOfBrackets(text, start, source.onNested);
  if (fault === 'too-deep') throw new InputError({ file, line: lineAt(end) }, TOO_DEEP);
  const json = text.slice(start, end).trimEnd();
  try {
    return { value: parseExactly(json), end };
  } catch (error) {
    // V8's message quotes the text around the fault, which may be a Secret, so the error is not kept as the cause.
    const offset = offsetNamedBy(messageOf(error), json);
    const at = (offset: number): Position => ({ file, line: lineAt(start + offset) });
    if (offset < json.length) throw new InputError(at(offset), 'not valid JSON');
    if (fault === 'unclosed') throw new InputError(at(json.length), 'the JSON ends early; was the file cut short?');
    throw new InputError(at(0), 'not valid JSON from here on: look for a stray comma, or text without quotes');
  }
}

/** Undefined for what is not JSON, or is nested past the limit. */
export function parseShallowJson(text: string): unknown {
  return endOfBrackets(text, 0).fault === 'too-deep' ? undefined : parseJson(text);
}

/** V8 either states the position of a fault, or quotes the text from ten characters before it. */
function offsetNamedBy(message: string, json: string): number {
  const quoted = /, \.{3}"(.*)"(\.{3})? is not valid JSON$/s.exec(message)?.[1];
  if (quoted) return json.indexOf(quoted) + 10;
  return Number(/ in JSON at position (\d+)( \(line \d+ column \d+\))?$/.exec(message)?.[1]);
}

/** The offset after the string, object or array at `start`, valid or not. It stops early at nesting past the limit. */
export function endOfJson(text: string, start: number): number {
  if (text.charCodeAt(start) === QUOTE) return Math.min(endOfString(text, start) + 1, text.length);
  return endOfBrackets(text, start).end;
}

/** Matches brackets, to split joined values and to stop at deep nesting before anything is built. */
function endOfBrackets(
  text: string,
  start: number,
  onNested?: (at: number) => void,
): { end: number; fault?: 'too-deep' | 'unclosed' } {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === 0x7b || code === 0x5b) {
      if (++depth > LIMITS.nesting) return { end: at, fault: 'too-deep' };
      if (depth === 3 && code === 0x7b) onNested?.(at);
    } else if ((code === 0x7d || code === 0x5d) && --depth === 0) return { end: at + 1 };
  }
  return { end: text.length, fault: 'unclosed' };
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
