import { MINUTE } from '../model/duration.ts';

/** Milliseconds before the first retry, and the most that doubling them may reach. */
export interface Backoff {
  initial: number;
  max: number;
}

export const DEFAULT_BACKOFF: Backoff = { initial: 200, max: MINUTE };

/** Up to a fifth is taken off at random, so that what failed together does not retry together. */
export function delayAfter(failures: number, { initial, max }: Backoff): number {
  return Math.min(max, initial * 2 ** (failures - 1)) * (1 - Math.random() / 5);
}
