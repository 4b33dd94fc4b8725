import { createReadStream, type Stats } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { compareText } from '../model/collections.ts';
import { InputError, messageOf, UsageError } from '../model/errors.ts';
import { decodeText } from './decode.ts';
import { LIMITS, megabytes } from './limits.ts';

export interface FileOptions {
  stdin?: Readable;
  /** Whether to look into the folders within a folder. */
  recursive?: boolean;
}

const STDIN = '-';
const PROBLEMS: Record<string, string> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EACCES: 'permission denied',
  EISDIR: 'is a folder, not a file',
};

/** What errors call a path. */
export function nameOf(path: string): string {
  return path === STDIN ? '<stdin>' : path;
}

/** The decoded text of a file, a pipe or, for `-`, standard input. */
export async function readText(path: string, stdin?: Readable): Promise<string> {
  return decodeText(await readBytes(path, stdin), nameOf(path));
}

export async function readBytes(path: string, stdin?: Readable): Promise<Buffer> {
  const file = nameOf(path);
  if (path === STDIN && stdin) {
    if (stdin.readableEnded) throw new UsageError('standard input (-) can be read only once');
    return drain(stdin, file);
  }
  const stats = await statOf(path);
  if (stats.size > LIMITS.fileBytes) throw tooLarge(file);
  // A pipe, as from `<(kubectl get …)`, does not tell its size beforehand.
  const bytes = stats.isFile() ? readFile(path) : drain(createReadStream(path), file);
  return explained(file, bytes);
}

/** The path itself, or for a folder the files in it whose names match, in a fixed order. */
export async function filesAt(path: string, names: RegExp, recursive: boolean): Promise<string[]> {
  if (!(await isFolder(path))) return [path];
  const entries = await explained(path, readdir(path, { withFileTypes: true }));
  const files: string[][] = [];
  for (const entry of entries.sort((a, b) => compareText(a.name, b.name))) {
    const child = join(path, entry.name);
    // A link to a folder is not a directory entry here, so a loop of links cannot trap us.
    if (entry.isDirectory()) files.push(recursive ? await filesAt(child, names, true) : []);
    else if (names.test(entry.name)) files.push([child]);
  }
  return files.flat();
}

export async function isFolder(path: string): Promise<boolean> {
  return path !== STDIN && (await statOf(path)).isDirectory();
}

/** Unlike a pipe, it can be read twice. */
export async function isFile(path: string): Promise<boolean> {
  return path !== STDIN && (await statOf(path)).isFile();
}

export function statOf(path: string): Promise<Stats> {
  if (/^https?:\/\//.test(path))
    throw new InputError({ file: path }, 'is a URL; download it first, or pipe it in as -');
  return explained(path, stat(path));
}

async function drain(stream: Readable, file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer | string>) {
    size += chunk.length;
    if (size > LIMITS.fileBytes) throw tooLarge(file);
    chunks.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
  }
  return Buffer.concat(chunks);
}

export async function explained<T>(file: string, operation: Promise<T>): Promise<T> {
  try {
    return await operation;
  } catch (error) {
    if (error instanceof InputError) throw error;
    const { code = '' } = error as NodeJS.ErrnoException;
    throw new InputError({ file }, PROBLEMS[code] ?? messageOf(error), { cause: error });
  }
}

export function tooLarge(file: string): InputError {
  return new InputError({ file }, `is larger than the limit of ${megabytes(LIMITS.fileBytes)}; split it`);
}
