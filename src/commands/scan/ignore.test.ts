import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { unmoor } from '../../../test/support/cli.ts';
import { finding, report } from '../../../test/support/reports.ts';
import { parseIgnoreFile } from '../../input/ignore-file.ts';
import { ignoring } from './ignore.ts';

const SAMPLE = 'test/samples/ignore-v1.yaml';
const file = (...entries) =>
  `apiVersion: unmoor/v1\nkind: Ignore\nfindings:\n${entries.map((it) => `- ${it}\n`).join('')}`;
const tree = (name) => ({ apiVersion: 'orchard.test/v1', kind: 'Tree', namespace: 'shop', name });
const about = (names, more = {}) =>
  finding({ cause: 'unknown', finalizer: 'orchard.test/roots', objects: names.map(tree), ...more });
const apply = (text, findings, { now = '2027-03-31T23:59:59Z', ...scope } = {}) =>
  ignoring(report({ findings }), parseIgnoreFile(text, 'f'), { contexts: [], ...scope }, Date.parse(now));

test('the sample of version 1 sets a finding aside, with its reason, through its last day', () => {
  const sample = readFileSync(SAMPLE, 'utf8');
  const findings = [about(['oak-1', 'oak-2'])];
  expect(apply(sample, findings)).toMatchObject({
    findings: [],
    ignored: [
      {
        cause: 'unknown',
        ignoredBy: [{ reason: expect.stringContaining('roots'), until: '2027-03-31', entry: 'f:4' }],
      },
    ],
    warnings: ['Ignored 1 finding: unknown.', expect.stringContaining('f:10 is unused')],
  });
  expect(apply(sample, findings, { now: '2027-04-01T00:00:00Z', contexts: ['prod'] })).toMatchObject({
    findings,
    ignored: [],
    warnings: [expect.stringContaining('f:4 expired on 2027-03-31')],
  });
});

test.each([
  ['a new object among the known', '{name: oak, reason: r}', about(['oak', 'elm'])],
  ['a new finalizer', '{finalizer: a/b, reason: r}', about(['oak'], { finalizers: ['a/b', 'a/c'] })],
  ['another cause', '{name: oak, cause: orphan, reason: r}', about(['oak'])],
  ['another group', '{kind: Tree.forest.test, reason: r}', about(['oak'])],
  ['another context', '{name: oak, context: east, reason: r}', about(['oak'], { context: 'west' })],
])('%s is still reported', (_, entry, found) => {
  expect(apply(file(entry), [found])).toMatchObject({ findings: [found], ignored: [], warnings: [expect.any(String)] });
});

test('an entry for a namespace that was not scanned is not called unused', () => {
  expect(apply(file('{namespace: park, reason: r}'), [], { namespace: 'shop' }).warnings).toBeUndefined();
});

test.each([
  [file('{name: oak}'), 'f:4: findings[0].reason: missing'],
  [file('{name: oak, reason: " "}'), 'must not be empty'],
  [file('{name: "*", reason: r}'), 'would ignore everything'],
  [file('{name: oak, reason: r, untill: 2027-01-01}'), 'untill: not a known key'],
  [file('{name: oak, reason: r, until: 01/02/2027}'), 'must be a date'],
  [file('{name: oak, reason: r, until: 2027-02-30}'), 'must be a date'],
  [file('{cause: gremlins, reason: r}'), 'is not a cause'],
  [file().replace('v1', 'v2'), 'f:1: apiVersion: must be unmoor/v1'],
])('refuses %j', (text, problem) => {
  expect(() => parseIgnoreFile(text, 'f')).toThrow(problem);
});

test('an ignored finding does not fail a scan, and still has a line', async () => {
  const args = ['scan', '--from', 'test/samples/snapshot-v1.json', '--stuck-after=0s', '--ignore', '-'];
  const scan = (kind) => unmoor(args, { stdin: file(`{kind: ${kind}, reason: r}`) });
  expect(await scan('Challenge')).toMatchObject({ code: 0, stdout: expect.stringContaining('Ignored 1 finding') });
  expect((await scan('Order')).code).toBe(1);
});
