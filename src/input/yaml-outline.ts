import { EVENT_ID, getScalarValue, parseEvents } from 'js-yaml';
import { LIMITS } from './limits.ts';
import { lineCounter } from './lines.ts';
import { withAnyIndentation } from './yaml-indentation.ts';

/** js-yaml also counts the document and the innermost scalar. */
export const MAX_DEPTH = LIMITS.nesting + 2;

/** Where a node of a YAML document is written. */
export interface Outline {
  line: number;
  /** Of a scalar. */
  text?: string;
  /** A sequence's items, or a mapping's keys and values in turn. */
  children: Outline[];
}

/** The root of each document, in a text that `parseYaml` can read. */
export function outlineOf(text: string, firstLine = 1): Outline[] {
  return withAnyIndentation(text, (source) => rootsOf(source, firstLine));
}

function rootsOf(text: string, firstLine: number): Outline[] {
  const lineAt = lineCounter(text, firstLine);
  const roots: Outline[] = [];
  const open: Outline[][] = [];
  let offset = 0;
  for (const event of parseEvents(text, { maxDepth: MAX_DEPTH })) {
    if (event.type === EVENT_ID.POP) open.pop();
    else if (event.type === EVENT_ID.DOCUMENT) open.push(roots);
    else {
      const isScalar = event.type === EVENT_ID.SCALAR;
      // An empty value has no place of its own, and takes that of the node before it.
      offset = Math.max(offset, 'start' in event ? event.start : isScalar ? event.valueStart : event.anchorStart);
      const node = { line: lineAt(offset), text: isScalar ? getScalarValue(text, event) : undefined, children: [] };
      open.at(-1)?.push(node);
      if ('start' in event) open.push(node.children);
    }
  }
  return roots;
}

/** Each time that a mapping has this key: the line of the key, and what its value holds. */
export function entriesNamed({ children }: Outline, key: string): Outline[] {
  return children.flatMap(({ text, line }, index) =>
    index % 2 === 0 && text === key ? [{ children: [], ...children[index + 1], line }] : [],
  );
}
