import { expect, test } from 'vitest';
import { Turns } from './turns.ts';

function* endless() {
  for (;;) yield;
}

test('an endless task keeps neither timers nor other tasks waiting, and ends with its signal', async () => {
  const turns = new Turns();
  const deadline = new AbortController();
  const long = turns.run(endless(), deadline.signal);
  await new Promise((resolve) => setTimeout(resolve, 1));
  expect(await turns.run({ next: () => ({ done: true, value: 'short' }) })).toBe('short');
  deadline.abort();
  expect(await long).toBeUndefined();
});

test('a task that throws fails alone', async () => {
  const turns = new Turns();
  const steps = [{ next: () => JSON.parse('{') }, { next: () => ({ done: true, value: 1 }) }];
  expect(await Promise.allSettled(steps.map((it) => turns.run(it)))).toMatchObject([
    { status: 'rejected' },
    { value: 1 },
  ]);
});
