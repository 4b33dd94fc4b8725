import { UsageError } from './errors.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
  d: DAY,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h|d)/g;

/** Milliseconds in a duration as kubectl spells it (`90s`, `1h30m`, `0`), with `d` for days as well. */
export function parseDuration(text: string): number {
  const duration = durationIn(text);
  if (duration === undefined) throw new UsageError(`"${text}" is not a duration; write it like 30s, 5m or 1h30m`);
  return duration;
}

/** The same for a cluster's text, which may be anything. */
export function durationIn(text: string): number | undefined {
  if (/^\+?0$/.test(text)) return 0;
  if (!/\d/.test(text) || text.replace(/^\+/, '').replace(TERM, '') !== '') return undefined;
  return [...text.matchAll(TERM)].reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** A duration for people, to two units at most: `45s`, `21m`, `3h20m`, `3d`. */
export function formatDuration(milliseconds: number): string {
  const whole = (unit: number, within = Number.POSITIVE_INFINITY): number =>
    Math.floor((Math.max(0, milliseconds) % within) / unit);
  const minor = (amount: number, unit: string): string => (amount ? `${amount}${unit}` : '');
  if (milliseconds < 2 * MINUTE) return `${whole(SECOND)}s`;
  if (milliseconds < 2 * HOUR) return `${whole(MINUTE)}m`;
  if (milliseconds < 2 * DAY) return `${whole(HOUR)}h${minor(whole(MINUTE, HOUR), 'm')}`;
  return `${whole(DAY)}d${minor(whole(HOUR, DAY), 'h')}`;
}
