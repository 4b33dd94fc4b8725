import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { tryFaults } from './campaign.ts';
import { junitOf } from './junit.ts';

const FAULTS = ['a', 'b', 'c'].map((id) => ({ id, kind: 'crash-after' }));
const PASSED = { differences: [], isInjected: true, trace: [], log: '' };
const LEAKED = { ...PASSED, differences: [{ problem: 'leak', text: '<run>/a & more' }], log: '\u001b[31mred\uffff' };

async function resultsOf(runWith, options) {
  const results = [];
  await tryFaults(FAULTS, runWith, { parallel: 1, onRun: (result) => results.push(result), ...options });
  return results;
}

const outcomes = (results) => results.toSorted((a, b) => a.id.localeCompare(b.id)).map(({ outcome }) => outcome);
const leakFirst = async ({ id }) => (id === 'a' ? LEAKED : { ...PASSED, isInjected: id === 'b' });

test.for([
  [{}, ['failed', 'untried', 'untried']],
  [{ keepGoing: true }, ['failed', 'passed', 'unreached']],
  [{ signal: AbortSignal.abort() }, ['untried', 'untried', 'untried']],
])('with %j, each fault gets its result', async ([options, expected]) => {
  expect(outcomes(await resultsOf(leakFirst, options))).toEqual(expected);
});

test.for([
  ['cannot start', () => Promise.reject(new Error('listen tcp :8081: bind: address already in use'))],
  ['keeps exiting', () => ({ ...LEAKED, log: 'Error: listen EADDRINUSE' })],
])('an operator that %s beside itself takes turns, and is not blamed', async ([_, clash]) => {
  let isListening = false;
  const runWith = async () => {
    if (isListening) return clash();
    isListening = true;
    await setImmediate();
    isListening = false;
    return PASSED;
  };
  expect(outcomes(await resultsOf(runWith, { parallel: 3 }))).toEqual(['passed', 'passed', 'passed']);
  await expect(resultsOf(clash).then(outcomes, String)).resolves.not.toContain('passed');
});

test('going on after failures, it starts with faults from all over the scenario, and always the same', async () => {
  const faults = Array.from({ length: 100 }, (_, index) => ({ id: `${index}` }));
  const firstTen = async (keepGoing) => {
    const ids = [];
    await tryFaults(faults, async () => PASSED, { parallel: 1, keepGoing, onRun: ({ id }) => ids.push(Number(id)) });
    return ids.slice(0, 10);
  };
  expect(Math.max(...(await firstTen(false)))).toBe(9);
  expect(Math.max(...(await firstTen(true)))).toBeGreaterThan(75);
  expect(await firstTen(true)).toEqual(await firstTen(true));
});

test('a run that cannot be carried out is reported, also after a bug', async () => {
  let runs = 0;
  const runWith = async () => (runs++ === 0 ? LEAKED : Promise.reject(new Error('the server is gone')));
  const results = await resultsOf(runWith, { keepGoing: true });
  expect(results.map(({ outcome }) => outcome)).toEqual(['failed', 'aborted', 'untried']);
  expect(junitOf(results)).toMatch(/errors="1".*<error>the server is gone<\/error>/s);
});

test('JUnit counts the outcomes, and holds no character that XML forbids', async () => {
  const xml = junitOf(await resultsOf(leakFirst, { keepGoing: true }));
  expect(xml).toContain('tests="3" failures="1" errors="0" skipped="1"');
  expect(xml).toContain('&#60;run&#62;/a &#38; more');
  expect([...'\u001b\uffff'].filter((character) => xml.includes(character))).toEqual([]);
});
