import { expect, test } from 'vitest';
import { PageSize } from './page-size.ts';

const COMPACT = { metadataOnly: true, compact: true };
const limitsAfter = (size, waits) =>
  waits.map((waited) => {
    size.adapt(waited);
    return size.limit;
  });

test.each([
  [COMPACT, [4000, 8000, 10_000, 5000, 2500, 2000]],
  [{ ...COMPACT, pageSize: 7 }, Array(6).fill(7)],
  [{ metadataOnly: true }, Array(6).fill(2000)],
  [{ compact: true }, Array(6).fill(500)],
])('after three quick pages and three slow ones of %j', (options, limits) => {
  expect(limitsAfter(new PageSize(options), [50, 50, 50, 3000, 3000, 3000])).toEqual(limits);
});

test('only a page that had grown is tried again, and none grows after it', () => {
  const size = new PageSize(COMPACT);
  size.adapt(50);
  expect([size.retreat(), limitsAfter(size, [50]), size.retreat()]).toEqual([true, [2000], false]);
});
