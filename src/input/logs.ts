import { stripVTControlCharacters } from 'node:util';
import { InputError } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import { type Fields, isRecord, stringAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import { NOT_TEXT } from './decode.ts';
import { type FileOptions, nameOf, readText } from './files.ts';
import { type LogEntry, parseEntry } from './log-formats.ts';
import { parsePairs } from './log-pairs.ts';

const POD_PREFIX = /^\[pod\/[^\]\s]+\] /;
const TIMESTAMP_PREFIX = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d))(?: (?:std(?:out|err) F )?|$)/;
/** The lines of a stack trace: Go's functions and their files, then Java's and Node's frames. */
const STACK_LINES = [
  /^\s*\S+\.(go|s):\d+( \+0x[\da-f]+)?\s*$/,
  /^\s*(created by )?[\w./~%@-]+\.(\(\*?[^\s)]+\)\.)?[\w.[\]-]+(\([^()]*\)| in goroutine \d+)?\s*$/,
  /^goroutine \d+ \[.*\]:$/,
  /^\s+at \S.*(\)|:\d+)$/,
];
const TRACEBACK = 'Traceback (most recent call last):';
/** After an exception: the way to the next of a chain, or the server's answer as the Kubernetes client prints it. */
const AFTER_EXCEPTION = /^($|During handling of the above|The above exception was|Reason: |HTTP response )/;
const LONGEST_STACK_LINE = 1000;

const TIME_KEYS = ['ts', 'time', 'timestamp', '@timestamp', 't'];
const LEVEL_KEYS = ['level', 'lvl', 'severity', 'log.level'];
const MESSAGE_KEYS = ['msg', 'message'];
const ERROR_KEYS = ['error', 'err'];
const STACK_KEYS = ['stacktrace', 'errorVerbose'];

export async function readLogFile(path: string, { stdin }: Pick<FileOptions, 'stdin'>): Promise<string> {
  const text = await readText(path, stdin);
  // A log that was truncated in place has a run of zeros in it. A binary file has them all over.
  if (text.slice(0, 4096).split(/\0+/).length > 16) throw new InputError({ file: nameOf(path) }, NOT_TEXT);
  return text;
}

/** One record for each entry, in any mix of formats. A line in no known format is a record with only a message. */
export function parseLog(text: string): LogRecord[] {
  const lines = stripVTControlCharacters(text)
    .replaceAll('\u00a0', ' ')
    .replace(/\0+/g, '')
    .split(/\r?\n/)
    .map(withoutPrefixes);
  const records: LogRecord[] = [];
  for (let index = 0; index < lines.length; index++) {
    const { line, received } = lines[index] ?? { line: '' };
    const trimmed = line.trim();
    const entry = parseEntry(trimmed);
    if (entry && trimmed.endsWith('=<')) index = readBlocks(lines, index, entry);
    const last = records.at(-1);
    if (entry) records.push(toRecord(entry, trimmed, received));
    else if (last?.level && trimmed === TRACEBACK) index = readTraceback(lines, index, last);
    else if (trimmed !== '' && !isStackLine(line)) {
      records.push(toRecord({ message: trimmed, fields: {} }, trimmed, received));
    }
  }
  return records;
}

