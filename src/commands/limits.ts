import { UsageError } from '../model/errors.ts';

export interface Limits {
  /** Milliseconds allowed for one wave, or for a lost server to come back. Default: five minutes. */
  timeout?: number;
  /** The most requests in flight. Default: 32. */
  concurrency?: number;
  qps?: number;
}

export function checkLimits({ timeout = 0, concurrency = 1, qps = 1 }: Limits): void {
  if (!(timeout >= 0 && Number.isInteger(concurrency) && concurrency > 0 && qps > 0))
    throw new UsageError('timeout is 0 or more, concurrency is a whole number from 1, and qps is above 0');
}
