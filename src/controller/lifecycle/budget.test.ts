import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../model/duration.ts';
import { CreationBudget } from './budget.ts';

const BUDGET = 5;

/** Plays passes, and gives how many children each was allowed to create. */
function play(passes) {
  const ledger = new CreationBudget();
  return passes.map(({ wanted, missing, done = true, at = 0, generation = 1, leaves = generation }) => {
    ledger.begin(generation, at);
    let created = 0;
    for (; created < missing && ledger.allows(wanted - missing + created + 1, BUDGET); created++)
      ledger.recordCreation();
    ledger.end({ wanted, done: done && created === missing, generation: leaves }, at);
    return created;
  });
}

const repeat = (count, passAt) => Array.from({ length: count }, (_, index) => passAt(index));
const total = (counts) => counts.reduce((sum, count) => sum + count, 0);

test('a family with stable names is never stopped, however it grows and whichever passes fail', () => {
  const steps = fc.array(fc.record({ missing: fc.nat(600), done: fc.boolean() }));
  const property = fc.property(steps, (growth) => {
    const passes = growth.map((step, index) => ({
      ...step,
      wanted: total(growth.slice(0, index + 1).map(({ missing }) => missing)),
    }));
    expect(play(passes)).toEqual(growth.map(({ missing }) => missing));
  });
  fc.assert(property, { seed: 5 });
});

test('copies that pile up stop at the budget, however slowly they come', () => {
  expect(total(play(repeat(50, (index) => ({ wanted: 1, missing: 1, done: false, at: index * 10 * MINUTE }))))).toBe(
    1 + BUDGET,
  );
});

test("the operator's own changes to the spec do not renew the budget, and a user's do", () => {
  expect(total(play(repeat(50, (index) => ({ wanted: 1, missing: 1, generation: index, leaves: index + 1 }))))).toBe(
    1 + BUDGET,
  );
  expect(total(play(repeat(50, (index) => ({ wanted: 1, missing: 1, generation: index }))))).toBe(50);
});

test('a child that is replaced now and then is never stopped', () => {
  expect(total(play(repeat(50, (index) => ({ wanted: 1, missing: 1, at: index * 2 * MINUTE }))))).toBe(50);
  expect(total(play(repeat(100, (index) => ({ wanted: 1, missing: index % 2 }))))).toBe(50);
});

test('churn is stopped, and may go on after a rest', () => {
  const churn = repeat(10, () => ({ wanted: 1, missing: 1 }));
  expect(play([...churn, { wanted: 1, missing: 1, at: 2 * MINUTE }]).slice(-2)).toEqual([0, 1]);
});
