import { stringifyExactly } from '../model/exact-json.ts';
import type { FieldChange } from '../model/report.ts';

export interface DiffLine {
  sign: '+' | '-' | '~';
  text: string;
  /** A line of a text value, under the line that names its field. */
  nested?: boolean;
}

export function diffLines({ op, path, before, after }: FieldChange): DiffLine[] {
  switch (op) {
    case 'add':
      return [{ sign: '+', text: `${path}: ${stringifyExactly(after)}` }];
    case 'remove':
      return [{ sign: '-', text: before === undefined ? path : `${path}: ${stringifyExactly(before)}` }];
    case 'change':
      if (typeof before === 'string' && typeof after === 'string' && (before + after).includes('\n')) {
        return [{ sign: '~', text: `${path}:` }, ...changedLines(before.split('\n'), after.split('\n'))];
      }
      return [{ sign: '~', text: `${path}: ${stringifyExactly(before)} -> ${stringifyExactly(after)}` }];
  }
}

/** What lies between the lines that both texts start with and those that both end with. */
function changedLines(before: string[], after: string[]): DiffLine[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middle = (sign: '+' | '-', lines: string[]): DiffLine[] =>
    lines.slice(head, lines.length - tail).map((text) => ({ sign, text, nested: true }));
  return [...middle('-', before), ...middle('+', after)];
}
