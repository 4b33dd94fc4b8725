import { gunzipSync } from 'node:zlib';
import { InputError, messageOf } from '../model/errors.ts';
import { LIMITS, megabytes } from './limits.ts';

export const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

export const NOT_TEXT = 'is not text in UTF-8, or in UTF-16 with a byte-order mark';

/** The text of a file, gzipped or not. Lines end in `\n`, and no byte-order mark is left. */
export function decodeText(bytes: Buffer, file: string, maxBytes: number = LIMITS.fileBytes): string {
  const plain = isGzip(bytes) ? gunzip(bytes, file, maxBytes) : bytes;
  const text = new TextDecoder(BYTE_ORDER_MARKS[plain.toString('hex', 0, 2)]).decode(plain);
  // Files that were joined with `cat` keep a mark at the start of each part.
  return text.replace(/\r\r\n|\r\n?/g, '\n').replace(/(^|\})\ufeff+/gm, '$1');
}

export function isGzip(bytes: Buffer): boolean {
  return bytes.toString('hex', 0, 2) === '1f8b';
}

function gunzip(bytes: Buffer, file: string, maxBytes: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes, chunkSize: 1 << 20 });
  } catch (error) {
    const problem =
      error instanceof RangeError
        ? `unpacks to more than the limit of ${megabytes(maxBytes)}`
        : `is damaged gzip data (${messageOf(error)})`;
    throw new InputError({ file }, problem, { cause: error });
  }
}
