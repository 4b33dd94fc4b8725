import { stripVTControlCharacters } from 'node:util';
import { InputError, type Position } from '../model/errors.ts';
import { NOT_TEXT } from './decode.ts';
import { type JsonSource, parseJsonAt } from './json.ts';
import { endOfLine, lineCounter } from './lines.ts';
import { pastedYamlAt } from './pasted-yaml.ts';
import { parseYaml } from './yaml.ts';

export interface SourceDocument {
  value: unknown;
  position: Position;
}

/** A container's log, from `cluster-info dump` or a bundle. */
export interface DumpedLog {
  namespace: string;
  pod: string;
  container: string;
  /** It is of the container's last run. */
  previous?: boolean;
  text: string;
}

/** A file that is being read. */
export interface Reading extends JsonSource {
  aliases: { expansion: number };
}

/** Stricter than a bracket, which also opens `[user@host ~]$`. */
const JSON_OPENING = /[ \t]*(?=\{\s*["}]|\[\s*\{)/y;
const LOGS_OPENING = /[ \t]*==== START logs for /y;
const LOG_SOURCE = /container (\S+) of pod (\S+)\/(\S+)/;
const LOGS_CLOSING = '==== END logs for ';

/** Every top-level YAML or JSON document in kubectl's output or a dump. Other text around them is passed over. */
export function* documentsIn(
  pasted: string,
  file: string,
  onLog?: (log: DumpedLog) => void,
): Generator<SourceDocument> {
  const text = plainText(pasted);
  const source = { text, file, lineAt: lineCounter(text), aliases: { expansion: 0 } };
  for (let at = 0; at < text.length; ) {
    const { document, log, end } = readAt(source, at);
    if (document) yield document;
    if (log) onLog?.(log);
    at = end;
  }
}

/** What begins at this offset, if anything, and the offset to go on from. */
export function readAt(source: Reading, at: number): { document?: SourceDocument; log?: DumpedLog; end: number } {
  const { text, file, lineAt, aliases } = source;
  const position = { file, line: lineAt(at) };
  if (matchesAt(JSON_OPENING, text, at)) {
    const { value, end } = parseJsonAt(source, JSON_OPENING.lastIndex);
    return { document: { value, position }, end: text[end] === ',' ? end + 1 : end };
  }
  if (opensLog(text, at)) {
    // `cluster-info dump` prints each container's log between these marks, and a log may hold anything.
    const closing = text.indexOf(LOGS_CLOSING, at);
    if (closing < 0) throw new InputError(position, 'this log section never ends; was the dump cut short?');
    const start = endOfLine(text, at);
    const [, container = '', namespace = '', pod] = LOG_SOURCE.exec(text.slice(at, start)) ?? [];
    const log = pod ? { namespace, pod, container, text: text.slice(start + 1, closing) } : undefined;
    return { log, end: endOfLine(text, closing) + 1 };
  }
  const { body = '', isObject, end = endOfLine(text, at) + 1 } = pastedYamlAt(text, at) ?? {};
  if (text.slice(at, end).includes('\0')) throw new InputError({ file }, NOT_TEXT);
  if (!isObject) return { end };
  return { document: { value: parseYaml(body, file, { firstLine: position.line, aliases }), position }, end };
}

export function opensLog(text: string, at = 0): boolean {
  return matchesAt(LOGS_OPENING, text, at);
}

/** Without colours. Web pages and chat tools also put no-break spaces where YAML needs real ones. */
export function plainText(pasted: string): string {
  const text = stripVTControlCharacters(pasted);
  return text.includes('\u00a0')
    ? text.replace(/^[ \u00a0-]+|[:,]\u00a0+|[ \u00a0]{2,}/gm, (run) => run.replaceAll('\u00a0', ' '))
    : text;
}

function matchesAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}

/** Why a text gave nothing. `otherwise` is for a reader that takes tables and descriptions too. */
export function whyNothing(text: string, otherwise?: string): string {
  if (text.trim() === '') return 'is empty';
  if (/^(Error from server|error: |Unable to connect|The connection to)/m.test(text)) {
    return 'holds an error from kubectl, and no objects';
  }
  if (otherwise) return otherwise;
  if (/^[ \t]*(NAME(SPACE)? +[A-Z]|Name: +\S)/m.test(text)) {
    return 'looks like a table or a description from kubectl; run kubectl get with -o yaml or -o json, or give it to unmoor why --from';
  }
  return 'holds no Kubernetes objects in YAML or JSON';
}
