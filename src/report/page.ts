import { styleText } from 'node:util';
import { printable } from '../model/printable.ts';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = string | { text: string; style: Style[] };

export interface TextOptions {
  colour?: boolean;
  /** Prose is wrapped to this many columns. Left out, nothing is wrapped. */
  width?: number;
  /** All the evidence and every remedy, in place of one screen. */
  verbose?: boolean;
}

export function styled(text: string, ...style: Style[]): Span {
  return { text, style };
}

/** Lines for a terminal. Every piece of text is escaped as it comes in, so no caller can forget to. */
export class Page {
  readonly #lines: string[] = [];
  readonly #options: TextOptions;

  constructor(options: TextOptions) {
    this.#options = options;
  }

  /** One line, however long. */
  line(...spans: Span[]): void {
    this.#lines.push(spans.map((span) => this.#paint(span)).join(''));
  }

  /** Prose after a lead, wrapped so that it stays to the right of the lead. A word or a command is never split. */
  prose(lead: Span[], text: string, ...style: Style[]): void {
    const indent = lead.map((span) => printable(typeof span === 'string' ? span : span.text)).join('').length;
    const room = Math.max(20, (this.#options.width ?? Number.POSITIVE_INFINITY) - indent);
    for (const [index, part] of wrap(printable(text), room).entries()) {
      this.line(...(index === 0 ? lead : [' '.repeat(indent)]), styled(part, ...style));
    }
  }

  gap(): void {
    if (this.#lines.at(-1)) this.#lines.push('');
  }

  toString(): string {
    return `${this.#lines.join('\n')}\n`;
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
