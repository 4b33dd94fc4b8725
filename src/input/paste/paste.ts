// Takes a paste apart: whole objects, what it shows of others, Helm's releases, logs and errors. The rest is prose.
import { InputError } from '../../model/errors.ts';
import { stringifyExactly } from '../../model/exact-json.ts';
import type { ShownRelease } from '../../model/excerpt.ts';
import { stringAt } from '../../model/fields.ts';
import type { LogRecord } from '../../model/log.ts';
import { type DumpedLog, plainText, type Reading, readAt, type SourceDocument } from '../documents.ts';
import { lineCounter } from '../lines.ts';
import { isLogLine, parseLog } from '../logs.ts';
import { pastedYamlAt } from '../pasted-yaml.ts';
import { type Command, commandIn } from './command.ts';
import { DESCRIPTION, described, eventsIn, lengthOfDescription } from './describe.ts';
import { salvageJson, salvageYaml, sightingsIn } from './fragments.ts';
import { releaseInRow, releaseInStatus, releasesInValue } from './helm.ts';
import { EVENT_AGE, type Sighting } from './sighting.ts';
import { HEADING, rowOf } from './tables.ts';

/** Each piece comes with the command that it is the output of, if the paste shows that. */
export type Piece = { command?: Command } & (
  | { type: 'document'; document: SourceDocument }
  | { type: 'sighting'; sighting: Sighting }
  | { type: 'release'; release: ShownRelease }
  | { type: 'log'; records: LogRecord[] }
  | { type: 'container-log'; log: DumpedLog }
  /** An error, a command's other output, or prose. With `isData`, a line of an object that was read as well as it could be. */
  | { type: 'line'; text: string; isData?: boolean }
  /** An object that could be read only in part. */
  | { type: 'damage'; error: InputError }
);

const FENCE = /^\s*(```|~~~)/;
const EVENT_HEAD = new RegExp(String.raw`^\s*(Normal|Warning|Error)\s+\w+\s+${EVENT_AGE}\s*$`);
const JSON_LINE = /^\s*("|[{}[\]]|\.{3}|…)/;
const JSON_FRAGMENT = /^\s*"\w+": /;
const YAML_FRAGMENT = /^[ -]*((deletionTimestamp|conditions|info|chart):|phase: Terminating)/m;
const OF_AN_OBJECT = /^\W*(metadata|items|deletionTimestamp)\W*:|"(metadata|items)":/m;
/** What the journal, stern, a CI job or a sentence puts before a line of a log. A YAML key or a time is no tag. */
const LOG_TAG =
  /^(?: +(?=\* ))?(?!(?:- )?\w+: |\d{4}-\d\d-\d\dT)[^\s{"][^\n{"]{0,300}?[ `](?=[IWEF]\d{4} \d\d:\d\d:\d\d\.|\{"(?:level|ts|time|severity)":|time="\d{4}-)/gm;
/** A line this long is data, and no pattern is tried on it. */
const LONGEST_LINE = 20_000;

export function piecesOf(pasted: string, file: string): Piece[] {
  return new PasteReader(unquoted(plainText(pasted)), file).read();
}

/** Without the margins of Markdown's quotes and Terraform's boxes, and the bold, backticks and tags of a line. */
function unquoted(text: string): string {
  return text
    .replace(/^(?:(?:> ?)+|[│┃] ?)/gm, '')
    .replace(/^( *)\*\*(\S.*?)\*\*/gm, '$1$2')
    .replace(/^`+(?=[^`\n]*[ :])(.*?)`*$/gm, '$1')
    .replace(/(?<=[^`\s])```$/gm, '')
    .replace(/^(<\/?(pre|code)>)+|(<\/?(pre|code)>)+$|(?<=["}])`$/gm, '')
    .replace(LOG_TAG, '');
}

class PasteReader {
  readonly #source: Reading;
  readonly #lines: string[];
  /** The offset of each line, and of the end. */
  readonly #starts = [0];
  readonly #pieces: Piece[] = [];
  #command: Command | undefined;
  #heading: string | undefined;
  #hasOutput = false;
  /** The lines before these have been tried as a description, and as YAML. To try each again would take quadratic time. */
  readonly #tried = { description: 0, yaml: 0 };

