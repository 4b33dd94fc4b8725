import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mayHaveHappened, retryDelay } from './retry.ts';

const refusal = (status, message = '', more = {}) => ({ type: 'refusal', status, message, latency: 5, ...more });

function delays(failure, repeatable = true) {
  const all = [];
  for (let waited = 0; ; waited += all.at(-1)) {
    const delay = retryDelay(failure, repeatable, { retries: all.length, waited });
    if (delay === undefined) return all;
    all.push(delay);
  }
}

test.each([
  [refusal(500, 'etcdserver: leader changed'), 5],
  [refusal(503, 'GET /api: the server answered 503: upstream connect error'), 5],
  [refusal(429, 'Too many requests', { retryAfter: 1000 }), 10],
  [refusal(429, 'Too many requests', { retryAfter: 32_000 }), 1],
  [refusal(503, 'GET /apis/a/v1: the server answered 503: service unavailable'), 1],
  [refusal(429, 'storage is (re)initializing: conversion webhook for a/v1, Kind=A failed', { retryAfter: 1000 }), 0],
  [refusal(500, 'Internal error occurred: failed calling webhook "a"'), 0],
  [refusal(500, 'failed to create typed patch object'), 0],
  [refusal(500, 'failed to convert new object (a/b; /v1, Kind=Secret) to proper version'), 0],
  [refusal(504, 'Timeout', { latency: 60_000 }), 0],
  [refusal(409), 0],
])('%j is retried %i times', (failure, times) => {
  expect(delays(failure)).toHaveLength(times);
});

test('waiting is bounded, and what may have happened is repeated only when that is safe', () => {
  const refusals = fc
    .tuple(fc.constantFrom(404, 429, 500, 502, 503, 504), fc.option(fc.nat(100_000), { nil: undefined }))
    .map(([status, retryAfter]) => refusal(status, '', { retryAfter }));
  const setbacks = fc.oneof(refusals, fc.constantFrom({ type: 'lost' }, { type: 'unreachable' }));
  const property = fc.property(setbacks, (failure) => {
    expect(delays(failure).reduce((sum, delay) => sum + delay, 0)).toBeLessThanOrEqual(60_000);
    if (mayHaveHappened(failure)) expect(delays(failure, false)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
