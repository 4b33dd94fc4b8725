import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf } from '../model/errors.ts';
import { JournalError } from './format.ts';

/** How Windows and some network file systems say that they have no such operation. */
const CANNOT_SYNC_FOLDERS = ['EISDIR', 'EPERM', 'EACCES', 'EINVAL', 'ENOTSUP'];

/** Creates a file that only its owner can read, in a folder of the journal. Its name survives a power cut. */
export function createPrivateFile(file: string): number {
  const folder = dirname(file);
  const journal = dirname(folder);
  makeFolder(folder);
  // The folders may have been made by hand, or copied back from a backup.
  for (const path of [journal, folder]) chmodSync(path, 0o700);
  const descriptor = openSync(file, 'wx', 0o600);
  for (const path of [folder, journal, dirname(journal)]) syncFolder(path);
  return descriptor;
}

/** After a crash the file is whole or absent. */
export function writeAtomically(file: string, text: string): void {
  const draft = `${file}.${randomUUID()}.draft`;
  try {
    const descriptor = createPrivateFile(draft);
    try {
      writeFileSync(descriptor, text);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(draft, file);
    syncFolder(dirname(file));
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The names in a folder that end in `suffix`, without it. A folder that was never made has none. */
export async function namesIn(folder: string, suffix: string): Promise<string[]> {
  try {
    const names = await readdir(folder);
    return names.filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw unreadable(folder, error);
  }
}

export function unreadable(path: string, cause: unknown): JournalError {
  return new JournalError(`cannot read the journal at ${path}: ${messageOf(cause)}`, { cause });
}

/** Node's own `recursive` tries for ever where a folder exists and yet answers ENOENT to a new one, as /proc does. */
function makeFolder(folder: string): void {
  const parent = dirname(folder);
  if (parent !== folder && !existsSync(parent)) makeFolder(parent);
  try {
    mkdirSync(folder, 0o700);
  } catch (error) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw error;
  }
}

function syncFolder(folder: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(folder, 'r');
    fsyncSync(descriptor);
  } catch (error) {
    if (!CANNOT_SYNC_FOLDERS.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
