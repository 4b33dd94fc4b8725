// The journal on disk, as docs/restore.md describes it. Every later release must open what this one writes.
import { UnmoorError } from '../model/errors.ts';
import { parseJson } from '../model/exact-json.ts';
import { type Fields, isRecord, stringAt } from '../model/fields.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';

export const FORMAT_VERSION = 1;

export interface ClusterIdentity {
  /** The UID of the `kube-system` Namespace. Absent when the user may not read it. */
  uid?: string;
  server: string;
  context?: string;
}

/** The first line of a run's file. */
export interface RunHeader {
  type: 'run';
  version: number;
  run: string;
  command: string;
  startedAt: string;
  cluster: ClusterIdentity;
}

/** What was about to happen to a saved object. After `delete` and `release` it may be gone; after `change` it is not. */
export type Intent = 'delete' | 'release' | 'change';

export interface ObjectRecord {
  type: 'object';
  intent: Intent;
  resource: Resource;
  object: KubeObject;
  /** The UIDs of the dependents that this delete detaches, and that the run goes on to delete. */
  orphans?: string[];
}

/** Takes back the earlier records of a UID: the write is known not to have happened. */
export interface SparedRecord {
  type: 'spared';
  uid: string;
}

export type RunRecord = ObjectRecord | SparedRecord;

/** Work that takes an object away in order to put it back, with all that a later run needs to finish it. */
export interface Operation {
  type: 'keep' | 'replace';
  resource: Resource;
  /** Whole, as it was before the first write. */
  object: KubeObject;
  /** With the owner references that they had before the first write. Their metadata is enough. */
  dependents: { resource: Resource; object: KubeObject }[];
  replacement?: Manifest;
  /** Of a claim or a volume: the other of the two, and the reclaim policy to put back. */
  binding?: { partner?: Pick<Operation, 'resource' | 'object' | 'dependents'>; policy: string };
}

export interface UnfinishedOperation extends Operation {
  version: number;
  run: string;
  cluster: ClusterIdentity;
}

export class JournalError extends UnmoorError {
  constructor(message: string, options?: ErrorOptions) {
    super('journal', message, options);
  }
}

/** UIDs decide. An address is all there is when either side was not allowed to read the UID. */
export function isSameCluster(a: ClusterIdentity, b: ClusterIdentity): boolean {
  return a.uid && b.uid ? a.uid === b.uid : a.server === b.server;
}

export function parseHeader(text: string, file: string): RunHeader {
  const value = parseVersioned(text, file);
  if (value?.type === 'run' && hasStrings(value, 'run', 'command', 'startedAt', 'cluster.server')) {
    return value as unknown as RunHeader;
  }
  throw new JournalError(`${file} does not start with the header of a run`);
}

export function parseRecord(text: string): RunRecord | undefined {
  const value = recordIn(text);
  if (value?.type === 'spared' && hasStrings(value, 'uid')) return value as unknown as SparedRecord;
  if (value?.type === 'object' && hasStrings(value, 'intent') && holdsObject(value)) {
    return value as unknown as ObjectRecord;
  }
  return undefined;
}

export function parseOperation(text: string, file: string): UnfinishedOperation {
  const value = parseVersioned(text, file);
  if (holdsObject(value) && hasStrings(value, 'type', 'run', 'cluster.server') && Array.isArray(value?.dependents)) {
    return value as unknown as UnfinishedOperation;
  }
  throw new JournalError(`${file} is not the record of an unfinished operation`);
}

function parseVersioned(text: string, file: string): Fields | undefined {
  const value = recordIn(text);
  if (typeof value?.version === 'number' && value.version > FORMAT_VERSION) {
    throw new JournalError(`${file} is in journal format ${value.version}; upgrade unmoor to read it`);
  }
  return value?.version === FORMAT_VERSION ? value : undefined;
}

function recordIn(text: string): Fields | undefined {
  const value = parseJson(text.trim());
  return isRecord(value) ? value : undefined;
}

function holdsObject(value: unknown): boolean {
  const ofObject = ['apiVersion', 'kind', 'metadata.name', 'metadata.uid'].map((path) => `object.${path}`);
  return hasStrings(value, 'resource.version', 'resource.kind', 'resource.plural', ...ofObject);
}

function hasStrings(value: unknown, ...paths: string[]): boolean {
  return paths.every((path) => stringAt(value, path));
}
