import { type Logger, pino, symbols } from 'pino';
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
      hooks: { streamWrite: (line) => scrubLine(line, scrub) },
    },
    log ? { write: (line) => log(line.trimEnd()) } : process.stdout,
  );
}

/** A child whose lines, and those of its own children, go through a stricter `scrub`. */
export function childLogger(parent: Logger, bindings: Fields, scrub: (text: string) => string): Logger {
  const streamWrite = (line: string): string => scrubLine(line, scrub);
  return Object.assign(parent.child(bindings), { [symbols.hooksSym]: { streamWrite } });
}

/** Names, and the guard's findings, which are made of what has been scrubbed already. */
const SAFE_FIELDS = ['time', 'level', 'logger', 'kind', 'name', 'namespace', 'user', 'object', 'finding'];

/** Works on the finished line, which alone has it all: the message, the fields, a child's bindings and an error's own. */
function scrubLine(line: string, scrub: (text: string) => string): string {
  const fields = Object.entries(parseExactly(line) as Fields).map(([key, value]) => [
    key,
    maskFields(value, [key], SAFE_FIELDS.includes(key) ? (text) => text : scrub),
  ]);
  return `${stringifyExactly(Object.fromEntries(fields))}\n`;
}
