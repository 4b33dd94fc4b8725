import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { isDenial, isFailure, textOf } from '../diagnose/logs.ts';
import { messageOf, UnmoorError } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import type { LogRecord } from '../model/log.ts';
import { isTerminating } from '../model/object.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

export const SNAPSHOT_VERSION = 1;

/** Writes beside the file and renames, so that a failure leaves an earlier snapshot whole. A name in `.gz` is compressed. */
export async function saveSnapshot(snapshot: Snapshot, path: string): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    const source = Readable.from(snapshotText(snapshot));
    const file = createWriteStream(partial, { mode: 0o600 });
    await (path.endsWith('.gz') ? pipeline(source, createGzip(), file) : pipeline(source, file));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true });
    throw new UnmoorError('output', `cannot write ${path}: ${messageOf(error).replaceAll(partial, path)}`, {
      cause: error,
    });
  }
}

/** One JSON document, in pieces, with a line for each answer and object. */
export function* snapshotText(snapshot: Snapshot): Generator<string> {
  const { source: _, ...origin } = snapshot.origin;
  const head = {
    apiVersion: 'unmoor/v1',
    kind: 'Snapshot',
    version: SNAPSHOT_VERSION,
    ...origin,
    takenAt: new Date(snapshot.takenAt).toISOString(),
    discovery: snapshot.kinds.discovery,
  };
  const entries = snapshot.allEntries();
  const stuck = new Set(
    entries.filter(({ object }) => isTerminating(object)).map(({ object }) => object.metadata.name),
  );
  const answers = snapshot
    .answers()
    .map((answer) => (answer.records ? { ...answer, records: relevant(answer.records, stuck) } : answer));
  yield stringifyExactly(head).slice(0, -1);
  yield* list('answers', answers);
  yield* list('entries', entries);
  yield '}\n';
}

function* list(key: string, items: readonly unknown[]): Generator<string> {
  yield `,\n"${key}":[`;
  for (const [index, item] of items.entries()) yield `${index ? ',' : ''}\n${stringifyExactly(item)}`;
  yield '\n]';
}

/** The lines that a rule could quote. The rest of a controller's log is nobody else's business. */
function relevant(records: readonly LogRecord[], names: ReadonlySet<string>): LogRecord[] {
  const lastFailure = records.findLast(isFailure);
  const mentions = (line: string): boolean =>
    line
      .split(/[^\w.:-]+/)
      .some(
        (word) =>
          names.has(word) ||
          word.split(/[.:_]/).some((part) => names.has(part)) ||
          names.has(word.replace(/[.:]+$/, '')),
      );
  return records.filter((record) => record === lastFailure || isDenial(textOf(record)) || mentions(record.line));
}
