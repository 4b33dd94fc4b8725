import { integerOf, type LargeInteger } from '../model/exact-json.ts';

// kubectl's parser follows neither YAML 1.1 nor 1.2: `yes` is true and `0755` is octal, but dates and `12:30` are text.
const WORDS = new Map<string, boolean | number | null>([
  ...spellings(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spellings(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spellings(null, ' ~ null Null NULL'),
  ...spellings(Number.NaN, '.nan .NaN .NAN'),
  ...spellings(Number.POSITIVE_INFINITY, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spellings(Number.NEGATIVE_INFINITY, '-.inf -.Inf -.INF'),
]);

const PREFIXED_INTEGER = /^([-+]?)0(x[\da-f]+|o[0-7]+|b[01]+|[0-7]+)$/i;
const INTEGER = /^[-+]?[1-9]\d{0,18}$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** The value of a scalar that has neither quotes nor a tag. */
export function plainScalar(text: string): string | number | LargeInteger | boolean | null {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  return /^[-+.\d]/.test(text) ? (numberIn(text) ?? text) : text;
}

function numberIn(text: string): number | LargeInteger | undefined {
  // After a leading dot, an underscore counts only between two digits.
  const digits = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  const [, sign, rest] = PREFIXED_INTEGER.exec(digits) ?? [];
  if (rest) {
    const magnitude = BigInt(/^\d/.test(rest) ? `0o${rest}` : `0${rest}`);
    const fits = sign === '' ? magnitude < 2n ** 64n : magnitude < 2n ** 63n + (sign === '-' ? 1n : 0n);
    if (fits) return integerOf(sign === '-' ? -magnitude : magnitude);
  }
  if (INTEGER.test(digits)) return integerOf(BigInt(digits));
  const value = DECIMAL.test(digits) ? Number(digits) : Number.NaN;
  // Adding zero turns -0 into 0.
  return Number.isFinite(value) ? value + 0 : undefined;
}

function spellings<T>(value: T, words: string): [string, T][] {
  return words.split(' ').map((word) => [word, value]);
}
