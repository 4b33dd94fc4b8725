import { expect, test } from 'vitest';
import { settle } from './settle.ts';

const WRONG = [{ problem: 'mismatch', text: 'not yet' }];

/** An operator that is silent until its retry, which puts things right. */
async function outcomeOf({ retryAt, backOff }) {
  let now = 0;
  async function* lulls() {
    for (; ; now += 50) yield { quiet: now, still: now, elapsed: now };
  }
  const run = { activity: { lulls }, capture: async () => [], isFaultOver: () => true, backOff: () => backOff };
  const goal = { quiet: () => 750, check: () => (now < retryAt ? WRONG : []) };
  return (await settle(run, goal, { calm: 750, patience: 5000 })).differences;
}

test.for([
  [{ retryAt: 4000, backOff: 0 }, []],
  [{ retryAt: 8000, backOff: 0 }, WRONG],
  [{ retryAt: 8000, backOff: 8000 }, []],
  [{ retryAt: Infinity, backOff: 4000 }, WRONG],
])('patience grows with the back-off that the operator has shown: %j', async ([operator, expected]) => {
  expect(await outcomeOf(operator)).toEqual(expected);
});
