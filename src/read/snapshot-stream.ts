import type { Catalogue } from '../catalogue/catalogue.ts';
import { parseShallowJson } from '../input/json.ts';
import { jsonRecords } from '../input/json-stream.ts';
import { LIMITS, megabytes } from '../input/limits.ts';
import { InputError } from '../model/errors.ts';
import { isRecord } from '../model/fields.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { SnapshotParser } from './snapshot-format.ts';

const OPENING = '{"apiVersion":"unmoor/v1","kind":"Snapshot",';
const ENTRIES = '"entries":[';
const CLOSING = ']}';

/**
 * Reads a snapshot that is laid out as we write it, a line at a time, since a large one fits in no string.
 * Undefined for any other file, and for one whose layout is off: to read that whole tells what it is, or what is wrong.
 */
export async function streamSnapshot(file: string, catalogue: Catalogue): Promise<Snapshot | undefined> {
  const head: string[] = [];
  let parser: SnapshotParser | undefined;
  let [size, number] = [0, 0];
  let previous = '';
  const offLayout = (): undefined => {
    // Past this size, there is no reading it whole.
    if (size > LIMITS.fileBytes) throw new InputError({ file, line: number }, 'this snapshot is damaged, or cut short');
  };
  try {
    for await (const lines of jsonRecords(file)) {
      for (const line of lines) {
        [size, number] = [size + line.length, number + 1];
        checkSize(file, size, parser ? LIMITS.snapshotBytes : LIMITS.fileBytes);
        if (!parser) {
          if (head.push(line) === 1 && !line.startsWith(OPENING)) return undefined;
          if (line !== ENTRIES) continue;
          const document = parseShallowJson(head.join('') + CLOSING);
          if (!isRecord(document)) return undefined;
          parser = (await import('./snapshot-format.ts')).parseSnapshot(document, { file, line: 1 }, catalogue);
        } else if (!mayFollow(previous, line)) return offLayout();
        else if (line !== CLOSING) {
          const entry = parseShallowJson(line.endsWith(',') ? line.slice(0, -1) : line);
          if (entry === undefined) return offLayout();
          parser.add(entry, { file, line: number });
        }
        previous = line;
      }
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    return offLayout();
  }
  return previous === CLOSING ? parser?.snapshot : offLayout();
}

function checkSize(file: string, size: number, limit: number): void {
  if (size > limit)
    throw new InputError({ file }, `is larger than the limit of ${megabytes(limit)}; record one namespace with -n`);
}

/** A comma ends every entry but the last, and nothing comes after the closing. */
function mayFollow(previous: string, line: string): boolean {
  const hasComma = previous.endsWith(',');
  return line === CLOSING ? !hasComma && previous !== CLOSING : hasComma || previous === ENTRIES;
}
