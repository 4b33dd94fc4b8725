import { isDeepStrictEqual } from 'node:util';
import { builtin } from '../model/builtins.ts';
import { getOrCreate } from '../model/collections.ts';
import type { Pasted } from '../model/excerpt.ts';
import type { LogRecord } from '../model/log.ts';
import { type KubeObject, ownersOf } from '../model/object.ts';
import { asPart, asServed, partAddress, servedUid } from '../model/part.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Gap } from '../model/report.ts';
import { type Discovery, resourceName } from '../model/resource.ts';
import { KindIndex, kindKey } from './kinds.ts';
import { mirrorsAmong, type SharedUid } from './mirrors.ts';
import { type Answer, keyOf, type Read } from './reads.ts';

export interface Entry {
  object: KubeObject;
  /** False when only the metadata was read. */
  whole: boolean;
  /** The round that first showed this state of the object's ownership. Only later reads can prove an owner absent. */
  seen: number;
}

/** A cluster tells which kinds it serves. A dump only shows some of them. */
export type Origin = { source: 'cluster'; server: string; context?: string } | { source: 'dump' };

const CRD = kindKey(builtin.crd);

/** All that has been read of one cluster: the objects, and how each read went. */
export class Snapshot {
  readonly origin: Origin;
  /** The moment that ages are measured from. */
  takenAt: number;
  round = 0;
  /** Logs that the user supplied, from no Pod in particular. */
  suppliedLogs: LogRecord[] = [];
  /** What the files that it was read from say is missing, or were found to lack. */
  lacks: { gaps: Gap[]; warnings: string[] } = { gaps: [], warnings: [] };
  pasted?: Pasted;

  readonly #answers = new Map<string, Answer>();
  readonly #byName = new Map<string, Map<string, Map<string, Entry>>>();
  /** Holds no object of a mirror. */
  readonly #byUid = new Map<string, Entry>();
  /** One for each pair of kinds. They are kept, so that a mirror stays known when nobody reads it any more. */
  readonly #sharedUids = new Map<string, SharedUid>();
  #kinds: KindIndex;

  constructor(origin: Origin, takenAt: number, discovery: Discovery) {
    this.origin = origin;
    this.takenAt = takenAt;
    this.#kinds = new KindIndex(discovery, origin.source === 'cluster');
  }

  get kinds(): KindIndex {
    return this.#kinds;
  }

  setDiscovery(discovery: Discovery): void {
    this.#kinds = new KindIndex(discovery, this.origin.source === 'cluster', this.#kinds.mirrors);
    this.#judgeMirrors();
  }

  entry(kind: string, namespace: string | undefined, name: string): Entry | undefined {
    return this.#byName
      .get(kind)
      ?.get(namespace ?? '')
      ?.get(name);
  }

  /** The object as the kind that stores it, whichever other kinds show it. A part is found by its own, longer UID. */
  entryWithUid(uid: string): Entry | undefined {
    const primary = this.#byUid.get(uid);
    const address = primary ? undefined : partAddress(uid);
    if (!address) return primary;
    const part = this.entry(address.kind, address.namespace, address.name);
    return part?.object.metadata.uid === servedUid(uid) ? { ...part, object: asPart(part.object) } : undefined;
  }

  /** The known objects of a kind, in one namespace or in all. */
  entries(kind: string, namespace?: string): Entry[] {
    const namespaces = this.#byName.get(kind);
    if (namespace !== undefined) return [...(namespaces?.get(namespace)?.values() ?? [])];
    const entries: Entry[] = [];
    for (const names of namespaces?.values() ?? []) for (const entry of names.values()) entries.push(entry);
    return entries;
  }

