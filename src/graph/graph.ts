import type { Catalogue, FinalizerEntry } from '../catalogue/catalogue.ts';
import { finalizerEntry } from '../catalogue/lookup.ts';
import { builtin } from '../model/builtins.ts';
import { getOrCreate } from '../model/collections.ts';
import { isStill, type KubeObject, type Manifest, uidOf } from '../model/object.ts';
import { asPart } from '../model/part.ts';
import { groupKindOf, isImpossibleName, type Ref, refOf, refTo } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { isBuiltInGroup, type KindIndex, kindKey, mayBeView } from '../snapshot/kinds.ts';
import { type Answer, type GetRead, keyOf, type ListRead, type Read } from '../snapshot/reads.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { jointTrust } from './confidence.ts';

/** The known objects of a list. Without `trust` there may be more, and an absence means nothing. */
export interface Listing {
  objects: KubeObject[];
  trust?: Confidence;
}

export type Presence =
  { state: 'present'; object: KubeObject } | { state: 'absent'; trust: Confidence } | { state: 'unknown' };

export interface ListQuery {
  namespace?: string;
  whole?: boolean;
  /** Lets the server send less. The listing may still hold other objects, so filter it. */
  hint?: Pick<ListRead, 'labelSelector' | 'fieldSelector'>;
}

export interface FindQuery {
  whole?: boolean;
  /** Lists are not atomic: only a read made after this object was seen can contradict what it says. */
  after?: Manifest;
  /** Asks for the one name even where its namespace may not be listed. */
  insist?: boolean;
}

const UNKNOWN: Presence = { state: 'unknown' };
/** The API server puts it on every Namespace. */
const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

/**
 * Questions about a snapshot. One that the snapshot cannot answer gets "unknown", and the read that would answer it is
 * noted in `wanted`. Whoever has a cluster makes those reads and asks again with a new graph; so rules stay pure,
 * nothing is read that no rule asked for, and a replay gives the same result.
 */
export class Graph {
  readonly snapshot: Snapshot;
  readonly catalogue: Catalogue;
  readonly wanted = new Map<string, Read>();
  /** The failed reads that a question ran into. */
  readonly failures = new Set<Answer>();

  readonly #memos = new Map<unknown, Map<string, unknown>>();
  /** By kind and then namespace, so that a question about each of a million objects builds no key. */
  readonly #lists = new Map<string, Map<string | undefined, Answer[]>>();

  constructor(snapshot: Snapshot, catalogue: Catalogue) {
    this.snapshot = snapshot;
    this.catalogue = catalogue;
  }

  get now(): number {
    return this.snapshot.takenAt;
  }

  get kinds(): KindIndex {
    return this.snapshot.kinds;
  }

  /** A dump shows a part of a cluster, and can be asked nothing more. */
  get isDump(): boolean {
    return this.snapshot.origin.source === 'dump';
  }

  /** What the catalogue knows of a finalizer on this object. */
  entryFor(object: Manifest, finalizer: string): FinalizerEntry | undefined {
    return finalizerEntry(this.catalogue, finalizer, groupKindOf(object));
  }

  resourceOf(object: { apiVersion?: string; kind: string }): ServedResource | undefined {
    return this.kinds.at(object) ?? this.kinds.get(groupKindOf(object));
  }

