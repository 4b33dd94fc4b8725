// Lists of metadata as protobuf, which costs the server half as much as JSON. Field numbers are those of apimachinery's
// meta/v1/generated.proto and runtime/generated.proto. Protobuf sends the zero values that JSON leaves out.
import { PbfReader } from 'pbf';
import { getOrCreate } from '../../model/collections.ts';
import { SECOND } from '../../model/duration.ts';
import type { ManagedFieldsEntry, ObjectMeta, OwnerReference } from '../../model/object.ts';

export const COMPACT_LIST = 'application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export interface MetadataPage {
  metadata: { resourceVersion?: string; continue?: string };
  /** Decoded when called, so that the next page can be asked for first. */
  items(): { metadata: ObjectMeta }[];
}

const MAGIC = Buffer.from('k8s\0');
const FINALIZERS = '"f:finalizers"';

/** Undefined for anything but a whole PartialObjectMetadataList. Field sets that name no finalizer are left out. */
export function decodeMetadataPage(bytes: Buffer): MetadataPage | undefined {
  if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
  const reader = new MetadataReader(bytes);
  const metadata: MetadataPage['metadata'] = {};
  const starts: number[] = [];
  let kind: string | undefined;
  const readList = (field: number): void => {
    if (field === 2) starts.push(reader.pos);
    else if (field === 1) reader.readMessage(readListMeta, undefined);
  };
  const readListMeta = (field: number): void => {
    if (field === 2) metadata.resourceVersion = reader.text();
    else if (field === 3) metadata.continue = reader.text();
  };
  reader.pos = MAGIC.length;
  reader.readFields((field) => {
    if (field === 1) kind = reader.pair()[1];
    else if (field === 2 && kind === 'PartialObjectMetadataList') reader.readMessage(readList, undefined);
  }, undefined);
  if (reader.pos !== bytes.length || metadata.resourceVersion === undefined) return undefined;
  return { metadata, items: () => starts.map((start) => reader.itemAt(start)) };
}

class MetadataReader extends PbfReader {
  readonly #bytes: Buffer;
  /** A character for each byte. To look at a piece of this costs a fraction of decoding that piece. */
  readonly #raw: string;
  /** Thousands of objects repeat a few namespaces, kinds, managers and times, and may as well share them. */
  readonly #words = new Map<string, string>();
  readonly #times = new Map<number, string>();

  constructor(bytes: Buffer) {
    super(bytes);
    this.#bytes = bytes;
    this.#raw = bytes.toString('latin1');
  }

  itemAt(start: number): { metadata: ObjectMeta } {
    this.pos = start;
    // With room for what nearly every object has, they all get one shape, and none has to grow.
    const metadata: ObjectMeta = {
      name: '',
      generateName: undefined,
      namespace: undefined,
      uid: '',
      resourceVersion: undefined,
      generation: undefined,
      creationTimestamp: undefined,
      ownerReferences: undefined,
      managedFields: undefined,
    };
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end))
      if (field === 1) this.#readMetadata(metadata);
    return { metadata };
  }

  text(): string {
    const end = this.#end();
    const text = this.#bytes.toString('utf8', this.pos, end);
    this.pos = end;
    return text;
  }

  /** An entry of a map, or an apiVersion and a kind. */
  pair(): [string, string] {
    const pair: [string, string] = ['', ''];
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end))
      if (field <= 2) pair[field - 1] = this.#word();
    return pair;
  }

  #readMetadata(meta: ObjectMeta): void {
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end)) {
      if (field === 1) meta.name = this.text();
      else if (field === 2) meta.generateName = this.#word() || undefined;
      else if (field === 3) meta.namespace = this.#word() || undefined;
      else if (field === 5) meta.uid = this.text();
      else if (field === 6) meta.resourceVersion = this.text() || undefined;
      else if (field === 7) meta.generation = this.readVarint(true) || undefined;
      else if (field === 8) meta.creationTimestamp = this.#time();
      else if (field === 9) meta.deletionTimestamp = this.#time();
      else if (field === 10) meta.deletionGracePeriodSeconds = this.readVarint(true);
      else if (field === 11) meta.labels = withEntry(meta.labels, this.pair());
      else if (field === 12) meta.annotations = withEntry(meta.annotations, this.pair());
      else if (field === 13) meta.ownerReferences = withItem(meta.ownerReferences, this.#owner());
      else if (field === 14) meta.finalizers = withItem(meta.finalizers, this.#word());
      else if (field === 17) meta.managedFields = withItem(meta.managedFields, this.#managedFields());
    }
  }

  #owner(): OwnerReference {
    const owner: OwnerReference = { apiVersion: '', kind: '', name: '', uid: '' };
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end)) {
      if (field === 1) owner.kind = this.#word();
      else if (field === 3) owner.name = this.text();
      else if (field === 4) owner.uid = this.text();
      else if (field === 5) owner.apiVersion = this.#word();
      else if (field === 6) owner.controller = this.readBoolean();
      else if (field === 7) owner.blockOwnerDeletion = this.readBoolean();
    }
    return owner;
  }

  #managedFields(): ManagedFieldsEntry {
    const entry: ManagedFieldsEntry = { manager: undefined, time: undefined };
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end)) {
      if (field === 1) entry.manager = this.#word() || undefined;
      else if (field === 4) entry.time = this.#time();
      else if (field === 7) this.#readFieldSet(entry);
    }
    return entry;
  }

  #readFieldSet(entry: ManagedFieldsEntry): void {
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end)) {
      const raw = field === 1 ? this.#undecoded() : '';
      if (raw.includes(FINALIZERS)) entry.fieldsV1 = JSON.parse(decode(raw));
    }
  }

  #time(): string | undefined {
    let seconds: number | undefined;
    for (let end = this.#end(), field = this.nextField(end); field; field = this.nextField(end))
      if (field === 1) seconds = this.readVarint(true);
    if (seconds === undefined) return undefined;
    return getOrCreate(this.#times, seconds, timestampOf);
  }

  #word(): string {
    return getOrCreate(this.#words, this.#undecoded(), decode);
  }

  /** Not to be kept, since it holds on to the whole page. */
  #undecoded(): string {
    const end = this.#end();
    const raw = this.#raw.slice(this.pos, end);
    this.pos = end;
    return raw;
  }

  #end(): number {
    return this.readVarint() + this.pos;
  }
}

function decode(raw: string): string {
  return Buffer.from(raw, 'latin1').toString();
}

function timestampOf(seconds: number): string {
  return new Date(seconds * SECOND).toISOString().replace('.000', '');
}

function withEntry(map: Record<string, string> = {}, [key, value]: [string, string]): Record<string, string> {
  map[key] = value;
  return map;
}

/** `push` would reserve room for sixteen more in each of a million arrays. */
function withItem<T>(items: T[] | undefined, item: T): T[] {
  return items ? items.concat([item]) : [item];
}
