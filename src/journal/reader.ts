import { createReadStream } from 'node:fs';
import { type KubeObject, ownersOf } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import { unreadable } from './disk.ts';
import { type Intent, JournalError, type ObjectRecord, parseHeader, parseRecord, type RunHeader } from './format.ts';

/** Where a record lies, so that it can be read again when it is needed instead of being kept. */
export interface Location {
  run: string;
  offset: number;
  length: number;
}

export interface SavedObject {
  intent: Intent;
  resource: Resource;
  object: KubeObject;
  location: Location;
  /** As it was before the run first edited it, if it did. */
  unedited?: KubeObject;
  orphans?: string[];
}

export interface RunContents {
  /** One for each UID. */
  objects: SavedObject[];
  /** The numbers of the lines that could not be read. A record torn by a crash is not one: no write followed it. */
  damagedLines: number[];
}

export interface ReadRunOptions {
  /** Applied to each object as it is read, so that a caller can keep less. */
  keep?: (object: KubeObject) => KubeObject;
  /** Only the objects of this name. Other records are not even parsed. */
  name?: string;
  /** Also the objects that the run meant to remove, and then did not. */
  withSpared?: boolean;
}

interface Line {
  bytes: Buffer;
  offset: number;
  complete: boolean;
}

export async function readRun(file: string, run: string, options: ReadRunOptions = {}): Promise<RunContents> {
  const { keep = (object: KubeObject): KubeObject => object, name, withSpared } = options;
  const byUid = new Map<string, SavedObject>();
  const owners = new Map<string, string[]>();
  const damagedLines: number[] = [];
  let number = 0;
  for await (const { bytes, offset, complete } of linesOf(file)) {
    if (++number === 1) continue;
    if (name !== undefined && !bytes.includes(JSON.stringify(name)) && !bytes.includes('"spared"')) continue;
    const text = bytes.toString();
    const record = parseRecord(text);
    if (record?.type === 'spared' && !withSpared) byUid.delete(record.uid);
    else if (!record && complete && text.trim() !== '') damagedLines.push(number);
    if (record?.type !== 'object' || (name !== undefined && record.object.metadata.name !== name)) continue;

    const { intent, resource, object, orphans } = record;
    const saved = { intent, resource, object: keep(object), location: { run, offset, length: bytes.length }, orphans };
    const { uid } = object.metadata;
    const ownerUids = ownersOf(object).map((owner) => owner.uid);
    const isLost = (owner: string): boolean => byUid.has(owner) && !ownerUids.includes(owner);
    // An owner that the run deleted with the Orphan policy took its references off its dependents.
    const wasDetached = intent === 'delete' && owners.get(uid)?.some(isLost) === true;
    if (!wasDetached && ownerUids.length > 0) owners.set(uid, ownerUids);
    const earlier = byUid.get(uid);
    const unedited = earlier?.unedited ?? (intent === 'change' ? saved.object : undefined);
    byUid.set(uid, { ...better(earlier, saved, wasDetached), ...(unedited && { unedited }) });
  }
  return { objects: [...byUid.values()], damagedLines };
}

/** Undefined for a run that was killed before its first line was whole. */
export async function readHeader(file: string): Promise<RunHeader | undefined> {
  for await (const { bytes, complete } of linesOf(file)) {
    return complete ? parseHeader(bytes.toString(), file) : undefined;
  }
  return undefined;
}

export async function readRecordAt(file: string, { offset, length }: Location): Promise<ObjectRecord> {
  for await (const { bytes } of linesOf(file, { start: offset, end: offset + length - 1 })) {
    const record = parseRecord(bytes.toString());
    if (record?.type === 'object') return record;
  }
  throw new JournalError(`${file} changed while it was being read`);
}

/** The state worth bringing back is the last one before the deletion began: cleanup takes an object apart. */
function better(earlier: SavedObject | undefined, later: SavedObject, wasDetached: boolean): SavedObject {
  if (!earlier) return later;
  const intent = later.intent === 'change' ? earlier.intent : later.intent;
  const { resourceVersion, deletionTimestamp } = later.object.metadata;
  // One state may be saved at two versions of its kind, and the smaller then lacks fields.
  const isPoorer =
    resourceVersion === earlier.object.metadata.resourceVersion &&
    later.resource.version !== earlier.resource.version &&
    sizeOf(later) < sizeOf(earlier);
  return {
    ...(wasDetached || deletionTimestamp || isPoorer ? earlier : later),
    intent,
    orphans: later.orphans ?? earlier.orphans,
  };
}

/** Of its record, but for the version, which that names twice. */
function sizeOf({ location, resource }: SavedObject): number {
  return location.length - 2 * resource.version.length;
}

async function* linesOf(file: string, range?: { start: number; end: number }): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let offset = 0;
  try {
    for await (const chunk of createReadStream(file, range) as AsyncIterable<Buffer>) {
      let start = 0;
      for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
        const bytes = Buffer.concat([...pieces, chunk.subarray(start, end)]);
        yield { bytes, offset, complete: true };
        offset += bytes.length + 1;
        pieces = [];
        start = end + 1;
      }
      if (start < chunk.length) pieces.push(chunk.subarray(start));
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  if (pieces.length > 0) yield { bytes: Buffer.concat(pieces), offset, complete: false };
}
