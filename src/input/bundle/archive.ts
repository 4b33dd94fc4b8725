// Reads tar and zip archives in memory, one file at a time. A name in an archive is only ever a label, never a path.
import { Readable, type Writable } from 'node:stream';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { InputError, messageOf } from '../../model/errors.ts';
import { formatCount } from '../../model/wording.ts';
import { isGzip } from '../decode.ts';
import { LIMITS, megabytes } from '../limits.ts';

export interface Member {
  name: string;
  size: number;
  isFile: boolean;
  /** To be read before the next member is asked for, or not at all. */
  open(): Promise<AsyncIterable<unknown>>;
}

type Limits = Record<'archiveBytes' | 'archiveEntries', number>;

export function isArchive(bytes: Buffer): boolean {
  return isZip(bytes) || headOf(bytes).toString('latin1', 257, 262) === 'ustar';
}

/** Calls `visit` with each regular file in turn. Bundles use links only for second names. */
export async function eachMember(
  bytes: Buffer,
  file: string,
  visit: (member: Member) => Promise<void>,
  limits: Limits = LIMITS,
): Promise<void> {
  let [count, size] = [0, 0];
  const tooLarge = (): InputError =>
    new InputError({ file }, `unpacks to more than the limit of ${megabytes(limits.archiveBytes)}`);
  try {
    for await (const member of isZip(bytes) ? zipMembers(bytes) : tarMembers(bytes, limits.archiveBytes, tooLarge)) {
      size += member.size;
      if (size > limits.archiveBytes) throw tooLarge();
      if (++count > limits.archiveEntries)
        throw new InputError({ file }, `holds more than the limit of ${formatCount(limits.archiveEntries)} files`);
      if (member.isFile) await visit(member);
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError({ file }, `is a damaged archive (${messageOf(error)})`, { cause: error });
  }
}

function isZip(bytes: Buffer): boolean {
  return /^504b(0304|0506)$/.test(bytes.toString('hex', 0, 4));
}

function headOf(bytes: Buffer): Buffer {
  try {
    return isGzip(bytes) ? gunzipSync(bytes.subarray(0, 4096), { finishFlush: constants.Z_SYNC_FLUSH }) : bytes;
  } catch {
    // The damage is reported when the file is read as text.
    return bytes;
  }
}

async function* zipMembers(bytes: Buffer): AsyncGenerator<Member> {
  const { default: yauzl } = await import('yauzl');
  // yauzl fails a stream that gives more than its entry declares.
  const zip = await yauzl.fromBufferPromise(bytes);
  for await (const entry of zip.eachEntry()) {
    const isLink = entry.externalFileAttributes >>> 28 === 0o12;
    const open = (): Promise<Readable> => zip.openReadStreamPromise(entry);
    yield {
      name: entry.fileName,
      size: entry.uncompressedSize,
      isFile: !isLink && !entry.fileName.endsWith('/'),
      open,
    };
  }
}

async function* tarMembers(bytes: Buffer, maxBytes: number, tooLarge: () => Error): AsyncGenerator<Member> {
  const { default: tarStream } = await import('tar-stream');
  const tar = tarStream.extract();
  const source = isGzip(bytes) ? createGunzip({ chunkSize: 1 << 18 }).end(bytes) : Readable.from([bytes]);
  // Padding and extended headers belong to no file, and can be a bomb too.
  let unpacked = 0;
  source.on('data', (chunk: Buffer) => {
    unpacked += chunk.length;
    if (unpacked > maxBytes) source.destroy(tooLarge());
  });
  source.on('error', (error) => tar.destroy(error)).pipe(tar as unknown as Writable);
  try {
    for await (const entry of tar) {
      const { name, size, type } = entry.header;
      yield { name, size, isFile: type === 'file', open: async () => entry };
      entry.resume();
    }
  } finally {
    source.destroy();
  }
}
