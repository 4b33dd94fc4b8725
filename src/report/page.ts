import { stripVTControlCharacters, styleText } from 'node:util';
import { printable } from '../model/printable.ts';
import type { Report } from '../model/report.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = string | { text: string; style: Style[] };

export interface TextOptions {
  colour?: boolean;
  /** Prose is wrapped to this many columns. Left out, nothing is wrapped. */
  width?: number;
  /** All the evidence and every remedy, in place of one screen. */
  verbose?: boolean;
  /** The plans that the reader has just seen. */
  shown?: readonly Report[];
}

/** Ways to save room: `tight` has no empty lines and joins what is alike, and `cut` also shortens long sentences. */
export const DENSITIES = ['roomy', 'tight', 'cut'] as const;
export type Density = (typeof DENSITIES)[number];

export function styled(text: string, ...style: Style[]): Span {
  return { text, style };
}

/** Lines for a terminal. Every piece of text is escaped as it comes in, so no caller can forget to. */
export class Page {
  readonly density: Density;
  readonly #lines: string[] = [];
  readonly #options: TextOptions;

  constructor(options: TextOptions, density: Density = 'roomy') {
    this.#options = options;
    this.density = density;
  }

  /** The rows that it takes on the terminal, which wraps a long command by itself. */
  get height(): number {
    const rowsOf = (line: string): number => stripVTControlCharacters(line).length / (this.#options.width ?? Infinity);
    return this.#lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(rowsOf(line))), 0);
  }

  /** One line, however long. */
  line(...spans: Span[]): void {
    this.#lines.push(spans.map((span) => this.#paint(span)).join(''));
  }

  /** Prose after a lead, wrapped so that it stays to the right of the lead. A word or a command is never split. */
  prose(lead: Span[], text: string, ...style: Style[]): void {
    this.#paragraph(lead, text, style, Infinity);
  }

  /** Prose of which a page that cuts has room for only `most` lines, unless it holds a command. */
  gist(most: number, lead: Span[], text: string): void {
    this.#paragraph(lead, text, [], this.density === 'cut' && !COMMAND.test(text) ? most : Infinity);
  }

  gap(): void {
    if (this.#lines.at(-1) && this.density === 'roomy') this.#lines.push('');
  }

  toString(): string {
    return `${this.#lines.join('\n')}\n`;
  }

  #paragraph(lead: Span[], text: string, style: Style[], most: number): void {
    const indent = lead.map((span) => printable(typeof span === 'string' ? span : span.text)).join('').length;
    const room = Math.max(20, (this.#options.width ?? Infinity) - indent);
    for (const [index, part] of shortened(wrap(printable(text), room), most, room).entries()) {
      this.line(...(index === 0 ? lead : [' '.repeat(indent)]), styled(part, ...style));
    }
  }

  #paint(span: Span): string {
    if (typeof span === 'string') return printable(span);
    const text = printable(span.text);
    if (!this.#options.colour) return text;
    return span.style.reduce((painted, style) => styleText(style, painted, { validateStream: false }), text);
  }
}

/** In backticks, or last after a colon. Pasted with a line break, a command would run without its `-n` or `--context`. */
const COMMAND = /`(?:unmoor|kubectl) [^`]*`[^ ]*|(?<=: )(?:unmoor |kubectl ).*/;
const WORD = new RegExp(` (${COMMAND.source}|[^ ]*)`, 'g');

/** A chain of errors ends in its cause, so the middle goes. */
function shortened(lines: string[], most: number, room: number): string[] {
  if (lines.length <= most) return lines;
  const tail = lines.slice(most - 1).join(' ');
  return [...lines.slice(0, most - 1), `… ${tail.slice(1 - room).replace(/^\S* |^./, '')}`];
}

function wrap(text: string, room: number): string[] {
  const lines: string[] = [];
  let line: string | undefined;
  for (const [, word = ''] of ` ${text}`.matchAll(WORD)) {
    if (line && line.length + 1 + word.length > room) {
      lines.push(line);
      line = undefined;
    }
    line = line === undefined ? word : `${line} ${word}`;
  }
  return [...lines, line ?? ''];
}
