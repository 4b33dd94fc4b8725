import type { Catalogue } from '../catalogue/catalogue.ts';
import { parseJsonAt } from '../input/json.ts';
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
  let [size, number, expected] = [0, 0, 'entry or end'];
  const parse = (text: string): unknown => {
    const { value, end } = parseJsonAt({ text, file, lineAt: () => number }, 0);
    return end === text.length ? value : undefined;
  };
  try {
    for await (const lines of jsonRecords(file)) {
      for (const line of lines) {
        [size, number] = [size + line.length, number + 1];
        if (size > (parser ? LIMITS.snapshotBytes : LIMITS.fileBytes)) throw new TooLarge(file);
        if (!parser) {
          if (head.push(line) === 1 && !line.startsWith(OPENING)) return undefined;
          if (line !== ENTRIES) continue;
          const document = parse(head.join('') + CLOSING);
          if (!isRecord(document)) return undefined;
          parser = (await import('./snapshot-format.ts')).parseSnapshot(document, { file, line: 1 }, catalogue);
        } else if (line === CLOSING && expected.endsWith('end')) {
          expected = 'nothing';
        } else if (line.startsWith('{') && expected.startsWith('entry')) {
          expected = line.endsWith(',') ? 'entry' : 'end';
          parser.add(parse(expected === 'entry' ? line.slice(0, -1) : line), { file, line: number });
        } else return undefined;
      }
    }
  } catch (error) {
    if (error instanceof TooLarge || size > LIMITS.fileBytes) throw error;
    return undefined;
  }
  return expected === 'nothing' ? parser?.snapshot : undefined;
}

class TooLarge extends InputError {
  constructor(file: string) {
    super({ file }, `is larger than the limit of ${megabytes(LIMITS.snapshotBytes)}; record one namespace with -n`);
  }
}
