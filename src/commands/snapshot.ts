import type { Writable } from 'node:stream';
import type { Report } from '../model/report.ts';
import { saveSnapshot, snapshotText } from '../read/snapshot-writer.ts';
import type { Observer } from './host.ts';
import { scan } from './scan/scan.ts';
import { type SourceRequest, withSource } from './source.ts';

export interface SnapshotRequest extends SourceRequest {
  namespace?: string;
  /** A path, which is compressed if it ends in `.gz`; or a stream. */
  to: string | Writable;
}

/** Records what `why` and `scan` need. Gives the report of that scan, and how many objects were recorded. */
export function snapshot(
  { to, ...request }: SnapshotRequest,
  host: Observer,
): Promise<{ report: Report; objects: number }> {
  return withSource(request, host, async (source) => {
    // Every deletion is followed, so the snapshot can answer `why` for any of them.
    const report = await scan({ ...request, source, atAnyAge: true }, host);
    const { snapshot: recorded } = source.inspector;
    if (typeof to === 'string') await saveSnapshot(recorded, to);
    else for (const piece of snapshotText(recorded)) to.write(piece);
    return { report, objects: recorded.allEntries().length };
  });
}
