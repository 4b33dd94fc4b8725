// Reads a folder or an archive: a support bundle, a dump, or whatever someone has put together.
import { createReadStream } from 'node:fs';
import { relative, sep } from 'node:path';
import { InputError } from '../../model/errors.ts';
import { isRecord } from '../../model/fields.ts';
import { decodeText } from '../decode.ts';
import { type DumpedLog, documentsIn, opensLog, type SourceDocument } from '../documents.ts';
import { explained, filesAt, statOf, tooLarge } from '../files.ts';
import { LIMITS, megabytes } from '../limits.ts';
import { eachMember, type Member } from './archive.ts';
import { type FailedRead, failedReadsIn } from './failures.ts';
import { type Role, roleOf, type Scope } from './layouts.ts';

export interface Bundle {
  files: { name: string; scope?: Scope; documents: SourceDocument[] }[];
  logs: DumpedLog[];
  failures: FailedRead[];
  /** Files of objects that cannot be read. */
  damaged: { scope?: Scope; error: InputError }[];
  /** The names of the files that hold nothing for us. */
  strays: string[];
  takenAt?: number;
}

/** What the server answers at `/api` and `/apis`. Its items look like objects. */
const DISCOVERY = /^\s*\{\s*"kind": ?"(APIGroupDiscoveryList|APIGroupList|APIVersions)"/;
const LOOKS_LIKE_OBJECTS = /\bapiVersion\b[\s\S]*\bmetadata\b/;
/** The last line of must-gather's `timestamp`, crust-gather's `collected.timestamp`, or a field of Rancher's `metadata.yaml`. */
const TIME = /^(?:bundlecreatedat: )?"?(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)[.\d]* ?(Z|UTC|[-+]\d\d:?\d\d)/gim;

export async function readFolder(folder: string): Promise<Bundle> {
  const reader = new BundleReader(Number.POSITIVE_INFINITY);
  for (const file of await filesAt(folder, /./, true)) {
    // A link may lead nowhere, or to a folder.
    const stats = await statOf(file).catch(() => undefined);
    if (!stats?.isFile()) continue;
    const open = async (): Promise<AsyncIterable<unknown>> => createReadStream(file, { highWaterMark: 1 << 20 });
    const member = { name: relative(folder, file).split(sep).join('/'), size: stats.size, isFile: true, open };
    await explained(file, reader.add(member, file, file.split(sep).join('/')));
  }
  const { bundle } = reader;
  // In a folder of the user's own, only what could have been meant is worth a word.
  if (!isGathered(bundle)) bundle.strays = bundle.strays.filter((name) => roleOf(name).type === 'objects');
  return bundle;
}

export async function readArchive(bytes: Buffer, file: string, maxBytes: number = LIMITS.fileBytes): Promise<Bundle> {
  const reader = new BundleReader(maxBytes);
  await eachMember(bytes, file, (member) => reader.add(member, `${file}/${member.name}`));
  return reader.bundle;
}

/** Whether it has the layout of one of the tools. */
export function isGathered({ files, damaged }: Bundle): boolean {
  return [...files, ...damaged].some(({ scope }) => scope);
}

class BundleReader {
  readonly bundle: Bundle = { files: [], logs: [], failures: [], damaged: [], strays: [] };
  readonly #maxBytes: number;
  #objectBytes = 0;
  #logBytes = 0;

  /** `maxBytes` bounds what is kept of objects, and apart from that, of logs. */
  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  async add(member: Member, file: string, path = member.name): Promise<void> {
    const role = roleOf(path);
    if (role.type === 'stray') this.bundle.strays.push(member.name);
    if (role.type === 'stray' || role.type === 'unneeded') return;
    if (role.type === 'log') return this.#addLog(member, role.source);
    if (member.size > LIMITS.fileBytes) throw tooLarge(file);
    this.#spend(member.size, file);
    const text = decodeText(await tailOf(member, LIMITS.fileBytes), file);
    this.#spend(Math.max(0, text.length - member.size), file);
    this.#addText(text, role, member.name, file);
  }

  #spend(bytes: number, file: string): void {
    this.#objectBytes += bytes;
    if (this.#objectBytes > this.#maxBytes)
      throw new InputError({ file }, `takes the archive's objects past the limit of ${megabytes(this.#maxBytes)}`);
  }

  async #addLog(member: Member, source: Omit<DumpedLog, 'text'>): Promise<void> {
    this.#logBytes += Math.min(member.size, LIMITS.logTailBytes);
    const isTooMuch = this.#logBytes > Math.min(this.#maxBytes, LIMITS.fileBytes);
    if (isTooMuch || member.name.endsWith('.gz')) {
      const message = isTooMuch ? 'the logs of the bundle are past the size limit' : 'the log is compressed';
      this.bundle.failures.push({ resource: 'pods/log', namespace: source.namespace, message });
      return;
    }
    const tail = (await tailOf(member, LIMITS.logTailBytes)).toString();
    const text = member.size > LIMITS.logTailBytes ? tail.slice(tail.indexOf('\n') + 1) : tail;
    if (text !== '') this.bundle.logs.push({ ...source, text });
  }

  #addText(text: string, role: Role, name: string, file: string): void {
    const { bundle } = this;
    if (role.type === 'failures') {
      bundle.failures = bundle.failures.concat(failedReadsIn(text, role));
      return;
    }
    const [, date, clock, zone] = (role.type === 'time' && [...text.matchAll(TIME)].at(-1)) || [];
    if (date) bundle.takenAt = Date.parse(`${date}T${clock}${zone === 'UTC' ? 'Z' : zone}`) || undefined;
    // A log without the dump's marks names no Pod, and its JSON lines are not objects.
    if (date || DISCOVERY.test(text) || (role.type === 'marked-log' && !opensLog(text))) return;
    const scope = role.type === 'objects' ? role.scope : undefined;
    try {
      const documents = [...documentsIn(text, file, (log) => bundle.logs.push(log))].filter(mayHoldObjects);
      if (documents.length > 0) bundle.files.push({ name, scope, documents });
      else if (role.type === 'objects' && !/^\s*(null|\[\s*\])?\s*$/.test(text)) bundle.strays.push(name);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (scope || LOOKS_LIKE_OBJECTS.test(text)) bundle.damaged.push({ scope, error });
      else bundle.strays.push(name);
    }
  }
}

function mayHoldObjects({ value }: SourceDocument): boolean {
  const isObject = (item: unknown): boolean => isRecord(item) && isRecord(item.metadata);
  if (Array.isArray(value)) return value.some(isObject);
  return isObject(value) || (isRecord(value) && 'kind' in value && ('items' in value || value.kind === 'Snapshot'));
}

async function tailOf(member: Member, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (await member.open()) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    while (size - (chunks[0]?.length ?? 0) >= maxBytes) size -= chunks.shift()?.length ?? 0;
  }
  return Buffer.concat(chunks).subarray(-maxBytes);
}
