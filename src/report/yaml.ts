import { LargeInteger } from '../model/exact-json.ts';
import type { Report } from '../model/report.ts';
import { escapeInvisible } from './json.ts';

const PLAIN = /^[A-Za-z][\w./-]*$/;
/** YAML 1.1, which kubectl reads, takes these for something other than text. */
const KEYWORD = /^(y|n|yes|no|on|off|true|false|null)$/i;

/** The same data as the JSON. js-yaml would round a 64-bit integer, and let through characters that turn text around. */
export function renderYaml(report: Report): string {
  return `${linesOf(report).join('\n')}\n`;
}

function linesOf(value: unknown): string[] {
  if (!isBlock(value)) return [scalar(value)];
  if (Array.isArray(value))
    return value.flatMap((item) => linesOf(item).map((line, at) => (at === 0 ? '- ' : '  ') + line));
  return entriesOf(value).flatMap(([key, field]) => {
    if (!isBlock(field)) return [`${scalar(key)}: ${scalar(field)}`];
    const indent = Array.isArray(field) ? '' : '  ';
    return [`${scalar(key)}:`, ...linesOf(field).map((line) => indent + line)];
  });
}

function isBlock(value: unknown): value is object {
  return typeof value === 'object' && value !== null && entriesOf(value).length > 0;
}

function entriesOf(value: object): [string, unknown][] {
  return value instanceof LargeInteger ? [] : Object.entries(value).filter(([, field]) => field !== undefined);
}

function scalar(value: unknown): string {
  if (value instanceof LargeInteger) return value.digits;
  if (typeof value === 'string' && PLAIN.test(value) && !KEYWORD.test(value)) return value;
  return escapeInvisible(JSON.stringify(value ?? null));
}
