import type { Readable } from 'node:stream';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { documentsIn, type SourceDocument } from '../input/documents.ts';
import { isFile } from '../input/files.ts';
import { dumpIn, type Input, readInput } from '../input/input.ts';
import { parseLog, readLogFile } from '../input/logs.ts';
import { piecesOf } from '../input/paste/paste.ts';
import { InputError } from '../model/errors.ts';
import { type Fields, isRecord } from '../model/fields.ts';
import { scrubRecord } from '../secrets/recording.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { contentsOfBundle } from './bundle.ts';
import { type Contents, contentsOfDump, snapshotOf } from './dump.ts';
import { Inspector } from './inspector.ts';
import { type Paste, readPaste } from './paste/paste.ts';
import { snapshotWithPastes } from './paste/snapshot.ts';
import { streamSnapshot } from './snapshot-stream.ts';

/**
 * An inspector on one snapshot, or on any number of files, folders and archives. With a `target`, even an empty one,
 * files are read as pastes, and the target, as it was typed, says what an object is that does not say so itself.
 */
export async function inspectFiles(
  paths: string[],
  stdin?: Readable,
  catalogue = bundledCatalogue,
  target?: readonly string[],
): Promise<Inspector> {
  const parts: Contents[] = [];
  const pastes: Paste[] = [];
  for (const path of paths) {
    const streamed = paths.length === 1 && (await isFile(path)) && (await streamSnapshot(path, catalogue));
    if (streamed) return new Inspector(streamed, catalogue);
    const input = await readInput(path, stdin);
    const recorded = snapshotIn(input);
    if (recorded) {
      if (paths.length > 1 || recorded.hasCompany) throw new InputError(recorded.position, NOT_ALONE);
      const { parseSnapshot } = await import('./snapshot-format.ts');
      return new Inspector(parseSnapshot(recorded.value, recorded.position, catalogue).snapshot, catalogue);
    }
    if (input.type === 'bundle') parts.push(contentsOfBundle(input.bundle));
    else if (target) pastes.push(readPaste(piecesOf(input.text, input.file), input, target));
    else {
      const { documents, logs } = dumpIn(input);
      parts.push({ ...contentsOfDump(documents), logs });
    }
  }
  const snapshot = target ? snapshotWithPastes(parts, pastes, catalogue) : snapshotOf(parts, Date.now(), catalogue);
  return new Inspector(snapshot, catalogue);
}

export async function supplyLogs(snapshot: Snapshot, paths: readonly string[], stdin?: Readable): Promise<void> {
  for (const path of paths)
    snapshot.suppliedLogs = snapshot.suppliedLogs.concat(parseLog(await readLogFile(path, { stdin })).map(scrubRecord));
}

const NOT_ALONE = 'a snapshot is one moment of one cluster, and cannot be combined with other input; give it alone';
const SNAPSHOT = /\bkind"?: *"?Snapshot\b/;

function snapshotIn(input: Input): (SourceDocument & { value: Fields; hasCompany: boolean }) | undefined {
  if (input.type === 'text' && !(input.text.includes('unmoor/v1') && SNAPSHOT.test(input.text))) return undefined;
  const documents =
    input.type === 'text' ? [...documentsIn(input.text, input.file)] : input.bundle.files.flatMap((it) => it.documents);
  for (const { value, position } of documents) {
    if (isRecord(value) && value.apiVersion === 'unmoor/v1' && value.kind === 'Snapshot')
      return { value, position, hasCompany: documents.length > 1 };
  }
  return undefined;
}
