import { expect, it } from 'vitest';
import { createLogger } from '../../controller/logger.ts';
import { Reporter } from './reporter.ts';

const object = {
  apiVersion: 'shop.test/v1',
  kind: 'Widget',
  metadata: { name: 'a', uid: 'u', deletionTimestamp: '2024-05-01T12:00:00Z' },
};

it.each([
  ['log', false, 'The deletion of Widget a is stuck on finalizer shop.test/tidy; look at Deployment ops/shop.'],
  ['log', true, 'Widget a fails: "the shelf is full"'],
  ['condition', false, 'Widget a fails: "the shelf is full"'],
])('an Event on words from a %s, with quoting of logs %s', async (source, quotesLogs, start) => {
  const diagnosis = {
    cause: 'cleanup-failing',
    summarise: (what) => `${what} fails: "the shelf is full"`,
    objects: [object],
    chain: [],
    finalizer: 'shop.test/tidy',
    culprit: { kind: 'Deployment', namespace: 'ops', name: 'shop' },
    evidence: [{ source, text: 'the shelf is full' }],
    advice: [],
  };
  const message = await new Promise((resolve) => {
    const recorder = { record: (_, notice) => resolve(notice.message) };
    new Reporter(createLogger('test', { logLevel: 'silent' }), recorder, quotesLogs).recordEvents({}, [diagnosis]);
  });
  expect(message.slice(0, start.length)).toBe(start);
  expect(message.includes('shelf')).toBe(start.includes('shelf'));
});

it.each([
  ['controller-gone', ['a', 'b', 'ab', 'bc', 'c', ''], ['warn a', 'warn b', 'warn c', 'cleared c']],
  ['orphan', ['ab', 'bc', 'c', ''], ['warn a', 'cleared a']],
])('the log of %s, whose objects are in turn %j', (cause, scans, expected) => {
  const lines = [];
  const log = {
    warn: ({ finding }) => lines.push(`warn ${finding.object.name}`),
    info: ({ object }) => lines.push(`cleared ${object.name}`),
  };
  const reporter = new Reporter(log, {}, false);
  for (const names of scans) {
    const objects = [...names].map((name) => ({ ...object, metadata: { name, uid: name } }));
    const diagnosis = { cause, summarise: (what) => what, objects, chain: [], evidence: [], advice: [] };
    reporter.logFindings({}, names ? [diagnosis] : []);
  }
  expect(lines).toEqual(expected);
});
