// kubectl's parser follows neither YAML 1.1 nor 1.2: `yes` is true and `0755` is octal, but dates and `12:30` are text.
import {
  boolYaml11Tag,
  defineMappingTag,
  defineScalarTag,
  defineSequenceTag,
  NOT_RESOLVED,
  nullYaml11Tag,
  Schema,
  strTag,
} from 'js-yaml';
import { integerOf, LargeInteger } from '../model/exact-json.ts';

/** An unquoted `<<`, which yq writes as `!!merge <<`. js-yaml's own merge lets the keys before it win, and kubectl's does not. */
export const MERGE = Symbol('<<');

/** A mapping as it was written, with its merges and its repeated keys. */
export class Mapping {
  readonly pairs: [key: unknown, value: unknown][] = [];
}

const PREFIXED_INTEGER = /^([-+]?)0(x[\da-f]+|o[0-7]+|b[01]+|[0-7]+)$/i;
const INTEGER = /^[-+]?(0|[1-9]\d{0,18})$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

const CORE = 'tag:yaml.org,2002:';
const identify = (): boolean => false;
const numeric = { identify, implicit: true, implicitFirstChars: [...'-+.0123456789'] };
/** kubectl passes over a tag that it does not know. */
const anyTag = { identify, matchByTagPrefix: true };

export const KUBECTL_SCHEMA = new Schema([
  strTag,
  nullYaml11Tag,
  boolYaml11Tag,
  defineScalarTag(`${CORE}int`, { ...numeric, resolve: integerIn }),
  defineScalarTag(`${CORE}float`, { ...numeric, resolve: floatIn }),
  defineScalarTag(`${CORE}binary`, { identify, resolve: (text) => Buffer.from(text, 'base64').toString() }),
  defineScalarTag('<<', {
    identify,
    implicit: true,
    implicitFirstChars: ['<'],
    resolve: (text) => (text === '<<' ? MERGE : NOT_RESOLVED),
  }),
  defineScalarTag('', { ...anyTag, resolve: (text, _, tag) => (tag === `${CORE}merge` ? MERGE : text) }),
  defineSequenceTag<unknown[]>('', {
    ...anyTag,
    create: () => [],
    addItem(items, item) {
      items.push(item);
      return problemOfValue(item);
    },
  }),
  defineMappingTag('', {
    ...anyTag,
    create: () => new Mapping(),
    addPair({ pairs }, key, value) {
      pairs.push([key, value]);
      return problemOfKey(key, value) || problemOfValue(key) || problemOfValue(value);
    },
    has: ({ pairs }, key) => pairs.some(([known]) => known === key),
    // Only js-yaml's own merge reads a mapping back.
    keys: () => [],
    get: () => undefined,
  }),
]);

function integerIn(text: string): number | LargeInteger | typeof NOT_RESOLVED {
  const digits = text.replaceAll('_', '');
  if (INTEGER.test(digits)) return integerOf(BigInt(digits));
  const [, sign, rest] = PREFIXED_INTEGER.exec(digits) ?? [];
  if (!rest) return NOT_RESOLVED;
  const magnitude = BigInt(/^\d/.test(rest) ? `0o${rest}` : `0${rest}`);
  const fits = sign === '' ? magnitude < 2n ** 64n : magnitude < 2n ** 63n + (sign === '-' ? 1n : 0n);
  return fits ? integerOf(sign === '-' ? -magnitude : magnitude) : NOT_RESOLVED;
}

function floatIn(text: string): number | typeof NOT_RESOLVED {
  const integer = integerIn(text);
  if (integer !== NOT_RESOLVED) return Number(integer);
  if (NOT_FINITE.test(text)) return Number.NaN;
  // After a leading dot, an underscore counts only between two digits.
  const digits = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  // Adding zero turns -0 into 0.
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : NOT_RESOLVED;
}

function problemOfKey(key: unknown, value: unknown): string {
  if (key === MERGE) return [value].flat().every((item) => item instanceof Mapping) ? '' : '<< takes only mappings';
  const isScalar = typeof key !== 'object' || key instanceof LargeInteger;
  return isScalar ? '' : 'a key from here on is not text; look for an unfilled {{ template }}';
}

function problemOfValue(value: unknown): string {
  return Number.isNaN(value) ? 'JSON has no infinity or NaN; add quotes' : '';
}
