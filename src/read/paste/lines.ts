// The lines of a paste that are no object, table or log. Only the exact words of Kubernetes, kubectl and Helm count
// here, as all else may be someone's prose.

import { readMessage } from '../../diagnose/pasted/messages.ts';
import type { Command } from '../../input/paste/command.ts';
import { releaseOf } from '../../input/paste/helm.ts';
import type { Piece } from '../../input/paste/paste.ts';
import { type Sighting, terminating } from '../../input/paste/sighting.ts';
import type { ShownRelease, Statement } from '../../model/excerpt.ts';
import { stringAt } from '../../model/fields.ts';
import type { Ref } from '../../model/ref.ts';
import { scrub, withholdDenial } from '../../secrets/text.ts';
import { kindOf } from './objects.ts';

/** What the namespace controller writes into each condition. */
const NAMESPACE_CONDITIONS = Object.entries({
  NamespaceContentRemaining: /Some resources are remaining: (?:\S+ has \d+ resource instances(?:, )?)+/,
  NamespaceFinalizersRemaining:
    /Some content in the namespace has finalizers remaining: (?:\S+ in \d+ resource instances(?:, )?)+/,
  NamespaceDeletionDiscoveryFailure: /Discovery failed for some groups, \d+ failing: .*APIs: [^"']+/,
  NamespaceDeletionContentFailure: /Failed to delete all resource types, \d+ remaining: .*(?=["']?,?$)/,
});
const OF_HELM =
  /another operation \(install\/upgrade\/rollback\) is in progress|has no deployed releases|cannot re-?use a name that is still in use|cannot be imported into the current release|rendered manifests contain a (new )?resource that already exists|uninstallation completed with \d+ error|(pre|post)-delete hooks? failed/;
const ERROR = /^\s*(Error from server|error:|Error:|The \w+ "[^"]+" is invalid)/;
const DELETED = /^([\w.-]+) "([^"]+)" (?:force )?deleted(?: from (\S+) namespace)?\s*$/;
const TIMED_OUT = /timed out waiting for the condition on ([\w.-]+)\/(\S+)/;
/** A command that never returns prints nothing more, so here the next words of whoever ran it have to count. */
const HANGS =
  /\^C|^(?!.*\b(?:not|no longer|without)\b|.*n't)(?:.*\b(?:hangs|hanging|hung|stuck|forever|never (?:ends?|returns?))\b|\W*ctrl.c\b)/i;
const STILL_TERMINATING = /namespaces "([^"]+)": The system is ensuring all content is removed/;
const DELETING = /^(delete|uninstall|drain)$/;
/** The server quotes the value that it rejects, which may be a whole spec or a Secret's data. */
const REJECTED_VALUE = /(Invalid|Unsupported|Duplicate) value: (?!"v\d\w*":).*(?=: [^:]*$)/;

export function readLines(pieces: readonly Piece[]): {
  sightings: Sighting[];
  statements: Statement[];
  releases: ShownRelease[];
} {
  const sightings: Sighting[] = [];
  const statements: Statement[] = [];
  const releases: ShownRelease[] = [];
  const lines = pieces.filter((piece) => piece.type === 'line');
  // People give the command, then a sentence, then its error.
  const helms = pieces.flatMap(({ command }) => (command?.tool === 'helm' && command.name ? command : []));
  const onlyHelm =
    new Set(helms.map(({ namespace, name }) => `${namespace}/${name}`)).size === 1 ? helms[0] : undefined;
  for (const [index, { text, command, isData }] of lines.entries()) {
    const sighting = namespaceIn(text, command) ?? (isData ? undefined : hangIn(text, lines[index + 1]?.text, command));
    if (sighting) sightings.push(sighting);
    if (sighting || isData) continue;
    // A list of reasons comes on the lines below.
    const reasons = /invalid: *$|occurred: *$/.test(text) ? (lines[index + 1]?.text.replace(/^\s*\*/, '') ?? '') : '';
    const isOfDeletion = DELETING.test(command?.verb ?? '') || /error when deleting /.test(text);
    const said = (text + reasons).trim();
    const isFailedDeletion =
      isOfDeletion && ERROR.test(said) && !/not found|Unauthorized|logged in|User "|connect/i.test(said);
    const isTelling = !OF_HELM.test(said) && readMessage(said, isOfDeletion) !== undefined;
    if (!isTelling && !isFailedDeletion && !OF_HELM.test(said)) continue;
    const subject = subjectOf(command);
    const safe = harmless(said, subject);
    if (!isTelling && (OF_HELM.test(said) || command?.tool === 'helm'))
      releases.push(releaseIn(safe, command ?? onlyHelm));
    else statements.push({ source: 'output', text: safe, subject, isOfDeletion });
  }
  statements.push(...stillListed(pieces));
  // Helm runs within operators and CI jobs too.
  for (const { message, error } of pieces.flatMap((piece) => (piece.type === 'log' ? piece.records : []))) {
    const said = [error ?? '', message].find((text) => OF_HELM.test(text));
    if (said) releases.unshift(releaseIn(harmless(said, undefined), undefined));
  }
  return { sightings, statements, releases };
}

