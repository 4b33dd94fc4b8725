import { type Logger, pino } from 'pino';
import { parseExactly, stringifyExactly } from '../model/exact-json.ts';
import type { Fields } from '../model/fields.ts';
import { maskFields } from '../secrets/fields.ts';
import { scrub } from '../secrets/text.ts';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

/** Receives one line of JSON at a time, without its line break. */
export type LogSink = (line: string) => void;

export interface LoggerOptions {
  /** Default: standard output. */
  log?: LogSink;
  /** Default: `info`. */
  logLevel?: LogLevel;
}

export function createLogger(name: string, { log, logLevel = 'info' }: LoggerOptions = {}): Logger {
  return pino(
    {
      level: logLevel,
      base: { logger: name },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: scrubLine },
    },
    log ? { write: (line) => log(line.trimEnd()) } : process.stdout,
  );
}

/** Names, and the guard's findings, which are made of what has been scrubbed already. */
const SAFE_FIELDS = ['time', 'name', 'namespace', 'user', 'object', 'finding'];

/** Works on the finished line, which alone has it all: the message, the fields, a child's bindings and an error's own. */
function scrubLine(line: string): string {
  const fields = Object.entries(parseExactly(line) as Fields).map(([key, value]) => [
    key,
    maskFields(value, key, SAFE_FIELDS.includes(key) ? (text) => text : scrub),
  ]);
  return `${stringifyExactly(Object.fromEntries(fields))}\n`;
}
