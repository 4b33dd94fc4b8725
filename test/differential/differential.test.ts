import { expect, test } from 'vitest';
import { unmoor } from '../support/cli.ts';
import { sampled } from '../support/sample.ts';
import { runWorlds } from './differential.ts';

test('in random worlds, nothing goes that was not announced, journalled and allowed to', async () => {
  const trials = await runWorlds(
    Array.from({ length: sampled(8, 36) }, (_, index) => index + sampled(9, 1)),
    unmoor,
  );
  expect(trials.filter(({ faults }) => faults.length > 0)).toEqual([]);
  // A tool that refused everything would keep those promises too.
  const effective = trials.filter(({ outcome, vanished }) => outcome === 'done' && vanished > 0);
  expect(effective.length).toBeGreaterThan(trials.length / 2);
  expect(trials.some(({ outcome }) => outcome === 'refused')).toBe(true);
});