  /** Computes once for each graph and key. `owner` keeps callers' keys apart. */
  memo<T>(owner: unknown, key: string, compute: () => T): T {
    return getOrCreate(
      getOrCreate(this.#memos, owner, () => new Map()),
      key,
      compute,
    );
  }

  /** The answer to a read, failed or not. The caller decides whether a failure is a gap. */
  ask(read: Read): Answer | undefined {
    const answer = this.snapshot.answerTo(read);
    if (!answer) this.#want(read);
    return answer;
  }

  /** The objects of a mirror are given as `find` gives them. */
  list(resource: Pick<Resource, 'kind' | 'group'>, { namespace, whole = false, hint }: ListQuery = {}): Listing {
    const kind = kindKey(resource);
    const read: ListRead = { op: 'list', kind, namespace, whole: whole && hasBody(kind), ...hint };
    return this.memo(Graph, keyOf(read), () => {
      const listing = this.#list(read);
      const mirror = this.kinds.mirrors.get(read.kind);
      if (mirror?.isPart) return { ...listing, objects: listing.objects.map(asPart) };
      const source = mirror && this.kinds.get(mirror.of);
      if (!source) return listing;
      const shown = new Set(listing.objects.map(uidOf));
      const stored = this.list(source, { namespace: source.namespaced ? namespace : undefined, whole });
      const objects = stored.objects.filter(({ metadata }) => shown.has(metadata.uid));
      return { objects, trust: jointTrust([listing, stored]) };
    });
  }

  /** Several kinds as one listing, which is trusted only if each of them is. */
  listAll(resources: readonly Pick<Resource, 'kind' | 'group'>[], query?: ListQuery): Listing {
    const listings = resources.map((resource) => this.list(resource, query));
    // For a long list, `flatMap` is many times slower.
    return {
      objects: ([] as KubeObject[]).concat(...listings.map(({ objects }) => objects)),
      trust: jointTrust(listings),
    };
  }

  /** A name of a mirror gives the object that it shows, and a part gets a UID of its own: one UID, one object. */
  find(ref: Ref, query: FindQuery = {}): Presence {
    const found = this.findAsServed(ref, query);
    if (found.state !== 'present') return found;
    const { object } = found;
    const mirror = this.kinds.mirrors.get(groupKindOf(object));
    if (mirror?.isPart) return { state: 'present', object: asPart(object) };
    const source = mirror && this.kinds.get(mirror.of);
    if (source) return this.#findShownBy(object, source, query);
    this.#lookBehind(object);
    return found;
  }

  /** For a question to which an absent object and one that cannot be read give the same answer. */
  get(ref: Ref, query?: FindQuery): KubeObject | undefined {
    const found = this.find(ref, query);
    return found.state === 'present' ? found.object : undefined;
  }

  /** What a GET of that very kind and name gives, which is how the garbage collector looks for an owner. */
  findAsServed(ref: Ref, { whole = false, after, insist }: FindQuery = {}): Presence {
    const kind = groupKindOf(ref);
    const resource = this.kinds.get(kind);
    if (!resource && this.kinds.isUnserved(kind)) return { state: 'absent', trust: 'certain' };
    const namespace = resource?.namespaced === false ? undefined : ref.namespace;
    const read: GetRead = { op: 'get', kind, namespace, name: ref.name, whole: whole && hasBody(kind) };
    const entry = this.snapshot.entry(kind, namespace, ref.name);
    const isEnough = entry && (entry.whole || !read.whole);
    if (isEnough && !after) return { state: 'present', object: entry.object };
    if (!entry && (isImpossibleName(ref.name) || isImpossibleName(namespace ?? '')))
      return { state: 'absent', trust: 'certain' };

    const seen = after?.metadata.uid ? (this.snapshot.entryWithUid(after.metadata.uid)?.seen ?? -1) : -1;
    const isFresh = ({ failure, round }: Answer): boolean => !failure && round > seen;
    const lists = this.#listAnswers(kind, namespace);
    const answers = lists.some(isFresh) && (isEnough || !entry) ? lists : lists.concat(this.#answersAtAnyDepth(read));
    const fresh = answers.find(isFresh);
    if (fresh && isEnough) return { state: 'present', object: entry.object };
    if (fresh && !entry) return { state: 'absent', trust: fresh.trust ?? 'certain' };

    // A refused list of the whole cluster says nothing about one namespace, or one name.
    const failed = answers.find(
      ({ failure, read: { op, namespace } }) =>
        failure && (op === 'get' || (namespace && !(insist && failure.status === 403))),
    );
    if (failed) this.failures.add(failed);
    else this.#want(read);
    return UNKNOWN;
  }

  /** The object with its spec and status, if they can be had. */
  whole(object: KubeObject): KubeObject | undefined {
    const found = this.get(refOf(object), { whole: true });
    return isStill(object, found) ? found : undefined;
  }

  #findShownBy({ metadata }: KubeObject, source: Resource, { whole }: FindQuery): Presence {
    const { namespace, name } = this.snapshot.entryWithUid(metadata.uid)?.object.metadata ?? metadata;
    const found = this.findAsServed(refTo(source, name, namespace), { whole });
    if (found.state === 'unknown' || (found.state === 'present' && found.object.metadata.uid === metadata.uid))
      return found;
    // Either it is stored under another name, or the mirror lags behind a deletion.
    const { trust } = this.list(source);
    return trust ? { state: 'absent', trust } : UNKNOWN;
  }

  /** Asks for the objects that this one could be showing. If one has its UID, the next graph knows the mirror. */
  #lookBehind(object: KubeObject): void {
    const resource = this.resourceOf(object);
    if (!resource || isBuiltInGroup(resource.group) || this.isDump) return;
    const { namespace, name, labels } = object.metadata;
    const findIn = (source: Resource): Presence => this.findAsServed(refTo(source, name, namespace));
    if (!namespace && labels?.[NAMESPACE_NAME_LABEL] === name) findIn(builtin.namespace);
    if (!mayBeView(resource) || !this.kinds.stored.includes(resource)) return;
    for (const source of this.kinds.stored.filter(({ namespaced }) => namespaced === resource.namespaced)) {
      if (isBuiltInGroup(source.group)) findIn(source);
      else if (source.group === resource.group) this.list(source, { namespace });
    }
  }

  #list(read: ListRead): Listing {
    const entries = this.snapshot.entries(read.kind, read.namespace);
    const usable = read.whole ? entries.filter(({ whole }) => whole) : entries;
    const objects = usable.map(({ object }) => object);
    if (this.kinds.isUnserved(read.kind)) return { objects, trust: 'certain' };

    const own = this.snapshot.answerTo(read);
    const wider = this.snapshot.answerTo({ ...read, namespace: undefined });
    const isFiltered = Boolean(read.labelSelector || read.fieldSelector);
    const isDeepEnough = (answer: Answer): boolean =>
      usable.length === entries.length || answer === own || (isFiltered && answer === wider);
    const covering = [own ?? [], this.#listAnswers(read.kind, read.namespace), wider ?? []]
      .flat()
      .find((answer) => !answer.failure && isDeepEnough(answer));
    if (covering) return { objects, trust: covering.trust ?? 'certain' };
    if (own) this.failures.add(own);
    else this.#want(read);
    return { objects };
  }

  /** The answers to the unfiltered lists that take in this namespace. */
  #listAnswers(kind: string, namespace: string | undefined): Answer[] {
    const byNamespace = getOrCreate(this.#lists, kind, () => new Map<string | undefined, Answer[]>());
    return getOrCreate(byNamespace, namespace, () =>
      [...new Set([namespace, undefined])].flatMap((scope) =>
        this.#answersAtAnyDepth({ op: 'list', kind, namespace: scope, whole: false }),
      ),
    );
  }

  #answersAtAnyDepth(read: ListRead | GetRead): Answer[] {
    return [false, true].map((whole) => this.snapshot.answerTo({ ...read, whole })).filter((it) => it !== undefined);
  }

  #want(read: Read): void {
    this.wanted.set(keyOf(read), read);
  }
}

/** No diagnosis needs a Secret's values, so they are never asked for. */
function hasBody(kind: string): boolean {
  return kind !== 'Secret';
}
