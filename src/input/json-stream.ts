// Cuts a stream of JSON records apart, holding one at a time.
import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { BYTE_ORDER_MARKS, isGzip } from './decode.ts';

/** In characters. Only the answer to a request for a whole collection comes near it. */
const LONGEST_RECORD = 16 * 1024 * 1024;
/** Enough to tell gzip, a byte-order mark or the layout. */
const HEAD = 64;
/** An array of records, or a record that is spread over lines. */
const NOT_LINES = /^\s*(\[\s*[{\]]|\{\s*\n)/;

/** Takes the text piece by piece, and gives the records that each piece completes. `''` stands for one that is lost. */
type Cutter = (text: string, isLast: boolean) => string[];

/** The text of each record in JSON lines, an array or `jq`'s output; gzipped or not. They come in batches. */
export async function* jsonRecords(input: string | Readable): AsyncGenerator<string[]> {
  const raw = await peek(typeof input === 'string' ? createReadStream(input) : input);
  // An error in the pipeline ends the last stream with it, and so reaches the loop below.
  const { head, all } = isGzip(raw.head) ? await peek(pipeline(Readable.from(raw.all), createGunzip(), () => {})) : raw;
  const decode = decoderFor(head);
  const cut = NOT_LINES.test(decoderFor(head)(head)) ? byBraces() : byLines();
  for await (const chunk of all) yield cut(decode(chunk), false);
  yield cut('', true);
}

async function peek(stream: AsyncIterable<Buffer | string>): Promise<{ head: Buffer; all: AsyncIterable<Buffer> }> {
  const chunks = stream[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < HEAD) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = Buffer.concat([head, Buffer.from(value)]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    yield head;
    for await (const chunk of { [Symbol.asyncIterator]: () => chunks })
      yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
  }
  return { head, all: all() };
}

function decoderFor(head: Buffer): (chunk: Buffer) => string {
  const encoding = BYTE_ORDER_MARKS[head.toString('hex', 0, 2)];
  const decoder = encoding ? new TextDecoder(encoding) : new StringDecoder();
  return (chunk) => (decoder instanceof StringDecoder ? decoder.write(chunk) : decoder.decode(chunk, { stream: true }));
}

/** The start of a record that goes on in the next piece of text. */
class Remainder {
  #text = '';
  #isLost = false;

  add(text: string): void {
    this.#isLost ||= this.#text.length + text.length > LONGEST_RECORD;
    this.#text = this.#isLost ? '' : this.#text + text;
  }

  /** Undefined if there is nothing but space. */
  finish(end: string): string | undefined {
    this.add(end);
    const record = this.#isLost ? '' : this.#text.trim() || undefined;
    [this.#text, this.#isLost] = ['', false];
    return record;
  }
}

/** A torn line, as a rotation or `tail -c` leaves, costs only itself. */
function byLines(): Cutter {
  const remainder = new Remainder();
  return (text, isLast) => {
    const lines = text.split('\n');
    const rest = isLast ? '' : (lines.pop() ?? '');
    const records = lines.flatMap((line) => remainder.finish(line) ?? []);
    remainder.add(rest);
    return records;
  };
}

/** Gives each outermost pair of braces. What lies between them is an array's punctuation. */
function byBraces(): Cutter {
  const remainder = new Remainder();
  let depth = 0;
  let isInString = false;
  let isEscaped = false;
  return (text, isLast) => {
    if (isLast) return depth > 0 ? [''] : [];
    const records: string[] = [];
    let start = 0;
    for (let at = 0; at < text.length; at++) {
      const sign = text[at];
      if (isEscaped) isEscaped = false;
      else if (sign === '"') isInString = !isInString;
      else if (isInString) isEscaped = sign === '\\';
      else if (sign === '{' && depth++ === 0) start = at;
      else if (sign === '}' && depth > 0 && --depth === 0)
        records.push(remainder.finish(text.slice(start, at + 1)) ?? '');
    }
    if (depth > 0) remainder.add(text.slice(start));
    return records;
  };
}
