import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { describePath } from './fields/field-set.ts';
import { MAX_PROBES, smallestRemoval } from './search.ts';

const field = (name, parts = []) => ({ path: name.split('.').map((part) => `f:${part}`), parts });
const fields = (count) => Array.from({ length: count }, (_, index) => field(`x${index}_`));

/** `judge` is told whether a field is gone, and gives the objection. */
async function search(leftovers, judge, limit) {
  let calls = 0;
  const ask = (removed) => {
    const names = removed.map(({ path }) => describePath(path));
    return judge((name) => names.some((each) => name === each || name.startsWith(`${each}.`)));
  };
  const probe = async (removed) => {
    calls++;
    return ask(removed);
  };
  const { fields: found, complete } = await smallestRemoval(leftovers, ask([]), probe, limit);
  return { names: found?.map(({ path }) => describePath(path)), complete, calls, passes: found && !ask(found) };
}

describe('the search for the fewest fields to drop', () => {
  it('needs one probe when the objection names the field', async () => {
    const result = await search([...fields(200), field('old')], (gone) => (gone('old') ? undefined : 'old is set'));
    expect(result).toMatchObject({ names: ['old'], complete: true, calls: 1 });
  });

  it('finds one field among a thousand by halving', async () => {
    const result = await search(fields(1000), (gone) => (gone('x617_') ? undefined : 'no'));
    expect(result).toMatchObject({ names: ['x617_'], complete: true });
    expect(result.calls).toBeLessThan(25);
  });

  it('gets past a leftover that must not be removed, named or not', async () => {
    for (const objection of ['x2_ is immutable', 'never']) {
      const judge = (gone) => (gone('x2_') ? objection : gone('x1_') && gone('x4_') ? undefined : 'no');
      expect((await search(fields(6), judge)).names).toEqual(['x1_', 'x4_']);
    }
  });

  it('names a whole field when its presence is the fault, and a part when the rest may stay', async () => {
    const leftovers = [field('ref', [field('ref.a'), field('ref.b')])];
    const names = async (passes) => (await search(leftovers, (gone) => (passes(gone) ? undefined : 'no'))).names;
    expect(await names((gone) => gone('ref'))).toEqual(['ref']);
    expect(await names((gone) => gone('ref.a') && gone('ref.b'))).toEqual(['ref']);
    expect(await names((gone) => gone('ref.b'))).toEqual(['ref.b']);
  });

  it('stops at the limit, and says so', async () => {
    expect(await search(fields(40), () => 'no')).toMatchObject({
      names: undefined,
      complete: false,
      calls: MAX_PROBES,
    });
  });

  it('gives a smallest set under any rule at all, and never one that has not passed', async () => {
    const leftovers = fields(5);
    const masks = fc.uniqueArray(fc.integer({ min: 1, max: 31 }), { maxLength: 20 });
    const check = async (passing, limit) => {
      const maskOf = (gone) => leftovers.reduce((mask, _, bit) => mask + (gone(`x${bit}_`) ? 2 ** bit : 0), 0);
      const result = await search(leftovers, (gone) => (passing.includes(maskOf(gone)) ? undefined : 'no'), limit);
      const fewest = Math.min(...passing.map((mask) => mask.toString(2).replaceAll('0', '').length));
      expect(result.calls).toBeLessThanOrEqual(limit);
      expect(result.passes).not.toBe(false);
      if (result.complete) expect(result.names?.length ?? Number.POSITIVE_INFINITY).toBe(fewest);
      else expect(limit).toBeLessThan(31);
    };
    await fc.assert(fc.asyncProperty(masks, fc.integer({ min: 1, max: 64 }), check), { seed: 4, numRuns: 300 });
  });
});
