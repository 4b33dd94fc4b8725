import { endOfLine } from './lines.ts';

// The top-level fields of Kubernetes objects start in lower case, which tells them from `Note:` and `Output:`.
const KEY = /^["']?([a-z][\w./-]*)["']? *:(?:[ \t]|$)/;
const OPENING = /^([ \t>]*)(?:(- +)?["']?([a-z][\w./-]*)["']? *:(?:[ \t]|$)|\{ *(?:apiVersion|kind|metadata):)/;
const IDENTITY_KEYS = new Set(['apiVersion', 'kind', 'metadata']);
const OBJECT_KEY = /^[ {"'-]*(apiVersion|kind|metadata|items|spec|status|finalizers|uid)["']? *:/m;
const CONTINUATION = /^([ \t#\]}]|-( |$))/;
const BOUNDARY = /^(---|```|~~~|==== START logs|\{|\[\s*(\{|$))/;
/** What kubectl writes to standard error, and the dots that stand for lines left out. */
const NOISE =
  /^(Warning: |[IWEF]\d{4} \d\d:\d\d|Error from server|error: |No resources found|[[(]?(\.{3}|…)[\])]?\s*$)/;

/**
 * Cuts out the YAML document that opens on the line at `start`, if one does. Its margin is removed and noise is
 * blanked, so line numbers hold. `end` is the offset of the first line that is not part of it.
 */
export function pastedYamlAt(
  text: string,
  start: number,
): { body: string; isObject: boolean; end: number } | undefined {
  const first = text.slice(start, endOfLine(text, start));
  const [opening, margin = '', dash, key] = OPENING.exec(first) ?? [];
  if (!opening || NOISE.test(first.slice(margin.length)) || (key && isLabel(text, start, first))) return undefined;

  const lines = [first.slice(margin.length)];
  const seen = new Set(key && !dash ? [key] : []);
  let at = start + first.length + 1;
  for (; at < text.length; at = endOfLine(text, at) + 1) {
    const within = lineWithin(text, at, margin);
    const line = within ?? text.slice(at, endOfLine(text, at)).trim();
    if (BOUNDARY.test(line)) break;
    if (within === '' || CONTINUATION.test(within ?? '')) {
      lines.push(line);
      continue;
    }
    const field = KEY.exec(within ?? '')?.[1];
    const belongs = field ? !dash && !opensAnother(field, seen) : lines.at(-1) !== '' && goesOn(text, at, margin, seen);
    if (!belongs) break;
    if (field) seen.add(field);
    lines.push(line);
  }
  const body = lines.join('\n');
  return { body, isObject: OBJECT_KEY.test(body), end: at };
}

/** A line such as `output:` that introduces an object, rather than being its first field. */
function isLabel(text: string, start: number, line: string): boolean {
  if (OBJECT_KEY.test(line.replace(/^[ \t>]*/, ''))) return false;
  const nextStart = start + line.length + 1;
  const next = text.slice(nextStart, endOfLine(text, nextStart));
  return next.trim() === '' || (/:\s*$/.test(line) && /^\s*(apiVersion:|\{)/.test(next));
}

/** The line without its margin: empty for noise, undefined if it starts left of the margin. */
function lineWithin(text: string, at: number, margin: string): string | undefined {
  const line = text.slice(at, endOfLine(text, at));
  if (line.startsWith(margin)) return NOISE.test(line.slice(margin.length)) ? '' : line.slice(margin.length);
  if (/^[ \t>]*(#|$)/.test(line) || NOISE.test(line)) return '';
  return undefined;
}

/** Outputs that were appended to one file have no `---` between them. */
function opensAnother(key: string, seen: Set<string>): boolean {
  if (key === 'apiVersion' && seen.has('metadata') && !seen.has('kind')) return true;
  return IDENTITY_KEYS.has(key) && seen.has(key);
}

/**
 * Whether the document goes on after the foreign lines at `start`. If so they are damage, such as a wrapped line, and
 * the parser must see them: to stop there would drop the rest of the object in silence.
 */
function goesOn(text: string, start: number, margin: string, seen: Set<string>): boolean {
  const FOREIGN_LINES_AT_MOST = 50;
  let at = start;
  for (let count = 0; count < FOREIGN_LINES_AT_MOST && at < text.length; count++) {
    at = endOfLine(text, at) + 1;
    const line = lineWithin(text, at, margin);
    if (!line || BOUNDARY.test(line)) return false;
    const key = KEY.exec(line.replace(/^[ -]*/, ''))?.[1];
    if (key) return !opensAnother(key, seen) || (CONTINUATION.test(line) && key !== 'apiVersion');
  }
  return false;
}
