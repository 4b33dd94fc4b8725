import { loadAll, mapTag, YAMLException } from 'js-yaml';
import { InputError, type Position } from '../model/errors.ts';
import { NOT_TEXT } from './decode.ts';
import { LIMITS, megabytes, TOO_DEEP } from './limits.ts';
import { UNDER_INDENTED, withAnyIndentation } from './yaml-indentation.ts';
import { MAX_DEPTH, outlineOf } from './yaml-outline.ts';
import { KUBECTL_SCHEMA, Mapping, MERGE } from './yaml-schema.ts';

export interface YamlOptions {
  /** The line of the file on which the text starts. */
  firstLine?: number;
  /** Shared by the documents of one file, so that many small bombs do not add up to a large one. */
  aliases?: { expansion: number };
  /** Refuses a key that is given twice. Otherwise the later one wins, as in kubectl. */
  uniqueKeys?: boolean;
}

/** Our words for js-yaml's reasons, where those are obscure or quote a value, such as a password that starts with `*`. */
const REASONS: [RegExp, string][] = [
  [/^nesting exceeded/, TOO_DEEP],
  [UNDER_INDENTED, 'indent this line further than its key, or close the quote or bracket above it'],
  [/\balias\b/, 'a value that starts with * needs quotes'],
  [/\btag\b/, 'a value that starts with ! needs quotes'],
];

/** One YAML document, with the value that kubectl would give it; `null` if it is empty. Errors never quote the text. */
export function parseYaml(text: string, file: string, options: YamlOptions = {}): unknown {
  const { firstLine = 1, aliases = { expansion: 0 }, uniqueKeys = false } = options;
  const position = { file, line: firstLine };
  if (text.length > LIMITS.yamlDocumentBytes) {
    const limit = megabytes(LIMITS.yamlDocumentBytes);
    throw new InputError(position, `a YAML document may be ${limit} at most; use -o json`);
  }
  if (text.includes('\0')) throw new InputError({ file }, NOT_TEXT);
  let documents: unknown[];
  try {
    // kubectl ends every text with a line break, which the last block scalar then keeps.
    documents = withAnyIndentation(text.endsWith('\n') ? text : `${text}\n`, (source) =>
      loadAll(source, { schema: KUBECTL_SCHEMA, maxDepth: MAX_DEPTH, json: !uniqueKeys }),
    );
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The exception holds a snippet of the source, which may be a Secret, so it is not kept as the cause.
    throw new InputError({ file, line: firstLine + (error.mark?.line ?? 0) }, problemOf(error, text));
  }
  const [first = 0, second] = [...documents.keys()].filter((index) => documents[index] !== null);
  if (second !== undefined) {
    const line = outlineOf(text, firstLine)[second]?.line;
    throw new InputError({ file, line }, 'a second document starts here, where one was expected');
  }
  aliases.expansion -= text.length;
  return expand(documents[first] ?? null, aliases, position);
}

/** Plain JSON. Each alias becomes a copy, since callers edit what they read, and js-yaml sets no limit to their size. */
function expand(node: unknown, aliases: { expansion: number }, position: Position, depth = 0): unknown {
  aliases.expansion += typeof node === 'string' ? node.length + 1 : 1;
  if (aliases.expansion > LIMITS.aliasExpansion) throw new InputError(position, 'YAML aliases expand beyond the limit');
  if (depth > LIMITS.nesting) throw new InputError(position, TOO_DEEP);
  const inner = (child: unknown): unknown => expand(child, aliases, position, depth + 1);
  if (!(node instanceof Mapping)) return Array.isArray(node) ? node.map(inner) : node === MERGE ? '<<' : node;
  const fields = {};
  for (const [key, value] of node.pairs) {
    const entries = key === MERGE ? mergedFrom(inner(value)) : [[String(inner(key)), inner(value)]];
    for (const [name, field] of entries) mapTag.addPair(fields, name, field);
  }
  return fields;
}

/** Of several mappings, the first wins. */
function mergedFrom(mappings: unknown): [string, unknown][] {
  return ([mappings].flat() as object[]).reverse().flatMap(Object.entries);
}

function problemOf({ reason, mark }: YAMLException, text: string): string {
  const near = text.slice(Math.max(0, (mark?.position ?? 0) - 80), (mark?.position ?? 0) + 80);
  if (/^```/m.test(near)) return 'not valid YAML: remove the code fence around it';
  const [, words = reason] = REASONS.find(([pattern]) => pattern.test(reason)) ?? [];
  return `not valid YAML: ${words}${near.includes('\u00a0') ? '; there is a no-break space near here' : ''}`;
}
