// kubectl reads flags with pflag, which differs from commander wherever there is a `=`.
import type { Command, Option } from 'commander';
import { UsageError } from '../model/errors.ts';

interface Flag {
  option: Option;
  /** What followed it in the same word. */
  value?: string;
}

const TRUE = /^(1|t|T|true|True|TRUE)$/;
const FALSE = /^(0|f|F|false|False|FALSE)$/;

/** The same command line, written so that commander reads it as kubectl would. What is unknown is left for it to report. */
export function inOurSpelling(program: Command, args: readonly string[]): string[] {
  const rest = [...args];
  let command = program;
  let words: { text: string; option?: Option }[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...words.map(({ text }) => text), word, ...rest];
    const flags = flagsIn(command, word);
    if (!flags) {
      command = command.commands.find((one) => one.name() === word) ?? command;
      words.push({ text: word });
    }
    for (const { option, value } of flags ?? []) {
      const name = option.long ?? option.flags;
      if (option.required) {
        const given = value ?? rest.shift();
        words.push({ text: given === undefined ? name : `${name}=${given}` });
      } else if (isOn(option, value)) words.push({ text: name, option });
      else words = words.filter((earlier) => earlier.option !== option);
    }
  }
  return words.map(({ text }) => text);
}

/** Undefined unless the word is made of the command's flags. */
function flagsIn({ options }: Command, word: string): Flag[] | undefined {
  const [, long, value] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  if (long) {
    const option = options.find((one) => one.long === long);
    // Every dry run of ours asks the server, and none writes. No value may turn one into a real run.
    if (option && long === '--dry-run')
      return /^(client|server|true)$/.test(value ?? 'true') ? [{ option }] : undefined;
    return option && [{ option, value }];
  }
  if (!/^-./.test(word)) return undefined;
  const flags: Flag[] = [];
  for (let at = 1; at < word.length; at++) {
    const option = options.find(({ short }) => short === `-${word[at]}`);
    const after = word.slice(at + 1);
    if (!option) return undefined;
    if (/^=./s.test(after)) return [...flags, { option, value: after.slice(1) }];
    if (option.required) return [...flags, { option, value: after || undefined }];
    flags.push({ option });
  }
  return flags;
}

function isOn({ flags }: Option, value = 'true'): boolean {
  if (TRUE.test(value) || FALSE.test(value)) return TRUE.test(value);
  throw new UsageError(`${flags} is true or false, and "${value}" is neither`);
}

/** Moving the flags would take a guess at which word is the command, and `delete` is a valid namespace. */
export function misplacedFlag([first = '']: readonly string[]): string | undefined {
  const isOurOwn = ['-h', '--help', '-V', '--version'].includes(first);
  return /^--?[a-zA-Z]/.test(first) && !isOurOwn ? first.split('=')[0] : undefined;
}
