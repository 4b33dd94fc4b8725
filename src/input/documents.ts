import { stripVTControlCharacters } from 'node:util';
import { InputError, type Position } from '../model/errors.ts';
import { NOT_TEXT } from './decode.ts';
import { type FileOptions, filesAt, nameOf, readText } from './files.ts';
import { parseJsonAt } from './json.ts';
import { endOfLine, lineCounter } from './lines.ts';
import { pastedYamlAt } from './pasted-yaml.ts';
import { parseYaml } from './yaml.ts';

export interface SourceDocument {
  value: unknown;
  position: Position;
}

/** A container's log, as `cluster-info dump` prints it. */
export interface DumpedLog {
  namespace: string;
  pod: string;
  container: string;
  text: string;
}

export interface DumpOptions extends FileOptions {
  onLog?: (log: DumpedLog) => void;
}

const DUMP_FILES = /^([^.].*\.(json|jsonl|ndjson|ya?ml)|logs\.txt)(\.gz)?$/i;
const LOG_FILE = /logs\.txt(\.gz)?$/i;
/** Stricter than a bracket, which also opens `[user@host ~]$`. */
const JSON_OPENING = /[ \t]*(?=\{\s*["}]|\[\s*\{)/y;
const LOGS_OPENING = /[ \t]*==== START logs for /y;
const LOG_SOURCE = /container (\S+) of pod (\S+)\/(\S+)/;
const LOGS_CLOSING = '==== END logs for ';

/**
 * Every top-level YAML or JSON document in what people have at hand: kubectl's output, dumps, or a paste with other
 * text around it. Folders are read to any depth unless `recursive` is false. A path that yields nothing is an error.
 */
export async function readDocuments(paths: string[], options: DumpOptions): Promise<SourceDocument[]> {
  const documents: SourceDocument[] = [];
  for (const path of paths) {
    const before = documents.length;
    let problem = 'holds no .json, .yaml or .yml file with Kubernetes objects';
    for (const file of await filesAt(path, DUMP_FILES, options.recursive ?? true)) {
      const text = await readText(file, options.stdin);
      // A log without the dump's marks names no Pod, and its JSON lines are not objects.
      if (file !== path && LOG_FILE.test(file) && !matchesAt(LOGS_OPENING, text, 0)) continue;
      for (const document of documentsIn(text, nameOf(file), options.onLog)) documents.push(document);
      if (file === path && documents.length === before) problem = whyNothing(text);
    }
    if (documents.length === before) throw new InputError({ file: nameOf(path) }, problem);
  }
  return documents;
}

export function* documentsIn(pasted: string, file: string, onLog?: DumpOptions['onLog']): Generator<SourceDocument> {
  const text = withPlainSpaces(stripVTControlCharacters(pasted));
  const lineAt = lineCounter(text);
  const aliases = { expansion: 0 };
  for (let at = 0; at < text.length; ) {
    const position = { file, line: lineAt(at) };
    if (matchesAt(JSON_OPENING, text, at)) {
      const { value, end } = parseJsonAt({ text, file, lineAt }, JSON_OPENING.lastIndex);
      yield { value, position };
      at = text[end] === ',' ? end + 1 : end;
    } else if (matchesAt(LOGS_OPENING, text, at)) {
      // `cluster-info dump` prints each container's log between these marks, and a log may hold anything.
      const closing = text.indexOf(LOGS_CLOSING, at);
      if (closing < 0) throw new InputError(position, 'this log section never ends; was the dump cut short?');
      const start = endOfLine(text, at);
      const [, container, namespace, pod] = LOG_SOURCE.exec(text.slice(at, start)) ?? [];
      if (container && namespace && pod) onLog?.({ namespace, pod, container, text: text.slice(start + 1, closing) });
      at = endOfLine(text, closing) + 1;
    } else {
      const { yaml, end = endOfLine(text, at) + 1 } = pastedYamlAt(text, at) ?? {};
      // An archive's headers would be passed over like prose, with the first line of each file in it.
      if (text.slice(at, end).includes('\0')) throw new InputError({ file }, NOT_TEXT);
      if (yaml) yield { value: parseYaml(yaml, file, { firstLine: position.line, aliases }), position };
      at = end;
    }
  }
}

/** Web pages and chat tools put no-break spaces where YAML needs real ones. */
function withPlainSpaces(text: string): string {
  return text.includes('\u00a0')
    ? text.replace(/^[ \u00a0-]+|[:,]\u00a0+/gm, (run) => run.replaceAll('\u00a0', ' '))
    : text;
}

function matchesAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}

function whyNothing(text: string): string {
  if (text.trim() === '') return 'is empty';
  if (/^(Error from server|error: |Unable to connect|The connection to)/m.test(text)) {
    return 'holds an error from kubectl, and no objects';
  }
  if (/^[ \t]*(NAME(SPACE)? +[A-Z]|Name: +\S)/m.test(text)) {
    return 'looks like a table or a description from kubectl; run kubectl get with -o yaml or -o json';
  }
  return 'holds no Kubernetes objects in YAML or JSON';
}
