import { expect, test } from 'vitest';
import { withinTimeout } from './limits.ts';

test.each([
  [undefined, undefined, undefined],
  [600_000, undefined, undefined],
  [60_000, undefined, 60_000],
  [5000, undefined, 35_000],
  [5000, 90_000, 90_000],
  [5000, 0, 0],
])('with a timeout of %s, and %s for requests, a request has %s', (timeout, requestTimeout, expected) => {
  expect(withinTimeout({ timeout, cluster: { requestTimeout } }).cluster.requestTimeout).toBe(expected);
});