  allEntries(): Entry[] {
    return [...this.#byName.keys()].flatMap((kind) => this.entries(kind));
  }

  /** One for each UID. */
  storedObjects(): KubeObject[] {
    return [...this.#byUid.values()].map(({ object }) => object);
  }

  answerTo(read: Read): Answer | undefined {
    return this.#answers.get(keyOf(read));
  }

  answers(): Answer[] {
    return [...this.#answers.values()];
  }

  /** A whole object is not replaced by its own metadata, or a whole list would lose items. To do that, `remove` it first. */
  put(read: KubeObject, whole: boolean, seen = this.round): void {
    const object = asServed(read);
    const kind = groupKindOf(object);
    const { namespace = '', name, uid } = object.metadata;
    const namespaces = getOrCreate(this.#byName, kind, () => new Map<string, Map<string, Entry>>());
    const names = getOrCreate(namespaces, namespace, () => new Map<string, Entry>());
    const old = names.get(name);
    const same = old?.object.metadata.uid === uid;
    if (same && old.whole && !whole) return;
    if (old) this.#unindex(old);
    const entry = { object, whole, seen: same && sameOwners(old.object, object) ? old.seen : seen };
    names.set(name, entry);
    const isNews = this.#index(entry, kind);
    if (isNews || (kind === CRD && !old && this.#sharedUids.size > 0)) this.#judgeMirrors();
  }

  remove(kind: string, namespace: string | undefined, name: string): void {
    const entry = this.entry(kind, namespace, name);
    if (!entry) return;
    const namespaces = this.#byName.get(kind);
    const names = namespaces?.get(namespace ?? '');
    names?.delete(name);
    // The guard keeps one snapshot for months, while namespaces come and go.
    if (names?.size === 0) namespaces?.delete(namespace ?? '');
    this.#unindex(entry);
  }

  /** Stores an answer with the objects that it returned, and drops those that it shows to be gone. */
  record(answer: Answer, objects?: readonly KubeObject[]): void {
    const { read } = answer;
    this.#answers.set(keyOf(read), answer);
    if (!objects || (read.op !== 'get' && read.op !== 'list')) return;
    for (const object of objects) this.put(object, read.whole);
    if (read.op === 'get') {
      if (objects.length === 0) this.remove(read.kind, read.namespace, read.name);
    } else if (!read.labelSelector && !read.fieldSelector) {
      this.#keepOnly(objects, read.kind, read.namespace);
    }
  }

  /** Makes the next diagnosis ask again. */
  forget(outdated: (answer: Answer) => boolean): void {
    for (const [key, answer] of this.#answers) if (outdated(answer)) this.#answers.delete(key);
  }

  #keepOnly(objects: readonly KubeObject[], kind: string, namespace: string | undefined): void {
    const known = this.entries(kind, namespace);
    if (known.length === objects.length) return;
    const listed = new Set(objects.map(({ metadata }) => this.entry(kind, metadata.namespace, metadata.name)));
    for (const entry of known) {
      const { metadata } = entry.object;
      if (!listed.has(entry)) this.remove(kind, metadata.namespace, metadata.name);
    }
  }

  /** True if that shows for the first time that these two kinds share UIDs. */
  #index(entry: Entry, kind: string): boolean {
    const { object } = entry;
    const { uid } = object.metadata;
    if (!uid || this.#kinds.mirrors.has(kind)) return false;
    const other = this.#byUid.get(uid)?.object;
    this.#byUid.set(uid, entry);
    if (!other || (this.origin.source === 'dump' && !isOneRecord(object, other))) return false;
    const key = [kind, groupKindOf(other)].sort().join();
    if (this.#sharedUids.has(key)) return false;
    this.#sharedUids.set(key, [other, object]);
    return true;
  }

  #unindex(entry: Entry): void {
    const { uid } = entry.object.metadata;
    if (this.#byUid.get(uid) === entry) this.#byUid.delete(uid);
  }

  #judgeMirrors(): void {
    const kinds = this.#kinds;
    const mirrors = mirrorsAmong(this.#sharedUids.values(), {
      resourceOf: (kind) => kinds.get(kind),
      hasDefinition: (resource) => this.entry(CRD, undefined, resourceName(resource)) !== undefined,
    });
    if (isDeepStrictEqual(mirrors, kinds.mirrors)) return;
    this.#kinds = new KindIndex(kinds.discovery, this.origin.source === 'cluster', mirrors);
    this.#byUid.clear();
    const news = this.allEntries().filter((entry) => this.#index(entry, groupKindOf(entry.object)));
    if (news.length > 0) this.#judgeMirrors();
  }
}

/** People blank out the UIDs in what they paste, and then unrelated objects have the same. */
function isOneRecord({ metadata: a }: KubeObject, { metadata: b }: KubeObject): boolean {
  return /^\d+$/.test(a.resourceVersion ?? '') && a.resourceVersion === b.resourceVersion;
}

function sameOwners(a: KubeObject, b: KubeObject): boolean {
  const before = ownersOf(a);
  return ownersOf(b).every(({ uid }) => before.some((owner) => owner.uid === uid));
}
