// A record's content never enters a snapshot. An outline of it does, as the answer to a read of its own.
import { decodeRecord, hookManifestsIn, outlineRevision } from '../input/helm-record.ts';
import { valueAt } from '../model/fields.ts';
import { isHelmRecord } from '../model/helm.ts';
import type { KubeObject } from '../model/object.ts';
import { hideChartValues } from '../secrets/helm.ts';
import { type Answer, revisionRead } from '../snapshot/reads.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

type Reply = Pick<Answer, 'failure' | 'revision'>;

/** Anyone who may make a ConfigMap can make a record that swells a thousandfold, and the guard reads those too. */
const LARGEST_REVISION = 16 * 1024 * 1024;
const UNREADABLE = { failure: { status: 0, message: 'it is not a readable Helm release record' } };

export function outlineOf(record: KubeObject | undefined): Reply {
  if (!record) return { failure: { status: 404, message: "the Helm release's record went while it was being read" } };
  const decoded = decodeRecord(record, LARGEST_REVISION);
  return decoded ? { revision: outlineRevision(record, decoded) } : UNREADABLE;
}

/** Takes the release's values out of a hook's log. Without the record they are not known, and nothing is left. */
export function withoutValuesOf(record: KubeObject | undefined, log: string): string {
  const decoded = record && decodeRecord(record, LARGEST_REVISION);
  if (!decoded) return '';
  const { revision, manifests } = decoded;
  const values = [revision.config, valueAt(revision, 'chart.values')];
  return hideChartValues(log, [...manifests, ...hookManifestsIn(revision)], values);
}

/** For a dump, which may hold hundreds of records: one is decoded only when a rule asks for it. */
export function recordOutlines(snapshot: Snapshot, objects: readonly KubeObject[]): void {
  for (const record of objects.filter((object) => isHelmRecord(object) && object.data)) {
    let reply: Reply | undefined;
    const answer = (): Reply => (reply ??= outlineOf(record));
    snapshot.record({
      read: revisionRead(record),
      round: 1,
      get revision(): Reply['revision'] {
        return answer().revision;
      },
      get failure(): Reply['failure'] {
        return answer().failure;
      },
    });
  }
}
