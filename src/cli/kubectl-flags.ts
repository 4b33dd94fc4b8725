// kubectl reads its command line with pflag, which differs from commander in where a flag may stand and in every `=`.
import type { Command, Option } from 'commander';
import { UsageError } from '../model/errors.ts';
import { booleanIn } from './flags.ts';

export type Token =
  | { type: 'argument'; text: string }
  /** It looks like a flag, and the command has no such flag. */
  | { type: 'unknown'; text: string }
  /** A flag that takes a value lacks one only at the end of the line. */
  | { type: 'flag'; option: Option; value?: string }
  /** `--`, after which every word is an argument. */
  | { type: 'end' };

type Flag = Extract<Token, { type: 'flag' }>;

export interface CommandLine {
  command: Command;
  /** The words that name the command. */
  path: string[];
  tokens: Token[];
}

/** The same command line, written so that commander reads it as kubectl would. What is unknown is left for it to report. */
export function inOurSpelling(program: Command, args: readonly string[]): string[] {
  const { path, tokens } = readCommandLine(program, args);
  checkCascade(tokens);
  const isOverridden = (flag: Flag, at: number): boolean =>
    tokens.some((later, index) => index > at && later.type === 'flag' && later.option === flag.option);
  const words = tokens.flatMap((token, at) => {
    if (token.type === 'end') return ['--'];
    if (token.type !== 'flag') return [token.text];
    const { option, value } = token;
    const name = option.long ?? option.flags;
    if (option.required) return [value === undefined ? name : `${name}=${value}`];
    // As in pflag, an optional value is never the next word.
    if (option.optional) return [`${name}=${value ?? option.presetArg}`];
    return isOn(option, value) && !isOverridden(token, at) ? [name] : [];
  });
  return [...path, ...words];
}

/**
 * kubectl takes the word after a bare `--cascade` for a name: it deletes the dependents that `orphan` was to keep, and
 * then fails on that name. We pass over a name that is gone, and so must fail first.
 */
function checkCascade(tokens: readonly Token[]): void {
  const isFlag = (token: Token, long: string): token is Flag => token.type === 'flag' && token.option.long === long;
  if (tokens.some((token) => isFlag(token, '--ignore-not-found'))) return;
  for (const [at, token] of tokens.entries()) {
    const next = tokens[at + 1];
    if (!isFlag(token, '--cascade') || token.value !== undefined || next?.type !== 'argument') continue;
    if (token.option.argChoices?.includes(next.text) || next.text === 'false')
      throw new UsageError(`write --cascade=${next.text}; after a space, "${next.text}" is the name of an object`);
  }
}

/**
 * Flags may come before the command, and `delete` is a valid namespace. So the command is the one that finds its own
 * name first, once its own flags have taken their values.
 */
export function readCommandLine(command: Command, args: readonly string[], path: string[] = []): CommandLine {
  const deeper = command.commands.map((one) => readCommandLine(one, args, [...path, one.name()]));
  return deeper.find((line) => line.path.length > path.length) ?? asCommand(command, args, path);
}

/** With no path if the words do not name this command. */
function asCommand(command: Command, args: readonly string[], path: string[]): CommandLine {
  const tokens = tokensOf(command, args);
  const names = tokens.filter(({ type }) => type !== 'flag').slice(0, path.length);
  const isNamed = path.every((name, at) => names[at]?.type === 'argument' && names[at].text === name);
  return { command, path: isNamed ? path : [], tokens: tokens.filter((token) => !names.includes(token)) };
}

function tokensOf(command: Command, args: readonly string[]): Token[] {
  const rest = [...args];
  const tokens: Token[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...tokens, { type: 'end' }, ...rest.map((text): Token => ({ type: 'argument', text }))];
    const flags = flagsIn(command, word);
    const last = flags?.at(-1);
    if (last && last.value === undefined && takes(last.option, rest[0])) last.value = rest.shift();
    tokens.push(...(flags ?? [{ type: /^-./s.test(word) ? 'unknown' : 'argument', text: word }]));
  }
  return tokens;
}

/** `-v` stands alone here and takes a level in kubectl, so a number after it is that level, and never a target. */
function takes(option: Option, text = ''): boolean {
  return option.required || (option.long === '--verbose' && /^[+-]?\d+$/.test(text));
}

/** Undefined unless the word is made of the command's flags. */
function flagsIn({ options }: Command, word: string): Flag[] | undefined {
  const [, written, value] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  if (written) {
    const long = written === '--v' ? '--verbose' : written.replaceAll('_', '-');
    const option = options.find((one) => one.long === long);
    return option && [{ type: 'flag', option, value }];
  }
  if (!/^-./s.test(word)) return undefined;
  const flags: Flag[] = [];
  for (let at = 1; at < word.length; at++) {
    const option = options.find(({ short }) => short === `-${word[at]}`);
    const after = word.slice(at + 1);
    if (!option) return undefined;
    if (/^=./s.test(after)) return [...flags, { type: 'flag', option, value: after.slice(1) }];
    if (takes(option, after)) return [...flags, { type: 'flag', option, value: after || undefined }];
    flags.push({ type: 'flag', option });
  }
  return flags;
}

function isOn({ flags }: Option, value = 'true'): boolean {
  const on = booleanIn(value);
  if (on === undefined) throw new UsageError(`${flags} is true or false, and "${value}" is neither`);
  return on;
}