  constructor(text: string, file: string) {
    this.#source = { text, file, lineAt: lineCounter(text), aliases: { expansion: 0 } };
    this.#lines = text.split('\n').map((line) => {
      this.#starts.push((this.#starts.at(-1) ?? 0) + line.length + 1);
      return line.slice(0, LONGEST_LINE);
    });
  }

  read(): Piece[] {
    for (let at = 0; at < this.#lines.length; ) {
      const framed = this.#frame(at);
      at +=
        framed ||
        this.#log(at) ||
        this.#description(at) ||
        this.#wrappedEvent(at) ||
        this.#row(at) ||
        this.#data(at) ||
        this.#other(at);
      if (!framed) this.#hasOutput = true;
    }
    return this.#pieces;
  }

  // Each of these gives the number of lines that it took, or 0 if the line at `at` is not for it.

  #frame(at: number): number {
    const line = this.#line(at);
    const command = isLogLine(line) ? undefined : commandIn(line);
    const isFence = FENCE.test(line);
    if (!command && !isFence && line.trim() !== '') return 0;
    // A command may stand above the fence that holds its output.
    if (command || (isFence && this.#hasOutput)) [this.#command, this.#hasOutput] = [command, false];
    this.#heading = undefined;
    return 1;
  }

  #log(start: number): number {
    if (!isLogLine(this.#line(start))) return 0;
    const goesOn = (line: string): boolean =>
      isLogLine(line) || (/^(\t| >|Traceback|\s+File ")/.test(line) && !commandIn(line) && !DESCRIPTION.test(line));
    let end = start + 1;
    const isInTraceback = (): boolean =>
      /^(Traceback|\s+File "| {4})/.test(this.#line(end - 1)) && /\S/.test(this.#line(end));
    let hasTraceback = false;
    for (; end < this.#lines.length && (goesOn(this.#line(end)) || (hasTraceback && isInTraceback())); end++)
      hasTraceback ||= this.#line(end).startsWith('Traceback');
    this.#add({ type: 'log', records: parseLog(this.#lines.slice(start, end).join('\n')) });
    return end - start;
  }

  #description(start: number): number {
    if (start < this.#tried.description || !DESCRIPTION.test(this.#line(start))) return 0;
    const end = this.#beforeCommand(start, start + lengthOfDescription(this.#lines, start));
    const lines = this.#lines.slice(start, end);
    const sightings = described(lines, this.#command, Date.now());
    this.#tried.description = end;
    if (sightings.length === 0) return 0;
    for (const sighting of sightings) this.#add({ type: 'sighting', sighting });
    for (const text of lines) this.#add({ type: 'line', text, isData: true });
    return end - start;
  }

  /** An Event that a narrow window or a person has broken after its age. */
  #wrappedEvent(start: number): number {
    if (!EVENT_HEAD.test(this.#line(start))) return 0;
    const goesOn = (line: string): boolean =>
      /\S/.test(line) && !FENCE.test(line) && !commandIn(line) && !/^\s*(Normal|Warning|Error)\s/.test(line);
    let end = start + 1;
    while (goesOn(this.#line(end))) end++;
    const events = eventsIn([
      this.#lines
        .slice(start, end)
        .map((line) => line.trim())
        .join(' '),
    ]);
    this.#add({ type: 'sighting', sighting: { showsDeletion: false, fields: {}, events } });
    return end - start;
  }

  #row(at: number): number {
    const line = this.#line(at);
    const release = releaseInRow(line, this.#command) ?? releaseInStatus(this.#lines, at, this.#command);
    const events = eventsIn([line]);
    const sighting =
      events.length > 0 ? { showsDeletion: false, fields: {}, events } : rowOf(line, this.#heading, this.#command);
    if (HEADING.test(line)) this.#heading = line;
    else if (release) this.#add({ type: 'release', release });
    else if (sighting) this.#add({ type: 'sighting', sighting });
    else return 0;
    return 1;
  }

  #data(start: number): number {
    if (start < this.#tried.yaml) return 0;
    const at = this.#starts[start] ?? 0;
    if (JSON_FRAGMENT.test(this.#line(start))) return this.#salvagedJson(start);
    const pasted = pastedYamlAt(this.#source.text, at);
    if (pasted) return this.#yaml(start, this.#beforeCommand(start, this.#indexAt(pasted.end)));
    try {
      const { document, log, end } = readAt(this.#source, at);
      if (log) this.#add({ type: 'container-log', log });
      else if (document) this.#value(document);
      else return 0;
      let next = end;
      // Several values may share a line.
      while (/[{[]/.test(this.#source.text[next] ?? '')) {
        const more = readAt(this.#source, next);
        if (more.document) this.#value(more.document);
        next = more.end;
      }
      return Math.max(1, this.#indexAt(next) - start);
    } catch (error) {
      if (!(error instanceof InputError) || !JSON_LINE.test(this.#line(start))) throw error;
      return this.#salvagedJson(start, error);
    }
  }

  #yaml(start: number, end: number): number {
    const text = this.#source.text.slice(this.#starts[start], this.#starts[end]);
    const source = { ...this.#source, text, lineAt: lineCounter(text, start + 1) };
    const { body = '' } = pastedYamlAt(text, 0) ?? {};
    this.#tried.yaml = end;
    try {
      const { document } = readAt(source, 0);
      if (document && !/^metadata:\s*\n\w/m.test(body)) this.#value(document);
      else if (document || YAML_FRAGMENT.test(body)) this.#salvaged(salvageYaml(body));
      // `error: …` looks like YAML too.
      else return 0;
    } catch (error) {
      if (!(error instanceof InputError) || text.includes('\0')) throw error;
      if (OF_AN_OBJECT.test(body)) this.#add({ type: 'damage', error });
      this.#salvaged(salvageYaml(body));
    }
    // kubectl's errors and logs may have got between its lines.
    const margin = this.#line(start).search(/\S/);
    for (const text of this.#lines.slice(start, end)) {
      const isBeside = text.search(/\S/) <= margin;
      if (isBeside && isLogLine(text)) this.#add({ type: 'log', records: parseLog(text) });
      else if (isBeside && /^\s*error\b/i.test(text)) this.#add({ type: 'line', text });
    }
    return Math.max(1, end - start);
  }

  #salvagedJson(start: number, error?: InputError): number {
    let end = start + 1;
    while (JSON_LINE.test(this.#line(end)) && !/^\{\s*$/.test(this.#line(end)) && !isLogLine(this.#line(end))) end++;
    const text = this.#source.text.slice(this.#starts[start], this.#starts[end]);
    if (error && OF_AN_OBJECT.test(text)) this.#add({ type: 'damage', error });
    this.#salvaged(salvageJson(text));
    for (const line of this.#lines.slice(start, end)) this.#add({ type: 'line', text: line, isData: true });
    return end - start;
  }

  #other(at: number): number {
    this.#add({ type: 'line', text: this.#line(at) });
    return 1;
  }

  #value(document: SourceDocument): void {
    const releases = releasesInValue(document.value, this.#command);
    for (const release of releases) this.#add({ type: 'release', release });
    const entry = stringAt(document.value, 'msg') && stringifyExactly(document.value);
    if (entry) this.#add({ type: 'log', records: parseLog(entry) });
    else if (stringAt(document.value, 'kind') === 'Status')
      this.#add({ type: 'line', text: `Error: ${stringAt(document.value, 'message') ?? ''}` });
    else if (releases.length === 0) this.#add({ type: 'document', document });
  }

  #salvaged(value: unknown): void {
    const releases = releasesInValue(value, this.#command);
    for (const release of releases) this.#add({ type: 'release', release });
    if (releases.length > 0) return;
    for (const sighting of sightingsIn(value)) this.#add({ type: 'sighting', sighting });
  }

  #add(piece: Piece): void {
    this.#pieces.push({ ...piece, command: this.#command });
  }

  #line(at: number): string {
    return this.#lines[at] ?? '';
  }

  /** The first line that begins at or after this offset. */
  #indexAt(offset: number): number {
    const line = this.#source.lineAt(Math.min(offset, this.#source.text.length)) - 1;
    return (this.#starts[line] ?? 0) < offset ? line + 1 : line;
  }

  /** A command that is indented further is part of the output, as in a script that a ConfigMap holds. */
  #beforeCommand(start: number, end: number): number {
    const margin = this.#line(start).search(/\S/);
    for (let at = start + 1; at < end; at++) {
      const line = this.#line(at);
      if (line.search(/\S/) <= margin && commandIn(line)) return at;
    }
    return end;
  }
}
