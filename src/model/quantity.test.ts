import { expect, test } from 'vitest';
import { quantityOf } from './quantity.ts';

test.each([
  ['12', 12],
  [12, 12],
  ['1k', 1000],
  ['300m', 0.3],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['2E', 2e18],
  ['2E3', 2000],
  ['1GB', Number.NaN],
  ['', Number.NaN],
  [undefined, Number.NaN],
])('%j is %d', (text, value) => {
  expect(quantityOf(text)).toBe(value);
});
