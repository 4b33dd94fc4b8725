import { InputError, type Position } from '../model/errors.ts';
import { stringAt, valueAt } from '../model/fields.ts';
import { parseJsonAt } from './json.ts';
import { lineCounter } from './lines.ts';
import { parseYaml } from './yaml.ts';
import { entriesNamed, type Outline, outlineOf } from './yaml-outline.ts';

export interface StreamDocument {
  value: unknown;
  position: Position;
  /** The line of each element of `items`, where it is known. */
  itemLines: number[];
}

const EMPTY: Outline = { line: 0, children: [] };

/** Splits a file as kubectl does: at every line that starts with `---`, and between JSON values. */
export function* manifestStream(text: string, file: string): Generator<StreamDocument> {
  const lineAt = lineCounter(text);
  const aliases = { expansion: 0 };
  let start = 0;
  for (const separator of text.matchAll(/(?<![^\n])---([^\n]*)|$/g)) {
    const part = text.slice(start, separator.index);
    const firstLine = lineAt(start);
    yield* jsonDocuments(part, file, firstLine) ?? [yamlDocument(part, file, firstLine, aliases)];
    if (!/^\s*(#|$)/.test(separator[1] ?? '')) {
      throw new InputError({ file, line: lineAt(separator.index) }, 'only a comment may follow --- on its line');
    }
    start = separator.index + separator[0].length;
  }
}

/** Undefined when the text is not JSON, though it may be YAML that is written with braces. */
function jsonDocuments(text: string, file: string, firstLine: number): StreamDocument[] | undefined {
  const lineAt = lineCounter(text, firstLine);
  const opening = /\s*(?=\{)/y;
  const documents: StreamDocument[] = [];
  let second: number | undefined;
  let at = 0;
  try {
    for (; opening.test(text); opening.lastIndex = at) {
      const position = { file, line: lineAt(opening.lastIndex) };
      const nested: number[] = [];
      const onNested = (offset: number): number => nested.push(lineAt(offset));
      const { value, end } = parseJsonAt({ text, file, lineAt, onNested }, opening.lastIndex);
      second ??= secondObjectInJson(text.slice(opening.lastIndex, end), value, position.line);
      const items = valueAt(value, 'items');
      const itemLines = Array.isArray(items) && items.length === nested.length ? nested : [];
      documents.push({ value, position, itemLines });
      at = end;
    }
  } catch (error) {
    if (documents.length > 0 || !isYaml(text, file)) throw error;
  }
  if (second) throw new InputError({ file, line: second }, 'a second object starts within the braces of the first');
  const rest = text.slice(at).search(/^[ \t]*[^\s#]/m);
  if (documents.length > 0 && rest >= 0) throw new InputError({ file, line: lineAt(at + rest) }, 'not valid JSON');
  return documents.length > 0 ? documents : undefined;
}

/** Of two equal keys `JSON.parse` keeps the later, and so may have dropped an object. */
function secondObjectInJson(json: string, value: unknown, firstLine: number): number | undefined {
  const count = (text: string): number => text.match(/"(metadata|items)"\s*:/g)?.length ?? 0;
  if (count(json) <= count(JSON.stringify(value))) return undefined;
  const root = rootOf(json, firstLine);
  return [root, ...(isList(value) ? itemsOf(root) : [])].map(secondObjectIn).find(Boolean);
}

function isYaml(text: string, file: string): boolean {
  if (!/^\s*\{\s*"/.test(text)) return true;
  try {
    parseYaml(text, file);
    return true;
  } catch {
    return false;
  }
}

function yamlDocument(text: string, file: string, firstLine: number, aliases: { expansion: number }): StreamDocument {
  const value = parseYaml(text, file, { firstLine, aliases });
  // An outline takes a second parse, which a plain object that repeats none of these words can do without.
  const mayBeSeveral = ['kind', 'metadata', 'items'].some((key) => text.split(key, 3).length > 2);
  const root = valueAt(value, 'items') || mayBeSeveral ? rootOf(text, firstLine) : EMPTY;
  const items = itemsOf(root);
  // kubectl would let the second object overwrite the first, and apply a blend of the two.
  const secondOfRoot = secondObjectIn(root);
  if (secondOfRoot) throw new InputError({ file, line: secondOfRoot }, 'a second object starts without --- before it');
  const secondOfItem = isList(value) && items.map(secondObjectIn).find(Boolean);
  if (secondOfItem) throw new InputError({ file, line: secondOfItem }, 'a second item starts without - before it');
  const line = lineCounter(text, firstLine)(Math.max(0, text.search(/^[ \t]*[^\s#]/m)));
  return { value, position: { file, line }, itemLines: items.map((item) => item.line) };
}

function rootOf(text: string, firstLine: number): Outline {
  return outlineOf(text, firstLine).find(({ children }) => children.length > 0) ?? EMPTY;
}

function itemsOf(root: Outline): Outline[] {
  return entriesNamed(root, 'items').at(-1)?.children ?? [];
}

function isList(value: unknown): boolean {
  return stringAt(value, 'kind')?.endsWith('List') === true;
}

/** The line on which a mapping goes on to another object. One that only repeats a key, as templates do, is still one. */
function secondObjectIn(mapping: Outline): number | undefined {
  const count = (key: string): number => entriesNamed(mapping, key).length;
  // A List need not have metadata.
  const isTwo = count('metadata') > 1 || count('items') > 1 || (count('items') > 0 && count('apiVersion') > 1);
  if (!isTwo) return undefined;
  const nameIn = (metadata: Outline): string | undefined => entriesNamed(metadata, 'name').at(-1)?.text;
  const [first, ...others] = entriesNamed(mapping, 'metadata').filter(nameIn);
  const renamed = first && others.find((metadata) => nameIn(metadata) !== nameIn(first));
  const items = entriesNamed(mapping, 'items');
  const overwriting = items.find((_, index) => items[index - 1]?.children.length);
  return (entriesNamed(mapping, 'kind')[1] ?? overwriting ?? renamed)?.line;
}
