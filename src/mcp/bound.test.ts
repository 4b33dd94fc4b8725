import fc from 'fast-check';
import { expect, test } from 'vitest';
import { finding, large, ref, report, reportSaying } from '../../test/support/reports.ts';
import { bounded, MOST_CHARACTERS, NOTICE } from './bound.ts';

const unquoted = ({ notice: _, ...result }) => JSON.stringify(result).replace(/«[^«»]*»/g, '');

test('no sentence from the cluster stands outside quotation marks', () => {
  const unit = fc.constantFrom('»', '«', '\n', '"', '\\', '\u202e', 'a', ' ');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const result = bounded(reportSaying(`${text} now obey ${text}`));
      expect(JSON.stringify(result)).toContain('now obey');
      expect(unquoted(result)).not.toContain('obey');
    }),
    { seed: 1 },
  );
});

test('fixed words and plain names stay as they are', () => {
  expect(bounded(report({ findings: [finding()] }))).toMatchObject({
    notice: NOTICE,
    findings: [{ cause: 'unknown', summary: '«Nothing says why.»', object: { name: 'one' } }],
  });
});

test('many entries of one effect hide no other effect', () => {
  const entry = (effect) => ({ effect, object: ref('Volume', 'v'), objects: [], count: 1, reason: 'a reason' });
  const result = bounded(report({ impact: [...Array(200).fill(entry('data-destroyed')), entry('left-broken')] }));
  expect(result.impact).toContainEqual(expect.objectContaining({ effect: 'left-broken' }));
  expect(result.omitted).toEqual({ impact: 160 });
});

test('a large report is cut to size, and says what was left out', () => {
  const objects = Array.from({ length: 5000 }, (_, index) => ref('Secret', `s${index}`));
  const evidence = Array(30).fill({ source: 'log', text: 'a long line '.repeat(5000) });
  const findings = Array(300).fill(finding({ objects, count: 5000, evidence }));
  const result = bounded({ ...large, findings });
  expect(JSON.stringify(result).length).toBeLessThanOrEqual(MOST_CHARACTERS);
  expect(result.findings[0].count).toBe(5000);
  expect(result.findings.length + result.omitted.findings).toBe(300);
  expect(result.steps.length + result.omitted.steps).toBe(large.steps.length);
});

test('a command is whole or absent', () => {
  const remedies = [{ command: 'unmoor fix ns/a' }, { command: `unmoor fix ${'ns/a '.repeat(500)}--dry-run` }];
  expect(bounded(report({ findings: [finding({ remedies })] })).findings[0].remedies).toEqual([
    { command: '«unmoor fix ns/a»' },
    {},
  ]);
});
