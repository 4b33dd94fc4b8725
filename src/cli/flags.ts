import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../model/duration.ts';
import { messageOf, UsageError } from '../model/errors.ts';

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above zero.');
  return Number(text);
}

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(parseDuration(fallback), fallback);
}

export function checkStdin(...files: (readonly string[] | undefined)[]): void {
  if (files.flat().filter((path) => path === '-').length > 1)
    throw new UsageError('standard input (-) can be read only once');
}
