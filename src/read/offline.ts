import type { Readable } from 'node:stream';
import type { Catalogue } from '../catalogue/catalogue.ts';
import { type DumpedLog, readDocuments } from '../input/documents.ts';
import { parseLog, readLogFile } from '../input/logs.ts';
import { InputError } from '../model/errors.ts';
import { isRecord } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import { scrubRecord } from '../secrets/recording.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { snapshotOfDump } from './dump.ts';
import { Inspector } from './inspector.ts';
import { withKindOf } from './pasted-kind.ts';

/**
 * An inspector on one snapshot, or on any number of files and folders of kubectl's output. `target`, as it was typed,
 * says what a pasted object is that does not say so itself.
 */
export async function inspectFiles(
  paths: string[],
  stdin?: Readable,
  catalogue?: Catalogue,
  target?: readonly string[],
): Promise<Inspector> {
  const logs: DumpedLog[] = [];
  const documents = await readDocuments(paths, { stdin, onLog: (log) => logs.push(log) });
  const recorded = documents.find(
    ({ value }) => isRecord(value) && value.apiVersion === 'unmoor/v1' && value.kind === 'Snapshot',
  );
  if (!recorded || !isRecord(recorded.value)) {
    const snapshot = snapshotOfDump(target ? withKindOf(target, documents) : documents, Date.now(), catalogue);
    for (const log of logs) recordLog(snapshot, log);
    return new Inspector(snapshot, catalogue);
  }
  if (documents.length > 1) {
    throw new InputError(
      recorded.position,
      'a snapshot is one moment of one cluster, and cannot be combined with other input; give it alone',
    );
  }
  const { parseSnapshot } = await import('./snapshot-format.ts');
  return new Inspector(parseSnapshot(recorded.value, recorded.position, catalogue), catalogue);
}

export async function supplyLogs(snapshot: Snapshot, paths: readonly string[], stdin?: Readable): Promise<void> {
  for (const path of paths)
    snapshot.suppliedLogs = snapshot.suppliedLogs.concat(parseLog(await readLogFile(path, { stdin })).map(scrubRecord));
}

/** A dump holds every container's log, so one is parsed only when a rule asks for it. */
function recordLog(snapshot: Snapshot, { text, ...source }: DumpedLog): void {
  let parsed: LogRecord[] | undefined;
  snapshot.record({
    read: { op: 'logs', ...source, previous: false },
    round: 1,
    get records(): LogRecord[] {
      parsed ??= parseLog(text).map(scrubRecord);
      return parsed;
    },
  });
}
