import * as z from 'zod';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { InputError, type Position } from '../model/errors.ts';
import { type Fields, isRecord } from '../model/fields.ts';
import { scrubRecord } from '../secrets/recording.ts';
import { redactor } from '../secrets/redact.ts';
import { scrub } from '../secrets/text.ts';
import { Snapshot } from '../snapshot/snapshot.ts';
import { SNAPSHOT_VERSION } from './snapshot-writer.ts';
import { toStoredObject } from './stored-object.ts';

const text = z.string();
const namespace = text.optional();
const message = text.transform(scrub);
const failure = z.object({ status: z.number(), message }).optional();

const container = z.object({ namespace: text, pod: text, container: text, previous: z.boolean() });

const read = z.discriminatedUnion('op', [
  z.object({
    op: z.literal('list'),
    kind: text,
    namespace,
    whole: z.boolean(),
    labelSelector: text.optional(),
    fieldSelector: text.optional(),
  }),
  z.object({ op: z.literal('get'), kind: text, namespace, name: text, whole: z.boolean() }),
  container.extend({ op: z.literal('logs') }),
  z.object({
    op: z.literal('probe'),
    kind: text,
    namespace,
    name: text,
    uid: text,
    finalizer: text.optional(),
    evict: z.boolean().optional(),
  }),
  z.object({ op: z.literal('access'), account: z.object({ namespace: text, name: text }), kind: text, namespace }),
  z.object({ op: z.literal('watchers') }),
  z.object({
    op: z.literal('revision'),
    kind: text,
    namespace,
    name: text,
    resourceVersion: text.optional(),
    log: container.optional(),
  }),
]);

const logRecord = z.object({
  time: z.number().optional(),
  level: z.enum(['error', 'warning', 'info']).optional(),
  message: text,
  error: text.optional(),
  fields: z.record(text, z.unknown()),
  line: text,
  mentions: z.record(text, z.enum(['exact', 'name'])).optional(),
});

const named = z.object({ apiVersion: text, kind: text, namespace, name: text });
const startedAt = z.number().optional();
const hook = z.object({
  object: named,
  events: text.array(),
  policies: text.array(),
  phase: text.optional(),
  startedAt,
});
const revision = z.object({ namespace: text, status: text, startedAt, objects: named.array(), hooks: hook.array() });

const resource = z.object({
  group: text,
  version: text,
  kind: text,
  plural: text,
  namespaced: z.boolean(),
  versions: text.array(),
  singular: text,
  shortNames: text.array(),
  categories: text.array().optional(),
  verbs: text.array(),
  subresources: text.array(),
});

const entry = z.object({ object: z.custom<Fields>(isRecord), whole: z.boolean(), seen: z.number() });

const version1 = z.object({
  server: text,
  context: text.optional(),
  takenAt: z.iso.datetime(),
  discovery: z.object({
    resources: resource.array(),
    unavailable: z.object({ apiVersion: text, reason: message }).array(),
  }),
  answers: z
    .object({
      read,
      round: z.number(),
      failure,
      detour: failure,
      records: logRecord.transform(scrubRecord).array().optional(),
      allowed: z.boolean().optional(),
      watchers: z.record(text, z.number()).optional(),
      names: text.array().optional(),
      revision: revision.optional(),
      lines: message.array().optional(),
    })
    .array(),
  entries: entry.array(),
});

export interface SnapshotParser {
  snapshot: Snapshot;
  /** Takes an entry that was read apart from the document. */
  add(value: unknown, position: Position): void;
}

export function parseSnapshot(document: Fields, position: Position, catalogue = bundledCatalogue): SnapshotParser {
  if (document.version !== SNAPSHOT_VERSION) {
    throw new InputError(
      position,
      `this snapshot has format version ${JSON.stringify(document.version)}, and this unmoor reads up to ${SNAPSHOT_VERSION}; upgrade unmoor`,
    );
  }
  const { server, context, takenAt, discovery, answers, entries } = checked(version1, document, position);
  const snapshot = new Snapshot({ source: 'cluster', server, context }, Date.parse(takenAt), discovery);
  // The file may have been written by a release that hid less.
  const redact = redactor(catalogue);
  const put = ({ object, whole, seen }: z.infer<typeof entry>, at: Position): void =>
    snapshot.put(redact(toStoredObject(object, at)), whole, seen);
  for (const each of entries) put(each, position);
  for (const answer of answers) snapshot.record(answer);
  return { snapshot, add: (value, at) => put(checked(entry, value, at), at) };
}

function checked<T>(schema: z.ZodType<T>, value: unknown, position: Position): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = issue?.path.length ? ` at ${issue.path.join('.')}` : '';
  throw new InputError(position, `this snapshot is damaged${place}: ${issue?.message}`);
}