/** Most tables do not show a deletion, so people show the command that asked for it. */
function stillListed(pieces: readonly Piece[]): Statement[] {
  const deleted = new Map<string, Statement>();
  return pieces.flatMap((piece) => {
    if (piece.command?.verb === 'apply' || piece.command?.verb === 'create') deleted.clear();
    const [text, type, name = '', namespace = piece.command?.namespace] =
      (piece.type === 'line' && DELETED.exec(piece.text.trim())) || [];
    if (text && type) {
      const subject = { ...kindOf(type), name, namespace };
      deleted.set(`${subject.kind} ${name}`, { source: 'output', text, subject, isStillListed: true });
    }
    if (piece.type !== 'sighting' || piece.sighting.showsDeletion || piece.sighting.events?.length) return [];
    const { type: listed = piece.command?.type, fields } = piece.sighting;
    return (listed && deleted.get(`${kindOf(listed).kind} ${stringAt(fields, 'metadata.name')}`)) || [];
  });
}

function releaseIn(error: string, command: Command | undefined): ShownRelease {
  const name = /"([\w.-]+)" has no deployed releases/.exec(error)?.[1];
  return { ...releaseOf(command), ...(name && { name }), error };
}

function namespaceIn(text: string, command: Command | undefined): Sighting | undefined {
  const conditions = NAMESPACE_CONDITIONS.flatMap(([type, pattern]) => {
    const message = pattern.exec(text)?.[0];
    return message ? { type, status: 'True', message } : [];
  });
  if (conditions.length === 0) return undefined;
  const namespace = terminating(
    'namespace',
    /^(ns|namespaces?)$/.test(command?.type ?? '') ? command?.name : undefined,
  );
  return { ...namespace, fields: { ...namespace.fields, status: { conditions } } };
}

/** kubectl prints "deleted" once it has asked, and then waits. */
function hangIn(text: string, next: string | undefined, command: Command | undefined): Sighting | undefined {
  const [, type, name, namespace = command?.namespace] = DELETED.exec(text.replace(/\^C.*/, '').trim()) ?? [];
  const waitedInVain = /\^C/.test(text) || HANGS.test(next ?? '') || TIMED_OUT.exec(next ?? '')?.[2] === name;
  if (type && waitedInVain) return terminating(type, name, namespace);
  const [, plural, awaited] = (command?.verb === 'delete' && TIMED_OUT.exec(text)) || [];
  if (plural) return terminating(plural, awaited, command?.namespace);
  const changed = /Detected changes to resource (\S+) which is currently being deleted/.exec(text)?.[1];
  const [applied, appliedName] = next?.trim().split(/[/ ]/) ?? [];
  if (changed) return { ...terminating('', changed), type: appliedName === changed ? applied : undefined };
  const refused = STILL_TERMINATING.exec(text)?.[1];
  return refused ? terminating('namespace', refused) : undefined;
}

function subjectOf(command: Command | undefined): Ref | undefined {
  if (!command?.type || !command.name) return undefined;
  return { ...kindOf(command.type), name: command.name, namespace: command.namespace };
}

function harmless(text: string, subject: Ref | undefined): string {
  const bare = text.replace(REJECTED_VALUE, '$1 value');
  return scrub(subject && subject.kind !== 'Secret' ? bare : withholdDenial(bare));
}
