// Kubernetes has 64-bit integers, and a JavaScript number changes the last digits of most beyond 2^53.
// So JSON that holds Kubernetes objects is read and written here, and never with `JSON` itself.
import { randomUUID } from 'node:crypto';

/**
 * An integer that a number would not give back digit for digit. Code that knows nothing of it, an operator's included,
 * sees the nearest number in arithmetic and in `JSON.stringify`. A bigint would make both throw.
 */
export class LargeInteger extends Number {
  readonly digits: string;

  constructor(digits: string) {
    super(digits);
    this.digits = digits;
    Object.freeze(this);
  }

  override toString(): string {
    return this.digits;
  }
}

interface StringifyOptions {
  indent?: number;
  replace?: (key: string, value: unknown) => unknown;
}

/** Stands for a large integer inside one call. It is random, so no string from a cluster can bear it. */
const MARK = `integer-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;
/** Spelled out, it lets the engine skip ahead, which makes it several times quicker to rule out. */
const MANY_DIGITS = new RegExp('\\d'.repeat(16));
/** Each escape, each quote, and each whole number. Matching whole strings would overflow the stack on a long one. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/** Beyond 64 bits, Kubernetes too takes an integer for a float. */
export function integerOf(value: bigint): number | LargeInteger {
  const isPlain = BigInt.asIntN(64, value) !== value || String(Number(value)) === String(value);
  return isPlain ? Number(value) : new LargeInteger(String(value));
}

/** `JSON.parse`, with no integer rounded. */
export function parseExactly(json: string): unknown {
  const parsed: unknown = JSON.parse(json);
  const marked = hasLongNumber(json) ? withMarks(json) : json;
  if (marked === json) return parsed;
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? new LargeInteger(value.slice(MARK.length)) : value,
  );
}

/** Undefined for what is not JSON. The parser's message is dropped: it quotes the text, which may be a Secret. */
export function parseJson(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

/** `JSON.stringify`, with no integer rounded. */
export function stringifyExactly(root: unknown, { indent, replace }: StringifyOptions = {}): string {
  const json = JSON.stringify(root, replace, indent);
  if (!hasLongNumber(json)) return json;
  const mark = (key: string, original: unknown): unknown => {
    const value = replace ? replace(key, original) : original;
    return value instanceof LargeInteger ? MARK + value.digits : value;
  };
  return JSON.stringify(root, mark, indent).replace(MARKED, '$1');
}

/** A deep copy, as it would travel: without undefined, dates or class instances. */
export function toJson<T>(value: T): T {
  return parseExactly(stringifyExactly(value)) as T;
}

function hasLongNumber(json: string): boolean {
  return MANY_DIGITS.test(json) && LONG_NUMBER.test(json);
}

function withMarks(json: string): string {
  let inString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    const isLarge = !inString && /^-?\d{16,19}$/.test(token) && integerOf(BigInt(token)) instanceof LargeInteger;
    return isLarge ? `"${MARK}${token}"` : token;
  });
}
