// How a release stands, by the record of its latest revision.
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { revisionIn } from '../../graph/helm.ts';
import { isHelmRecord, type Operation, operationOf, type Revision, recordLabelsOf } from '../../model/helm.ts';
import { isTerminating, type KubeObject, lastWriteTo } from '../../model/object.ts';
import { eventsOf, type HookRun, hookRunsBeside, hookRunsOf, hooksInTheWay, succeededAt } from './hooks.ts';

export interface ReleaseState {
  record: KubeObject;
  /** Left out if the record's content cannot be had. */
  revision?: Revision;
  status: string;
  /** The one that the record says is under way. Left out when the release has failed. */
  operation?: Operation;
  /** Milliseconds since Helm's last sign of life. */
  silentFor: number;
  /** The hook at which the operation stopped. */
  hook?: HookRun;
  /** Objects of earlier hooks on whose names the next try would fail. */
  inTheWay: HookRun[];
}

/** The field manager of our own patches. */
const OURS = 'unmoor';

/** Undefined: nothing is under way, and the last operation did not fail. */
export function stateOf(graph: Graph, record: KubeObject): ReleaseState | undefined {
  const labelled = recordLabelsOf(record);
  const isUnsettled = (status: string): boolean => status === 'failed' || operationOf(status) !== undefined;
  // People change the label by hand, which does nothing for Helm.
  const wasEdited = (record.metadata.managedFields?.length ?? 0) > 1;
  if (!isUnsettled(labelled.status) && !wasEdited) return undefined;
  if (isTerminating(record) || namespaceState(graph, labelled.namespace) === 'terminating') return undefined;

  const revision = revisionIn(graph, record);
  const status = revision?.status || labelled.status;
  if (!isUnsettled(status)) return undefined;
  const operation = operationOf(status);
  const events = (operation ? [operation] : (['install', 'upgrade', 'rollback'] as const)).flatMap(eventsOf);
  const runs = revision?.hooks.length
    ? hookRunsOf(graph, revision, events)
    : operation
      ? hookRunsBeside(graph, record, events)
      : [];
  const starts = revision ? [revision, ...revision.hooks].map(({ startedAt = 0 }) => startedAt) : [];
  const signs = [writtenAt(record), ...starts, ...runs.map(succeededAt)];
  // A hook is gone after it has succeeded too, but an uninstall then writes its record again.
  const isStop = ({ state, event }: HookRun): boolean =>
    state !== 'succeeded' && (state !== 'gone' || event === 'pre-delete');
  const next = [...eventsOf('upgrade'), ...(operation === 'uninstall' ? events : [])];
  return {
    record,
    revision,
    status,
    operation,
    silentFor: Math.max(0, graph.now - Math.max(...signs)),
    hook: runs.find(({ state }) => state === 'failed') ?? runs.find(isStop),
    inTheWay: (revision ? hooksInTheWay(graph, revision, next) : []).filter(
      // The next revision gives such a hook another name.
      ({ ref }) => operation === 'uninstall' || !new RegExp(`\\D${labelled.revision}$`).test(ref.name),
    ),
  };
}

/** For a record that says that an operation is under way: when the server last saw Helm write it. */
export function pendingSince(object: KubeObject): number | undefined {
  return isHelmRecord(object) && operationOf(recordLabelsOf(object).status) ? writtenAt(object) : undefined;
}

function writtenAt(record: KubeObject): number {
  const byOthers = record.metadata.managedFields?.filter(({ manager }) => manager !== OURS);
  return lastWriteTo(record, byOthers);
}
