import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { stuckNamespace } from '../../test/support/reports.ts';
import { printReport } from './output.ts';

async function printed(format, { env = {}, ...stream } = {}) {
  let text = '';
  const stdout = Object.assign(new PassThrough(), stream).on('data', (chunk) => {
    text += chunk;
  });
  await printReport(stuckNamespace, format, { stdout, env });
  return text;
}

test('colours only a terminal that wants it', async () => {
  expect(await printed('text', { isTTY: true })).toContain('\x1b[');
  expect(await printed('text', { isTTY: true, env: { NO_COLOR: '' } })).toContain('\x1b[');
  expect(await printed('text', { isTTY: true, env: { NO_COLOR: '1' } })).not.toContain('\x1b');
  expect(await printed('text', { isTTY: true, env: { TERM: 'dumb' } })).not.toContain('\x1b');
  expect(await printed('text')).not.toContain('\x1b');
  expect(JSON.parse(await printed('json', { isTTY: true }))).toEqual(stuckNamespace);
});

test('wraps prose to a terminal, but never a command, and nothing in a pipe', async () => {
  const { summary, remedies } = stuckNamespace.findings[1];
  const narrow = await printed('text', { isTTY: true, columns: 40, env: { NO_COLOR: '1' } });
  expect(narrow).not.toContain(summary);
  expect(narrow).toContain(` ${remedies[1].command}\n`);
  expect(await printed('text')).toContain(summary);
});

test('gives the pictures', async () => {
  expect(await printed('html')).toMatch(/^<!doctype html>/);
  expect(await printed('mermaid')).toMatch(/^flowchart/);
});
