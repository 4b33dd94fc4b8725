import type { Revision } from '../model/helm.ts';
import type { LogRecord } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import type { Confidence } from '../model/report.ts';

/** Kinds are written `Kind.group` throughout, because a dump does not tell plurals. */
export interface ListRead {
  op: 'list';
  kind: string;
  /** Left out: the whole cluster. */
  namespace?: string;
  whole: boolean;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface GetRead {
  op: 'get';
  kind: string;
  namespace?: string;
  name: string;
  whole: boolean;
}

export interface LogsRead {
  op: 'logs';
  namespace: string;
  pod: string;
  container: string;
  previous: boolean;
}

/** A dry run of removing `finalizer` or, without one, of deleting the object. */
export interface ProbeRead {
  op: 'probe';
  kind: string;
  namespace?: string;
  name: string;
  uid: string;
  finalizer?: string;
  /** Of evicting the Pod instead. */
  evict?: boolean;
}

/** May this ServiceAccount update or patch objects of this kind? */
export interface AccessRead {
  op: 'access';
  account: { namespace: string; name: string };
  kind: string;
  namespace?: string;
}

/** How many watches does the API server have open on each resource? */
export interface WatchersRead {
  op: 'watchers';
  namespace?: undefined;
}

/** What does this record of a Helm release say? With `log`: what are the last lines of that container of its hook? */
export interface RevisionRead {
  op: 'revision';
  kind: string;
  namespace?: string;
  name: string;
  resourceVersion?: string;
  log?: Omit<LogsRead, 'op'>;
}

export const HOOK_LOG_LINES = 5;

export function revisionRead({ kind, metadata: { namespace, name, resourceVersion } }: KubeObject): RevisionRead {
  return { op: 'revision', kind, namespace, name, resourceVersion };
}

/** A question that can be put to a cluster. */
export type Read = ListRead | GetRead | LogsRead | ProbeRead | AccessRead | WatchersRead | RevisionRead;

export interface ReadFailure {
  /** The HTTP status, or 0 when no answer came. */
  status: number;
  message: string;
}

/** How a read went. The objects that it returned are kept by the snapshot. */
export interface Answer {
  read: Read;
  /** Reads of one round run together, after every read of the rounds before. */
  round: number;
  failure?: ReadFailure;
  /** Set when the objects came from another version, because the preferred one failed with this. */
  detour?: ReadFailure;
  /** How far the absence of an object from this answer can be trusted. Left out: fully. */
  trust?: Confidence;
  records?: LogRecord[];
  /** For a list of Secrets by a field, which their metadata does not show: those that matched. */
  names?: string[];
  /** For a probe or an access review. */
  allowed?: boolean;
  revision?: Revision;
  /** Of a hook's log, without the release's values. */
  lines?: string[];
  /** By `plural.group`. */
  watchers?: Record<string, number>;
}

export function keyOf(read: Read): string {
  const namespace = read.namespace ?? '';
  switch (read.op) {
    case 'list':
      return `list ${read.kind} ${namespace} ${read.whole} ${read.labelSelector ?? ''} ${read.fieldSelector ?? ''}`;
    case 'get':
      return `get ${read.kind} ${namespace} ${read.whole} ${read.name}`;
    case 'logs':
      return `logs ${namespace} ${read.pod} ${read.container} ${read.previous}`;
    case 'probe':
      return `probe ${read.uid} ${read.evict ? 'by eviction' : (read.finalizer ?? '')}`;
    case 'access':
      return `access ${read.account.namespace} ${read.account.name} ${read.kind} ${namespace}`;
    case 'revision':
      return `revision ${read.kind} ${namespace} ${read.name} ${read.resourceVersion} ${read.log?.pod} ${read.log?.container}`;
    case 'watchers':
      return 'watchers';
  }
}
