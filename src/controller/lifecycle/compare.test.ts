import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toJson } from '../../model/exact-json.ts';
import { changes, combine } from '../../model/merge-patch.ts';
import { copy, outlineOf, satisfies } from './compare.ts';

test.for([
  ['defaults are added', { ports: [{ port: 80, protocol: 'TCP' }] }, { ports: [{ port: 80 }] }, true],
  ['empty values are left out', {}, { labels: {}, args: [], paused: false, note: '', none: null }, true],
  ['a value differs', { paused: true }, { paused: false }, false],
  ['a value is missing', {}, { spec: { replicas: 1 } }, false],
  ['a list is longer', { args: ['a', 'b'] }, { args: ['a'] }, false],
  ['a list is in another order', { args: ['b', 'a'] }, { args: ['a', 'b'] }, false],
  ['a field has another type', { spec: 'text' }, { spec: {} }, false],
])('satisfies when %s', ([_name, actual, wanted, expected]) => {
  expect(satisfies(actual, wanted)).toBe(expected);
});

test('any JSON equals its copy, and satisfies it', () => {
  const property = fc.property(fc.jsonValue().map(toJson), (value) => {
    expect(copy(value)).toEqual(value);
    expect(satisfies(copy(value), value)).toBe(true);
  });
  fc.assert(property, { seed: 5 });
});

test('a copy shares nothing', () => {
  const original = { list: [{ a: 1 }] };
  copy(original).list[0].a = 2;
  expect(original).toEqual({ list: [{ a: 1 }] });
});

test('an outline shows which fields there are, in any order, and nothing of their values', () => {
  expect(outlineOf({ data: { a: 'secret', b: 1 } })).toBe(outlineOf({ data: { b: 2, a: 'other' } }));
  expect(outlineOf({ list: [{ a: 1, b: 1 }] })).not.toBe(outlineOf({ list: [{ a: 1 }] }));
});

test('a merge patch changes nothing when it repeats a value or removes what is absent', () => {
  const target = { spec: { size: 1, list: [{ a: 1, b: 2 }] } };
  expect(changes(target, { spec: { size: 1, other: null }, status: {} })).toBe(false);
  expect(
    [{ size: null }, { size: 2 }, { list: [{ a: 1 }] }, { size: {} }].map((spec) => changes(target, { spec })),
  ).toEqual([true, true, true, true]);
});

test('combined patches keep the fields of both, and the later value', () => {
  expect(combine({ a: { b: 1, c: 1 }, d: [1] }, { a: { c: null }, d: [2] })).toEqual({ a: { b: 1, c: null }, d: [2] });
});