/** Whether a line among others of any sort is an entry of a log. */
export function isLogLine(written: string): boolean {
  // Every format has one of these, and most lines of a paste have none.
  if (!/\d\d:\d\d|\de\+\d|\d{10}|msg|"message"|^\s*\[?[A-Z]{4}/.test(written)) return false;
  const { line, received } = withoutPrefixes(written.trim());
  const entry = parseEntry(line);
  if (!entry) return received !== undefined;
  const has = (keys: string[]): boolean => keys.some((key) => key in entry.fields);
  return entry.level !== undefined || (has(MESSAGE_KEYS) && has([...LEVEL_KEYS, ...TIME_KEYS, ...ERROR_KEYS]));
}

function isStackLine(line: string): boolean {
  return line.length <= LONGEST_STACK_LINE && STACK_LINES.some((pattern) => pattern.test(line));
}

function withoutPrefixes(written: string): { line: string; received?: string } {
  const line = written.replace(POD_PREFIX, '');
  const [prefix, received] = TIMESTAMP_PREFIX.exec(line) ?? [];
  if (!prefix) return { line };
  // A zap line that was pasted with spaces starts the same way, and there the time is its own.
  const rest = line.slice(prefix.length);
  return /^ *(debug|info|warn|error|d?panic|fatal|level\(-\d+\)) /i.test(rest) ? { line } : { line: rest, received };
}

/** klog writes a value of several lines as `key=<`, the indented lines, and ` >`. Returns the index of the last line. */
function readBlocks(lines: { line: string }[], start: number, entry: LogEntry): number {
  let index = start;
  for (;;) {
    const key = Object.keys(entry.fields).find((name) => entry.fields[name] === '<');
    const block: string[] = [];
    while (key && /^(\t| {2})/.test(lines[index + 1]?.line ?? '')) block.push(lines[++index]?.line.trim() ?? '');
    if (!key || block.length === 0) return index;
    entry.fields[key] = block.join('\n');
    const closing = lines[index + 1]?.line ?? '';
    if (!/^ ?>/.test(closing)) return index;
    entry.fields = { ...entry.fields, ...parsePairs(closing, closing.indexOf('>') + 1).fields };
    index++;
  }
}

/** Python logs an exception below its entry, and the causes first. Returns the index of the last line. */
function readTraceback(lines: { line: string }[], start: number, record: LogRecord): number {
  let index = start;
  const next = (): string | undefined => lines[index + 1]?.line;
  while (/^\s/.test(next() ?? '')) index++;
  const exception = next();
  if (!exception || parseEntry(exception)) return index;
  record.error = exception;
  for (index++; AFTER_EXCEPTION.test(next() ?? TRACEBACK); index++) {
    if (next()?.startsWith('HTTP response body')) record.error += ` ${next()}`;
  }
  return index;
}

function toRecord(entry: LogEntry, line: string, received: string | undefined): LogRecord {
  const fields = { ...entry.fields };
  const time = toTime(entry.time ?? take(fields, TIME_KEYS)) ?? toTime(received);
  const level = toLevel(entry.level ?? take(fields, LEVEL_KEYS));
  const message = entry.message ?? toText(take(fields, MESSAGE_KEYS)) ?? '';
  const error = toText(take(fields, ERROR_KEYS));
  for (const key of STACK_KEYS) delete fields[key];
  return { time, level, message, error, fields, line };
}

/** Removes and returns the first of the keys that has a value. */
function take(fields: Fields, keys: string[]): unknown {
  const key = keys.find((name) => fields[name] !== undefined && fields[name] !== null);
  if (key === undefined) return undefined;
  const value = fields[key];
  delete fields[key];
  return value;
}

function toText(value: unknown): string | undefined {
  if (value === undefined || value === '' || value === '<nil>' || value === 'null' || value === false) return undefined;
  if (typeof value === 'string') return value;
  if (isRecord(value) && Object.keys(value).length === 0) return undefined;
  const stated = ['message', 'msg', 'error', 'ErrStatus.message'].map((path) => stringAt(value, path)).find(Boolean);
  return stated ?? stringifyExactly(value);
}

function toLevel(value: unknown): LogRecord['level'] {
  // pino numbers its levels from 10 to 60. Smaller numbers are logr's verbosity.
  if (typeof value === 'number') return value >= 50 ? 'error' : value >= 40 ? 'warning' : 'info';
  if (typeof value !== 'string') return undefined;
  if (/^(err|eror|fatal|d?panic|crit|alert|emerg|severe)/i.test(value)) return 'error';
  return /^warn/i.test(value) ? 'warning' : 'info';
}

function toTime(value: unknown): number | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const epoch = Number(value);
  if (epoch > 1e8 && epoch < 1e20) {
    // Seconds, milliseconds, microseconds or nanoseconds: only one reading falls in this era.
    const scale = [1e-3, 1, 1e3, 1e6].find((divisor) => epoch / divisor < 1e14) ?? 1e6;
    return Math.round(epoch / scale);
  }
  const [, date, clock, zone] = /^(\d{4}[-/]\d\d[-/]\d\d)[T ]([\d:.,]+) ?(Z|[-+][\d:]+)?$/.exec(String(value)) ?? [];
  // Containers run in UTC, which is a better guess for a missing zone than the reader's own.
  const time = Date.parse(`${date?.replaceAll('/', '-')}T${clock?.replace(',', '.')}${zone ?? 'Z'}`);
  return Number.isNaN(time) ? undefined : time;
}
