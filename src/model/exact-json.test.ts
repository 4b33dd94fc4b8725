import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExactly, stringifyExactly, toJson } from './exact-json.ts';
import { isRecord, numberAt } from './fields.ts';

test('any 64-bit integer survives being parsed, copied and written, and nothing around it changes', () => {
  const integer = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ':', ',', '9007199254740993', 'e') });
  const holds = fc.property(integer, text, fc.double({ noNaN: true, noDefaultInfinity: true }), (n, words, real) => {
    const json = `{"a":${JSON.stringify(words)},"n":${n},"list":[${n},${JSON.stringify(real)}]}`;
    const parsed = parseExactly(json);
    expect([parsed.a, stringifyExactly(toJson(parsed)), stringifyExactly(parsed.n)]).toEqual([words, json, `${n}`]);
    expect(stringifyExactly(parsed, { indent: 2 })).toContain(`"n": ${n},`);
  });
  fc.assert(holds, { seed: 1 });
});

test.each(['9007199254740991', '9007199254740992', '1700000000000000000', '9223372036854776000'])(
  '%s, which a number gives back as it is, stays a number',
  (digits) => expect(parseExactly(`[${digits}]`)[0]).toBe(Number(digits)),
);

test('code that knows nothing of large integers sees the nearest number, and can tell two apart', () => {
  const { a, b, same } = parseExactly('{"a":9223372036854775001,"b":9223372036854775002,"same":9223372036854775001}');
  const nearest = Number('9223372036854775001');
  expect([a + 0, numberAt({ a }, 'a'), JSON.stringify(a)]).toEqual([nearest, nearest, JSON.stringify(nearest)]);
  expect([`${a}`, isRecord(a)]).toEqual(['9223372036854775001', false]);
  expect([isDeepStrictEqual(a, b), isDeepStrictEqual(a, same)]).toEqual([false, true]);
});
