// Sorts the pieces of one paste: whole objects are a dump, and the rest is what it shows besides.

import { isOfCluster } from '../../diagnose/pasted/statements.ts';
import { type SourceDocument, whyNothing } from '../../input/documents.ts';
import type { Command } from '../../input/paste/command.ts';
import { sightingsIn } from '../../input/paste/fragments.ts';
import type { Piece } from '../../input/paste/paste.ts';
import type { Sighting } from '../../input/paste/sighting.ts';
import { InputError } from '../../model/errors.ts';
import type { ShownRelease, Statement } from '../../model/excerpt.ts';
import { type Fields, isRecord, stringAt, valueAt } from '../../model/fields.ts';
import type { LogRecord } from '../../model/log.ts';
import { scrubRecord } from '../../secrets/recording.ts';
import { type Contents, contentsOfDump, isList, itemsOf } from '../dump.ts';
import { withKindOf } from '../pasted-kind.ts';
import { pairsIn } from '../targets.ts';
import { readLines } from './lines.ts';
import { merged } from './objects.ts';

export interface Paste {
  contents: Contents;
  sightings: Sighting[];
  releases: ShownRelease[];
  statements: Statement[];
  records: LogRecord[];
  /** Why some of it could not be read. */
  damage: InputError[];
}

export function readPaste(pieces: Piece[], source: { text: string; file: string }, target: readonly string[]): Paste {
  const whole: SourceDocument[] = [];
  const paste: Paste = {
    contents: { objects: [] },
    sightings: [],
    releases: [],
    statements: [],
    records: [],
    damage: [],
  };
  const asked = askedFor(target);
  let last: { sighting: Sighting; command?: Command } | undefined;
  const see = (sighting: Sighting, command: Command | undefined): void => {
    if (last && last.command === command && continues(last.sighting, sighting)) {
      Object.assign(last.sighting, merged(last.sighting, sighting));
      return;
    }
    last = {
      sighting: identified(sighting, command?.name || command?.type ? command : { ...asked, ...command }),
      command,
    };
    paste.sightings.push(last.sighting);
  };
  for (const piece of pieces) {
    if (piece.type === 'sighting') see(piece.sighting, piece.command);
    else if (piece.type === 'release') paste.releases.push(piece.release);
    else if (piece.type === 'damage') paste.damage.push(piece.error);
    else if (piece.type === 'log')
      paste.records = paste.records.concat(piece.records.map(withSubject).map(scrubRecord));
    else if (piece.type === 'document') {
      const [document = piece.document] = asked ? withKindOf(target, [piece.document]) : [];
      const problem = whyNotWhole(document, asked !== undefined);
      if (!problem) whole.push(document);
      else for (const sighting of sightingsIn(piece.document.value)) see(sighting, piece.command);
      if (problem instanceof InputError && isList(document.value)) paste.damage.push(problem);
    }
  }
  // An answer about one object must not rest on a part of it.
  if (asked && paste.damage[0]) throw paste.damage[0];

  const said = readLines(pieces);
  paste.sightings = [...paste.sightings.filter(isOfKubernetes), ...said.sightings];
  paste.statements = said.statements;
  paste.releases.push(...said.releases);
  paste.contents = {
    ...contentsOfDump(whole),
    logs: pieces.flatMap((it) => (it.type === 'container-log' ? it.log : [])),
  };
  const hasLog =
    paste.records.some(isOfCluster) || pieces.some((it) => it.type === 'log' && it.command?.verb === 'logs');
  if (whole.length + paste.sightings.length + paste.releases.length + paste.statements.length > 0 || hasLog)
    return paste;
  const hasCommand = pieces.some(({ command }) => command && command.tool !== 'other');
  const problem = whyNothing(source.text, hasCommand ? 'shows no object, and no error that tells of one' : NOTHING);
  throw paste.damage[0] ?? new InputError({ file: source.file }, problem);
}

const NOTHING = "holds nothing of Kubernetes: no objects, no output of kubectl or Helm, and no controller's log";

/** Older releases of controller-runtime name the controller in the logger, and the object in `request`. */
function withSubject(record: LogRecord): LogRecord {
  const controller = /^(?:controller-runtime\.manager\.)?controllers?\.(\w+)$/.exec(String(record.fields.logger))?.[1];
  const { request } = record.fields;
  const [, namespace = stringAt(request, 'Namespace'), name = stringAt(request, 'Name')] =
    /^([\w-]*)\/([\w.-]+)$/.exec(String(request)) ?? [];
  return { ...record, fields: { controller, name, namespace: namespace || undefined, ...record.fields } };
}

/** Any program may have a `status`. */
function isOfKubernetes({ type, fields, events = [] }: Sighting): boolean {
  const marks = ['kind', 'metadata.name', 'metadata.finalizers', 'metadata.deletionTimestamp', 'status.conditions'];
  return type !== undefined || events.length > 0 || marks.some((path) => valueAt(fields, path));
}

function askedFor(target: readonly string[]): Pick<Command, 'type' | 'name'> | undefined {
  const [[type, name] = []] = target.length > 0 ? pairsIn(target) : [];
  return type ? { type, name } : undefined;
}

/** Whoever edits an object for a paste drops its UID first. */
function whyNotWhole(document: SourceDocument, mayLackUid: boolean): InputError | 'edited' | undefined {
  const { value } = document;
  if (!isList(value) && !(isRecord(value) && 'metadata' in value && (mayLackUid || stringAt(value, 'metadata.uid'))))
    return 'edited';
  try {
    itemsOf(document);
    return undefined;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return Array.isArray(value) && !value.some((item) => isRecord(item) && 'metadata' in item) ? 'edited' : error;
  }
}

/** Cuts and dots break one object's text into several fragments, which have no field in common. */
function continues(first: Sighting, next: Sighting): boolean {
  const keysOf = ({ fields }: Sighting): string[] =>
    Object.entries(fields).flatMap(([key, value]) =>
      isRecord(value)
        ? Object.keys(value).flatMap((inner) => (value[inner] ? `${key}.${inner}` : []))
        : value
          ? key
          : [],
    );
  const isHeadless = !next.type && !next.fields.kind && !stringAt(next.fields, 'metadata.name');
  return isHeadless && !keysOf(next).some((key) => keysOf(first).includes(key));
}

/** The command above an output says what the output leaves out. */
function identified(sighting: Sighting, command: Partial<Command> | undefined): Sighting {
  const metadata = sighting.fields.metadata as Fields | undefined;
  const isMeant = command?.tool !== 'helm' && (!command?.name || (metadata?.name ?? command.name) === command.name);
  if (!command || !isMeant || sighting.isAside) return sighting;
  const { name = command.name, namespace = command.namespace } = metadata ?? {};
  const type = /^(ev|events?)$/.test(command.type ?? '') ? undefined : command.type;
  return {
    ...sighting,
    type: sighting.type ?? type,
    fields: { ...sighting.fields, metadata: { ...metadata, name, namespace } },
  };
}
