// Which lines of its controller's log count against Tree shop/oak. input/logs.test.ts has the formats.
import { expect, test } from 'vitest';
import { FORBIDDEN, why } from '../../test/support/graph.ts';
import { HOUR, lease, logLine, operator, pod, stuck } from '../../test/support/world.ts';

const line = (fields) => logLine(stuck(), fields);
const withLog = (...lines) => why(stuck(), operator(), { logs: { keeper: lines } });

test.each([
  ["controller-runtime's error", line({ error: 'roots too deep' }), 'roots too deep'],
  ['a message with an error', line({ msg: 'cannot fell', error: 'roots too deep' }), 'cannot fell: roots too deep'],
  ['an error level alone', line({ level: 'error', msg: 'roots too deep' }), 'roots too deep'],
  ['a warning in words of failure', line({ level: 'warning', msg: 'unable to fell' }), 'unable to fell'],
  [
    'klog',
    'E0101 11:59:00.000000       1 tree.go:19] "Sync failed" err="roots too deep" tree="shop/oak"',
    'Sync failed: roots too deep',
  ],
  ['plain text', 'failed to fell shop/oak', 'failed to fell shop/oak'],
])('a failure: %s', async (_, text, quoted) => {
  expect(await withLog(text)).toMatchObject([
    { cause: 'cleanup-failing', summary: expect.stringContaining(`: "${quoted}"`) },
  ]);
});

test.each([
  ['from before the deletion', line({ error: 'DNS lookup failed', age: 2 * HOUR })],
  ['about a namesake in another namespace', line({ error: 'quota exceeded', namespace: 'park' })],
  ['about a namesake of another kind', line({ error: 'quota exceeded', controllerKind: 'Fruit' })],
  ['about another object, which mentions it', line({ error: 'oak is in the way', name: 'elm' })],
  ['about a longer name', 'failed to fell shop/oak-2'],
  ['a conflict', line({ error: 'update: the object has been modified' })],
  ['information in words of failure', line({ msg: 'cannot find a reason to worry' })],
])('no failure: %s', async (_, text) => {
  expect(await withLog(text)).toMatchObject([{ cause: 'unknown' }]);
});

test("only the leader's log is read", async () => {
  const standby = pod('ops/keeper-5d8f7c9b6-aaaaa', { account: 'keeper', metadata: { labels: { id: 'keeper' } } });
  const logs = { [standby.metadata.name]: [line({ error: 'roots too deep' })] };
  const causeUnder = async (leader) =>
    (await why(stuck(), [...operator(), standby, lease('ops/1a2b.test', leader)], { logs }))[0].cause;
  expect([await causeUnder(standby.metadata.name), await causeUnder('keeper-5d8f7c9b6-x2x7k')]).toEqual([
    'cleanup-failing',
    'unknown',
  ]);
});

test('a log that cannot be read is a gap', async () => {
  expect(await why(stuck(), operator(), { reply: ({ op }) => op === 'logs' && FORBIDDEN })).toMatchObject([
    { cause: 'unknown', gaps: ['pods/log'] },
  ]);
});
