import type { Readable } from 'node:stream';
import { InputError } from '../model/errors.ts';
import { isArchive } from './bundle/archive.ts';
import { type Bundle, readArchive, readFolder } from './bundle/bundle.ts';
import { decodeText, NOT_TEXT } from './decode.ts';
import { type DumpedLog, documentsIn, type SourceDocument, whyNothing } from './documents.ts';
import { isFolder, nameOf, readBytes } from './files.ts';

/** What one path of `--from` holds. */
export type Input = { file: string } & ({ type: 'text'; text: string } | { type: 'bundle'; bundle: Bundle });

/** A folder or an archive that yields no objects is an error. */
export async function readInput(path: string, stdin?: Readable): Promise<Input> {
  const file = nameOf(path);
  const bytes = (await isFolder(path)) ? undefined : await readBytes(path, stdin);
  if (bytes && !isArchive(bytes)) {
    const text = decodeText(bytes, file);
    if (text.slice(0, 4096).includes('\0')) throw new InputError({ file }, NOT_TEXT);
    return { type: 'text', file, text };
  }
  const bundle = bytes ? await readArchive(bytes, file) : await readFolder(path);
  if (bundle.files.length > 0) return { type: 'bundle', file, bundle };
  throw (
    bundle.damaged[0]?.error ?? new InputError({ file }, 'holds no .json, .yaml or .yml file with Kubernetes objects')
  );
}

/** The documents and the marked logs in kubectl's output. To find none is an error. */
export function dumpIn({ text, file }: { text: string; file: string }): {
  documents: SourceDocument[];
  logs: DumpedLog[];
} {
  const logs: DumpedLog[] = [];
  const documents = [...documentsIn(text, file, (log) => logs.push(log))];
  if (documents.length === 0) throw new InputError({ file }, whyNothing(text));
  return { documents, logs };
}
