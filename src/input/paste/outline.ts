// The indented `Key: value` lines of `kubectl describe`. They look like YAML and are not: nothing is quoted, and the
// items of a list follow each other with no mark.
import type { Fields } from '../../model/fields.ts';
import { LIMITS } from '../limits.ts';
import { shown } from './sighting.ts';

export interface Entry {
  key: string;
  value: string;
  /** The lines below it that have no key: a list, a table or the rest of the value. */
  lines: string[];
  children: Entry[];
}

export const KEY_LINE = /^(\s*)([A-Za-z][\w./-]*(?: [\w./()-]+){0,7}):(?:\s+(.*))?$/;
const TABLE = /^(Events|Non-terminated Pods)$/;

export function outline(lines: readonly string[]): Entry[] {
  const root: Entry = { key: '', value: '', lines: [], children: [] };
  const open: { indent: number; entry: Entry }[] = [];
  for (const line of lines.filter((it) => it.trim() !== '')) {
    const [, margin = '', key, value = ''] = KEY_LINE.exec(line.trimEnd()) ?? [];
    const last = open.at(-1);
    const isWithinValue = last && margin.length > last.indent && (last.entry.value || TABLE.test(last.entry.key));
    if (!key || isWithinValue || open.length > LIMITS.nesting / 2) {
      last?.entry.lines.push(line.trim());
      continue;
    }
    while ((open.at(-1)?.indent ?? -1) >= margin.length) open.pop();
    const entry = { key, value, lines: [], children: [] };
    (open.at(-1)?.entry ?? root).children.push(entry);
    open.push({ indent: margin.length, entry });
  }
  return root.children;
}

/** The fields of a custom object, which kubectl prints with their keys in words. */
export function fieldsOf(entries: readonly Entry[]): Fields {
  return Object.fromEntries(entries.map((entry) => [camelCase(entry.key), entryValue(entry)]));
}

function entryValue({ key, value, lines, children }: Entry): unknown {
  if (children.length > 0) {
    const isList =
      /(conditions|references)$/i.test(key) || new Set(children.map((it) => it.key)).size < children.length;
    return isList ? itemsOf(children).map(fieldsOf) : fieldsOf(children);
  }
  if (!value) return lines.length > 0 ? lines : undefined;
  if (/^(true|false)$/.test(value)) return value === 'true';
  if (/^\d{1,15}$/.test(value)) return Number(value);
  return shown(value) && [value, ...lines].join('\n');
}

/** Keys are printed in order, so the next item begins where the order does again. */
function itemsOf(entries: readonly Entry[]): Entry[][] {
  const items: Entry[][] = [];
  for (const entry of entries) {
    const item = items.at(-1);
    if (item && camelCase(item.at(-1)?.key ?? '') < camelCase(entry.key)) item.push(entry);
    else items.push([entry]);
  }
  return items;
}

function camelCase(key: string): string {
  const [first = '', ...rest] = key.split(' ');
  return first.toLowerCase() + rest.join('');
}
