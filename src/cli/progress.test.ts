import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { startProgress } from './progress.ts';
import { observed } from './terminal-host.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function terminal(isTTY) {
  const written = [];
  return { written, env: {}, stderr: { isTTY, columns: 80, write: (text) => written.push(text) } };
}

test('quick work prints nothing, and leaves no timer behind even if it fails', async () => {
  const tty = terminal(true);
  const fail = async (host) => {
    host.onEvent({ type: 'reading' });
    throw new Error('no');
  };
  await expect(observed(tty, fail)).rejects.toThrow('no');
  expect(vi.getTimerCount()).toBe(0);
  expect(tty.written).toEqual([]);
});

test('without a terminal, long work prints a plain line now and then', async () => {
  const pipe = terminal(false);
  const progress = startProgress(pipe, 'Reading');
  await vi.advanceTimersByTimeAsync(6000);
  progress.update({ label: 'Deleting \x1b[2J', done: 1200, total: 25_000 });
  await vi.advanceTimersByTimeAsync(10_000);
  progress.stop();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(pipe.written).toEqual(['Reading (5s)\n', 'Deleting \\u{1b}[2J: 1,200 of 25,000 (15s)\n']);
});

test('on a terminal it draws a bar, and erases it before a note and at the end', async () => {
  const ERASE_LINE = '\x1b[2K';
  const tty = terminal(true);
  const progress = startProgress(tty, 'Deleting');
  progress.update({ label: 'Deleting', done: 1, total: 4 });
  await vi.advanceTimersByTimeAsync(400);
  await vi.dynamicImportSettled();
  await vi.advanceTimersByTimeAsync(100);
  expect(tty.written.join('')).toContain('█████░░░░░░░░░░░░░░░ Deleting: 1 of 4');
  progress.note('Careful');
  expect(tty.written.slice(-2)).toEqual([expect.stringContaining(ERASE_LINE), 'Careful\n']);
  await vi.advanceTimersByTimeAsync(100);
  expect(tty.written.at(-1)).toContain('1 of 4');
  progress.stop();
  expect(tty.written.at(-1)).toContain(ERASE_LINE);
  expect(vi.getTimerCount()).toBe(0);
});
