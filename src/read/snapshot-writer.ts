import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { isDenial } from '../diagnose/denials.ts';
import { isFailure, textOf } from '../diagnose/logs.ts';
import { mentionOf } from '../diagnose/mentions.ts';
import { groupBy } from '../model/collections.ts';
import { messageOf, UnmoorError } from '../model/errors.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import type { LogRecord } from '../model/log.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { nameRevealer } from '../secrets/recording.ts';
import type { KindIndex } from '../snapshot/kinds.ts';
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
  const stuck = groupBy(entries.map(({ object }) => object).filter(isTerminating), ({ metadata }) => metadata.name);
  const answers = snapshot
    .answers()
    .map((answer) =>
      answer.records ? { ...answer, records: relevant(answer.records, stuck, snapshot.kinds) } : answer,
    );
  yield stringifyExactly(head).slice(0, -1);
  yield* list('answers', answers);
  const reveal = nameRevealer(entries.map(({ object }) => object));
  yield* list('entries', entries, (entry) => ({ ...entry, object: reveal(entry.object) }));
  yield '}\n';
}

function* list<T>(key: string, items: readonly T[], written: (item: T) => unknown = (item) => item): Generator<string> {
  yield `,\n"${key}":[`;
  for (const [index, item] of items.entries()) yield `${index ? ',' : ''}\n${stringifyExactly(written(item))}`;
  yield '\n]';
}

/** The entries that a rule could quote, with nothing of each line but the names that it is searched for. */
function relevant(
  records: readonly LogRecord[],
  stuck: ReadonlyMap<string, KubeObject[]>,
  kinds: KindIndex,
): LogRecord[] {
  const lastFailure = records.findLast(isFailure);
  return records.flatMap((record) => {
    const mentioned = record.line
      .split(/[^\w.:-]+/)
      .flatMap((word) => [word, word.replace(/[.:]+$/, ''), ...word.split(/[.:_]/)])
      .filter((word) => stuck.has(word));
    const isNeeded = mentioned.length > 0 || record === lastFailure || isDenial(textOf(record));
    if (!isNeeded) return [];
    const names = [...new Set(mentioned)];
    const mentions = names
      .flatMap((name) => stuck.get(name) ?? [])
      .map((object) => [object.metadata.uid, mentionOf(record, object, kinds)])
      .filter(([, mention]) => mention);
    return { ...record, line: names.join(' '), mentions: Object.fromEntries(mentions) };
  });
}
