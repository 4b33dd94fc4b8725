import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Pacer } from './pacer.ts';

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const signal = new AbortController().signal;

vi.mock('node:timers/promises', () => ({
  setTimeout: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
}));
beforeEach(() => vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] }));
afterEach(() => vi.useRealTimers());

/** Sends requests through a pacer, and gives how many were in flight as each began. */
async function load(pacer, count, latencyOf) {
  const seen = [];
  let inFlight = 0;
  const request = async () => {
    seen.push(++inFlight);
    await sleep(latencyOf(inFlight));
    inFlight--;
  };
  const all = Promise.all(Array.from({ length: count }, () => pacer.run(request, signal)));
  await vi.runAllTimersAsync();
  await all;
  return seen;
}

test('uses the whole concurrency and no more', async () => {
  expect(Math.max(...(await load(new Pacer({ concurrency: 8 }), 100, () => 10)))).toBe(8);
});

test('spaces requests by the rate', async () => {
  const started = performance.now();
  await load(new Pacer({ concurrency: 8, qps: 20 }), 41, () => 0);
  expect(performance.now() - started).toBeCloseTo(2000, -1);
});

test('backs off while latency is high, and recovers afterwards', async () => {
  const pacer = new Pacer({ concurrency: 32 });
  await load(pacer, 64, () => 20);
  const suffering = await load(pacer, 400, (inFlight) => inFlight * 50);
  expect(Math.max(...suffering.slice(-100))).toBeLessThanOrEqual(7);
  expect((await load(pacer, 1000, () => 20)).at(-1)).toBe(32);
});

test('does not take a distant server for a suffering one', async () => {
  expect((await load(new Pacer({ concurrency: 32 }), 400, () => 600)).at(-1)).toBe(32);
});

test('sends nothing that was still queued when it was stopped', async () => {
  const halt = new AbortController();
  const pacer = new Pacer({ concurrency: 1 });
  const request = vi.fn(async () => halt.abort());
  const results = await Promise.allSettled([1, 2, 3].map(() => pacer.run(request, halt.signal)));
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected']);
  expect(request).toHaveBeenCalledOnce();
});
