// The content of Helm's records. It holds the chart's values and Secrets, so no error may quote it.
import { gunzipSync, gzipSync } from 'node:zlib';
import { builtin, isKind } from '../model/builtins.ts';
import { parseExactly, stringifyExactly } from '../model/exact-json.ts';
import { type Fields, isRecord, recordsAt, stringAt, stringsAt } from '../model/fields.ts';
import { hasResourcePolicy, RESOURCE_POLICY, type Revision, type RevisionHook } from '../model/helm.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { manifestStream } from './manifest-stream.ts';

export interface Decoded {
  revision: Fields;
  manifests: Manifest[];
}

/** Undefined if it holds no release, or one of more than `maxOutputLength` bytes. */
export function decodeRecord(record: KubeObject, maxOutputLength?: number): Decoded | undefined {
  try {
    const stored = stringAt(record, 'data.release') ?? '';
    const bytes = Buffer.from(isKind(record, builtin.secret) ? atob(stored) : stored, 'base64');
    const json = bytes[0] === 0x1f ? gunzipSync(bytes, { maxOutputLength }) : bytes;
    const revision = parseExactly(String(json));
    if (!isRecord(revision) || !stringAt(revision, 'name')) return undefined;
    const manifests = manifestsOf(stringAt(revision, 'manifest') ?? '');
    // Nothing says which object was made from a `generateName`.
    return { revision, manifests: manifests.filter(({ metadata }) => metadata.name) };
  } catch {
    return undefined;
  }
}

/** What Helm's store would write under `data.release` in a record of this kind. */
export function encodeRevision(record: Manifest, revision: Fields): string {
  const stored = gzipSync(stringifyExactly(revision)).toString('base64');
  return isKind(record, builtin.secret) ? btoa(stored) : stored;
}

export function outlineRevision(record: KubeObject, { revision, manifests }: Decoded): Revision {
  const namespace = stringAt(revision, 'namespace') || (record.metadata.namespace ?? '');
  const status = stringAt(revision, 'info.status') ?? '';
  const refTo = ({ apiVersion, kind, metadata }: Manifest): Ref => ({
    apiVersion: String(apiVersion),
    kind: String(kind),
    namespace: String(metadata.namespace || namespace),
    name: String(metadata.name),
  });
  const hooksOf = (entry: Fields): RevisionHook[] =>
    (readableIn(stringAt(entry, 'manifest') ?? '') ?? [])
      .filter(({ metadata }) => metadata.name)
      .map((manifest) => ({
        object: refTo(manifest),
        events: stringsAt(entry, 'events'),
        policies: stringsAt(entry, 'delete_policies'),
        phase: stringAt(entry, 'last_run.phase') || undefined,
        startedAt: timeAt(entry, 'last_run.started_at'),
      }));
  return {
    namespace,
    status,
    startedAt: timeAt(revision, status === 'uninstalling' ? 'info.deleted' : 'info.last_deployed'),
    objects: manifests.filter((manifest) => !hasResourcePolicy(manifest)).map(refTo),
    hooks: recordsAt(revision, 'hooks').flatMap(hooksOf),
  };
}

export function hookManifestsIn(revision: Fields): Manifest[] {
  return recordsAt(revision, 'hooks').flatMap((entry) => readableIn(stringAt(entry, 'manifest') ?? '') ?? []);
}

/** Those of the chart's `crds/` folder. A record does not hold the files of subcharts. */
export function crdsIn(revision: Fields): Manifest[] {
  return recordsAt(revision, 'chart.files')
    .filter((file) => /^crds\/.*\.(ya?ml|json)$/i.test(stringAt(file, 'name') ?? ''))
    .flatMap((file) => readableIn(String(Buffer.from(stringAt(file, 'data') ?? '', 'base64'))) ?? []);
}

/** One that is only copied into `charts/` need not be declared, and shows in the names of the templates. */
export function hasSubcharts(revision: Fields): boolean {
  const isDeclared = recordsAt(revision, 'chart.metadata.dependencies').length > 0;
  return isDeclared || /^# Source: [^/]+\/charts\//m.test(stringAt(revision, 'manifest') ?? '');
}

/** A hook that cannot be read matters only if it is to be run. */
export function readableIn(text: string): Manifest[] | undefined {
  try {
    return manifestsOf(text);
  } catch {
    return undefined;
  }
}

/** For a time that is not set, Helm writes nothing, an empty text or the year 1. */
function timeAt(root: Fields, path: string): number | undefined {
  const time = Date.parse(stringAt(root, path) ?? '');
  return time > 0 ? time : undefined;
}

function manifestsOf(text: string): Manifest[] {
  const documents = [...manifestStream(text, 'release')].map(({ value }) => value);
  return documents.filter(isRecord).flatMap((document) => flatten(document));
}

/** Helm reads the resource policy of a whole document, so that of a List holds for its items. */
function flatten(fields: Fields, inherited?: Record<string, string>): Manifest[] {
  const { apiVersion, kind, metadata = {} } = fields as Partial<Manifest>;
  if (!apiVersion || !kind) throw new Error('not an object');
  const annotations = { ...inherited, ...metadata.annotations };
  if (!Array.isArray(fields.items)) return [{ ...fields, apiVersion, kind, metadata: { ...metadata, annotations } }];
  const policy = RESOURCE_POLICY in annotations ? { [RESOURCE_POLICY]: 'keep' } : undefined;
  return recordsAt(fields, 'items').flatMap((item) =>
    flatten({ apiVersion, kind: kind.replace(/List$/, ''), ...item }, policy),
  );
}
