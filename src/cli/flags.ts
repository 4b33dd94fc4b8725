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

/** Go's spellings of a boolean. Undefined for any other text. */
export function booleanIn(text: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}

/**
 * A flag that may stand alone, and whose values `true` and `false` have meanings of their own, as `--cascade` has.
 * Alone it means `true`.
 */
export function modeOption<T>(
  flags: string,
  description: string,
  modes: Record<'true' | 'false' | (string & {}), T>,
): Option {
  const named = Object.keys(modes).filter((mode) => booleanIn(mode) === undefined);
  const choices = named.length > 0 ? named : Object.keys(modes);
  return new Option(flags, description)
    .choices(choices)
    .preset('true')
    .argParser((text) => {
      const mode = String(booleanIn(text) ?? text);
      if (!Object.hasOwn(modes, mode)) throw new InvalidArgumentError(`Allowed choices are ${choices.join(', ')}.`);
      return modes[mode];
    });
}

/** `-f`, which kubectl splits at commas unless they are within double quotes. */
export function fileList(value: string, earlier: string[] = []): string[] {
  const parts = [...`,${value}`.matchAll(/,(?:"((?:[^"]|"")*)"(?=,|$)|([^,]*))/gs)];
  return [...earlier, ...parts.map(([, quoted, plain = '']) => quoted?.replaceAll('""', '"') ?? plain)];
}

/** A flag of kubectl's that we do not take. It is left out of the help, and its error says what to use. */
export function refusedOption(flags: string, advice: string): Option {
  const option = new Option(flags).hideHelp();
  return option.argParser(() => {
    throw new UsageError(`${option.long} ${advice}`);
  });
}

/** A parser for a number that must be written in this way. */
export function wholeNumber(spelling: RegExp, expected = 'a whole number', most = Infinity): (text: string) => number {
  return (text) => {
    if (!spelling.test(text) || Number(text) > most) throw new InvalidArgumentError(`Expected ${expected}.`);
    return Number(text);
  };
}

export const positiveInteger = wholeNumber(/^[1-9]\d*$/, 'a whole number above zero');

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(parseDuration(fallback), fallback);
}

export function checkStdin(...files: (readonly string[] | undefined)[]): void {
  if (files.flat().filter((path) => path === '-').length > 1)
    throw new UsageError('standard input (-) can be read only once');
}
