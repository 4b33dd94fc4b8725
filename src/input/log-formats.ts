import type { Fields } from '../model/fields.ts';
import { jsonFields, parsePairs, parseValue } from './log-pairs.ts';

/** A line taken apart. What the format has no place for is looked up among the fields. */
export interface LogEntry {
  time?: unknown;
  level?: unknown;
  message?: string;
  fields: Fields;
}

const DATE_TIME = String.raw`\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?`;
const EPOCH = String.raw`\d\.\d+e\+\d\d|\d{10,19}(?:\.\d+)?`;
const LEVEL = String.raw`trace|debug|info|warn(?:ing)?|error|d?panic|fatal|level\(-?\d+\)`;
const ZAP_CONSOLE = new RegExp(String.raw`^(?:(${DATE_TIME}|${EPOCH})\s+)?(${LEVEL})(\s+)(.*)$`, 'i');
const KLOG = /^([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ ([^\s\]]+)\] ?(.*)$/;
const KLOG_LEVELS: Record<string, string> = { I: 'info', W: 'warning', E: 'error', F: 'error', C: 'error' };
/** Python's and Kopf's `[time] logger [LEVEL] `, Java's `time [thread] LEVEL `, and logrus's `LEVE[0012] ` on a terminal. */
const LEVELED = new RegExp(
  String.raw`^(?:\[?(${DATE_TIME})\]?[\s|:-]+(?:\S+[\s|:-]+)??)?\[?(DEBUG?|INFO|WARN(?:ING)?|ERROR?|FATAL?|CRITICAL)(?: *\]|\[[^\]]*\]|(?=[\s:]))[\s|:-]*(.*)$`,
);
/** CoreOS's capnslog: `time E | package: `. */
const CAPNSLOG = new RegExp(String.raw`^(${DATE_TIME}) ([A-Z]) \| (.*)$`);
const CALLER = /^\S+\.go:\d+$/;

export function parseEntry(line: string): LogEntry | undefined {
  return json(line) ?? klog(line) ?? zapConsole(line) ?? logfmt(line) ?? leveled(line);
}

function json(line: string): LogEntry | undefined {
  const fields = jsonFields(line);
  return fields && { fields };
}

/** klog's time has no year or zone, so none is given. */
function klog(line: string): LogEntry | undefined {
  const [, letter, caller, body = ''] = KLOG.exec(line) ?? [];
  if (!letter) return undefined;
  const level = KLOG_LEVELS[letter];
  // Old releases of klogr put the logger's name, then `"msg"="…"`.
  const [, logger, pairs] = /^([^\s"]*) *("(?:msg|level)"=.*)$/.exec(body) ?? [];
  if (pairs) return { level, fields: { caller, ...(logger ? { logger } : {}), ...parsePairs(pairs).fields } };
  if (body.startsWith('"')) {
    const { value, end } = parseValue(body, 0);
    const { fields, rest } = parsePairs(body, end);
    if (rest === '' || Object.keys(fields).length > 0) {
      return { level, message: String(value), fields: { caller, ...fields } };
    }
  }
  return { level, message: body, fields: { caller } };
}

function zapConsole(line: string): LogEntry | undefined {
  const [, time, level, separator = '', body = ''] = ZAP_CONSOLE.exec(line) ?? [];
  const tabbed = separator.includes('\t');
  if (!level || !(time || tabbed)) return undefined;
  const { head, fields } = splitOffFields(body);
  // Fields that were cut short stay with the message.
  const columns = head.replace(/\s\{"/, ' {"').split(tabbed ? '\t' : / {2,}/);
  const message = columns.pop() ?? '';
  // With single spaces the columns are lost. A logger's name shows by the dots or dashes that a first word lacks.
  const [, name, remainder] =
    (!tabbed && columns.length === 0 && /^([a-z]\w*[-.][\w.-]*\w) (\S.*)$/.exec(message)) || [];
  const logger = name ?? columns.find((column) => !CALLER.test(column));
  return { time, level, message: remainder ?? message, fields: logger ? { logger, ...fields } : fields };
}

/** The fields are a JSON object at the end of the line. The message before it may hold braces too. */
function splitOffFields(body: string): { head: string; fields: Fields } {
  const ATTEMPTS = 8;
  for (const { index } of [...body.matchAll(/(?<=^|\s)\{"/g)].slice(0, ATTEMPTS)) {
    const fields = jsonFields(body.slice(index));
    if (fields) return { head: body.slice(0, index).trim(), fields };
  }
  return { head: body.trim(), fields: {} };
}

function logfmt(line: string): LogEntry | undefined {
  const { fields, rest } = parsePairs(line);
  const count = Object.keys(fields).length;
  return count > 1 && (rest === '' || 'msg' in fields) ? { fields } : undefined;
}

function leveled(line: string): LogEntry | undefined {
  const [, time, level, message] = CAPNSLOG.exec(line) ?? LEVELED.exec(line) ?? [];
  return level ? { time, level: KLOG_LEVELS[level] ?? level, message, fields: {} } : undefined;
}
