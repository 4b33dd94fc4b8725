import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inParallel } from './parallel.ts';

test('after a failure, parallel work starts no more, and lets what has begun end', async () => {
  const ended = [];
  const work = inParallel([0, 1, 2, 3], 2, async (item) => {
    await setImmediate();
    if (item === 0) throw new Error('first');
    await setImmediate();
    ended.push(item);
  });
  await expect(work).rejects.toThrow('first');
  expect(ended).toEqual([1]);
});
