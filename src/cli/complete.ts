import type { Argument, Command, Option } from 'commander';
import type { NameQuery } from '../commands/names.ts';
import type { ConnectionFlags } from './connection.ts';
import { booleanIn } from './flags.ts';
import { type CommandLine, readCommandLine } from './kubectl-flags.ts';

/** Asks the cluster, or the kubeconfig, that the flags typed so far lead to. */
export type NameSource = (query: NameQuery, flags: ConnectionFlags) => Promise<string[]>;

type Candidate = [word: string, description?: string];
type Offer = Candidate[] | 'files';
type Names = (query: NameQuery) => Promise<Candidate[]>;

const NAMES_A_FILE = /file|path|folder|dir/i;

/** A shell puts a candidate on the command line unquoted, and some kinds allow almost any name. */
const HARMLESS = /^\w[\w.:@+/-]*$/;

const QUERIES: Record<string, NameQuery> = {
  '--namespace': { of: 'namespaces' },
  '--context': { of: 'contexts' },
  '--cluster': { of: 'clusters' },
  '--user': { of: 'users' },
  '--helm-release': { of: 'helm-releases' },
  '--duplicates': { of: 'kinds' },
};

/** Cobra's directives, which kubectl expects of its plugins. */
const FILES = ':0\n';
const NO_FILES = ':4\n';
const NO_FILES_OR_SPACE = ':6\n';

/** What may stand for the last of the words: a candidate and its description on each line, and then a directive. */
export async function answerCompletion(program: Command, pieces: string[], source: NameSource): Promise<string> {
  const words = rejoined(pieces);
  const current = words.pop() ?? '';
  const line = readCommandLine(program, words[0] === 'help' ? words.slice(1) : words);
  const flags = flagsOf(line);
  const names: Names = async (query) => {
    // With --from, the command would not contact a cluster either.
    const found = 'from' in flags ? [] : await source(query, flags);
    return [...new Set(found)]
      .filter((name) => HARMLESS.test(name))
      .sort()
      .map((name) => [name]);
  };
  const offer = await offerAt(line, current, names);
  if (offer === 'files') return FILES;
  const fitting = offer.filter(([word]) => word.startsWith(current));
  // bash replaces only the last piece.
  const last = pieces.at(-1) ?? '';
  const kept = current.length - (isBreak(last) ? 0 : last.length);
  const lines = fitting.map(([word, text]) => `${word.slice(kept)}${text ? `\t${text.split('\n')[0]}` : ''}\n`);
  return lines.join('') + (fitting.some(([word]) => word.endsWith('/')) ? NO_FILES_OR_SPACE : NO_FILES);
}

function isBreak(piece = ''): boolean {
  return /^[=:]+$/.test(piece);
}

/** bash makes three pieces of `--output=json`, and of `system:node`. */
function rejoined(pieces: readonly string[]): string[] {
  const words: string[] = [];
  for (const [at, piece] of pieces.entries())
    words.push(isBreak(piece) || isBreak(pieces[at - 1]) ? (words.pop() ?? '') + piece : piece);
  return words;
}

function flagsOf({ tokens }: CommandLine): ConnectionFlags {
  const flags: Record<string, unknown> = {};
  for (const token of tokens) {
    if (token.type !== 'flag') continue;
    const { option, value } = token;
    const name = option.attributeName();
    if (!option.required) flags[name] = booleanIn(value ?? 'true');
    else if (value !== undefined && name === 'asGroup') flags[name] = [flags[name] ?? [], value].flat();
    else if (value !== undefined && name !== 'requestTimeout') flags[name] = value;
  }
  return flags;
}

async function offerAt({ command, tokens }: CommandLine, current: string, names: Names): Promise<Offer> {
  const last = tokens.at(-1);
  if (last?.type === 'flag' && last.option.required && last.value === undefined) return valuesOf(last.option, names);
  const [, flag] = /^(-[^=]+)=/.exec(current) ?? [];
  if (flag) {
    const option = command.options.find(({ short, long }) => flag === short || flag === long);
    const values = option ? await valuesOf(option, names) : [];
    return values === 'files' ? values : prefixed(`${flag}=`, values);
  }

  const help = command.createHelp();
  if (current.startsWith('-')) {
    return help.visibleOptions(command).map((option) => [option.long ?? option.short ?? '', option.description]);
  }
  const given = tokens.flatMap((token) => (token.type === 'argument' ? token.text : []));
  if (command.commands.length > 0 && given.length === 0) {
    return help.visibleCommands(command).map((one) => [one.name(), help.subcommandDescription(one)]);
  }
  const final = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[given.length] ?? (final?.variadic ? final : undefined);
  if (argument?.name() !== 'target') return argument ? choicesOf(argument, argument.name()) : [];
  return (await targetsAfter(given, current, names)).filter(([word]) => !given.includes(word));
}

/** `TYPE NAME…` or `TYPE/NAME…`, whichever the first word began. */
async function targetsAfter([first]: string[], current: string, names: Names): Promise<Candidate[]> {
  if (first && !first.includes('/')) return names({ of: 'objects', type: first });
  const [type = '', name] = current.split('/');
  if (name !== undefined) return prefixed(`${type}/`, await names({ of: 'objects', type }));
  const kinds = await names({ of: 'kinds' });
  return first ? kinds.map(([kind]) => [`${kind}/`]) : prefixed(current.slice(0, current.lastIndexOf(',') + 1), kinds);
}

async function valuesOf(option: Option, names: Names): Promise<Offer> {
  const query = QUERIES[option.long ?? ''];
  return query ? names(query) : choicesOf(option, option.flags.slice(option.flags.indexOf('<')));
}

function choicesOf({ argChoices }: Option | Argument, placeholder: string): Offer {
  if (argChoices) return argChoices.map((choice) => [choice]);
  return NAMES_A_FILE.test(placeholder) ? 'files' : [];
}

function prefixed(prefix: string, candidates: Candidate[]): Candidate[] {
  return candidates.map(([word]) => [prefix + word]);
}
