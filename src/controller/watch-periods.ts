import { SECOND } from '../model/duration.ts';

/**
 * How an informer tells a quiet watch from a dead one, in milliseconds.
 *
 * Bookmarks cannot tell them apart. Only the watch cache sends them, which Events and many aggregated APIs lack, and
 * only once its version has passed the one that the watch began at. But the server ends any watch at the timeout that
 * was asked for. So watches are kept short, and their end is the heartbeat.
 */
export interface WatchPeriods {
  /** The longest that the server is asked to keep a watch open. */
  watch: number;
  /** How late the server may be. After that, its connection is taken for dead. */
  slack: number;
  /** After this long without a word from the server, the informer is failing, whatever it is still waiting for. */
  stale: number;
}

export const DEFAULT_PERIODS: WatchPeriods = { watch: 50 * SECOND, slack: 15 * SECOND, stale: 80 * SECOND };

/** Spread out, so that watches that began together do not all end together. */
export function watchSeconds({ watch }: WatchPeriods): number {
  return Math.ceil((watch * (1 - Math.random() / 5)) / SECOND);
}
