import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import { InputError } from '../model/errors.ts';
import { type Fields, isNumber, isRecord } from '../model/fields.ts';
import { LIMITS, TOO_DEEP } from './limits.ts';
import { lineCounter } from './lines.ts';
import { yamlEvents } from './yaml-events.ts';
import { plainScalar } from './yaml-scalar.ts';

export interface YamlOptions {
  /** The line of the file on which the text starts. */
  firstLine?: number;
  /** Shared by the documents of one file, so that many small bombs do not add up to a large one. */
  aliases?: { expansion: number };
  /** Told the line of every key and list item, after its value is built. */
  onEntry?(container: object, key: string | number, line: number): void;
}

interface Anchor {
  value: unknown;
  size: number;
  height: number;
}

const TAGGED_TYPES: Record<string, string> = { '!!int': 'number', '!!float': 'number', '!!bool': 'boolean' };

/** One YAML document, with the value that kubectl would give it; `null` if it is empty. Errors never quote the text. */
export function parseYaml(text: string, file: string, options: YamlOptions = {}): unknown {
  const { events, source } = yamlEvents(text, file, options.firstLine ?? 1);
  return new Builder(events, source, file, options).onlyDocument();
}

/** Builds plain JSON values. js-yaml's own builder differs from kubectl in merges and tags, and does not weigh aliases. */
class Builder {
  readonly #events: Event[];
  readonly #source: string;
  readonly #file: string;
  readonly #aliases: { expansion: number };
  readonly #onEntry: YamlOptions['onEntry'];
  readonly #lineAt: (offset: number) => number;
  readonly #anchors = new Map<string, Anchor>();
  #next = 0;
  #offset = 0;
  #size = 0;
  #deepest = 0;

  constructor(events: Event[], source: string, file: string, options: YamlOptions) {
    this.#events = events;
    this.#source = source;
    this.#file = file;
    this.#aliases = options.aliases ?? { expansion: 0 };
    this.#onEntry = options.onEntry;
    this.#lineAt = lineCounter(source, options.firstLine);
  }

  onlyDocument(): unknown {
    let value: unknown = null;
    while (this.#events[this.#next++]) {
      const start = this.#upcomingOffset();
      const document = this.#node(0);
      this.#offset = start;
      if (document !== null && value !== null) this.#fail('a second document starts here, where one was expected');
      value ??= document;
      this.#next++;
    }
    return value;
  }

  #node(depth: number): unknown {
    this.#offset = this.#upcomingOffset();
    const event = this.#events[this.#next++];
    if (!event || !('anchorStart' in event)) throw new Error('YAML events are out of step');
    const anchor = event.anchorStart < 0 ? undefined : this.#source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.#alias(anchor ?? '', depth);

    const sizeBefore = this.#size++;
    const deepestBefore = this.#deepest;
    this.#deepest = depth;
    if (depth > LIMITS.nesting) this.#fail(TOO_DEEP);
    if (anchor) this.#anchors.delete(anchor);
    let value: unknown;
    if (event.type === EVENT_ID.SCALAR) value = this.#scalar(event);
    else value = event.type === EVENT_ID.SEQUENCE ? this.#sequence(depth + 1) : this.#mapping(depth + 1);
    if (anchor) this.#anchors.set(anchor, { value, size: this.#size - sizeBefore, height: this.#deepest - depth });
    this.#deepest = Math.max(deepestBefore, this.#deepest);
    return value;
  }

  #alias(name: string, depth: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor)
      this.#fail('not valid YAML: an alias names no finished anchor; a value that starts with * needs quotes');
    this.#size += anchor.size;
    this.#aliases.expansion += anchor.size;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#aliases.expansion > LIMITS.aliasExpansion) this.#fail('YAML aliases expand beyond the limit');
    if (this.#deepest > LIMITS.nesting) this.#fail(TOO_DEEP);
    return copyOf(anchor.value);
  }

  #scalar(event: ScalarEvent): unknown {
    const text = getScalarValue(this.#source, event);
    this.#size += text.length;
    const tag = event.tagStart < 0 ? '' : this.#source.slice(event.tagStart, event.tagEnd);
    if (tag === '!!binary') return Buffer.from(text, 'base64').toString();
    if (tag === '!!null') return null;
    const type = TAGGED_TYPES[tag];
    if (!type && (tag || event.style !== SCALAR_STYLE.PLAIN)) return text;
    const value = plainScalar(text);
    if (type && type !== (isNumber(value) ? 'number' : typeof value))
      this.#fail(`not valid YAML: the value is not a ${tag}`);
    if (typeof value === 'number' && !Number.isFinite(value)) this.#fail('JSON has no infinity or NaN; add quotes');
    return tag === '!!float' ? Number(value) : value;
  }

  #sequence(depth: number): unknown[] {
    const items: unknown[] = [];
    while (!this.#closes()) {
      const line = this.#entryLine();
      items.push(this.#node(depth));
      this.#onEntry?.(items, items.length - 1, line);
    }
    return items;
  }

  /** As in kubectl, the later of two equal keys wins, and that goes for keys that a merge brings in too. */
  #mapping(depth: number): Fields {
    const fields: Fields = {};
    while (!this.#closes()) {
      const line = this.#entryLine();
      const key = this.#node(depth);
      if (typeof key === 'object' && !isNumber(key))
        this.#fail('a key must be text, a number or a boolean; is this an unfilled template?');
      if (key === '<<' && this.#lastWasPlain()) {
        this.#merge(fields, this.#node(depth));
        continue;
      }
      put(fields, String(key), this.#node(depth));
      this.#onEntry?.(fields, String(key), line);
    }
    return fields;
  }

  #merge(fields: Fields, sources: unknown): void {
    for (const source of [sources].flat().reverse()) {
      if (!isRecord(source)) this.#fail('not valid YAML: << takes a mapping or a list of mappings');
      for (const [key, value] of Object.entries(source)) put(fields, key, value);
    }
  }

  #lastWasPlain(): boolean {
    const event = this.#events[this.#next - 1];
    return event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN;
  }

  #closes(): boolean {
    const closes = this.#events[this.#next]?.type === EVENT_ID.POP;
    if (closes) this.#next++;
    return closes;
  }

  #entryLine(): number {
    return this.#onEntry ? this.#lineAt(this.#upcomingOffset()) : 0;
  }

  /** An empty value has no place of its own, and takes that of the node before it. */
  #upcomingOffset(): number {
    const event = this.#events[this.#next];
    if (event?.type === EVENT_ID.SCALAR) return Math.max(event.valueStart, this.#offset);
    if (event?.type === EVENT_ID.ALIAS) return event.anchorStart;
    return event && 'start' in event ? event.start : this.#offset;
  }

  #fail(problem: string): never {
    throw new InputError({ file: this.#file, line: this.#lineAt(this.#offset) }, problem);
  }
}

/** Callers edit what they read, so no two places may share a value. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isRecord(value)) return value;
  const copy: Fields = {};
  for (const key of Object.keys(value)) put(copy, key, copyOf(value[key]));
  return copy;
}

function put(fields: Fields, key: string, value: unknown): void {
  if (key !== '__proto__') fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}
