// The tables of `kubectl get` and `kubectl events`, also after `grep` has taken their headings.
import type { Fields } from '../../model/fields.ts';
import type { Command } from './command.ts';
import { AGE, EVENT_AGE, LEAVING, parseAge, type Sighting, SOME_TIME, shown, TELLS_OF_DELETION } from './sighting.ts';

type Cells = Record<string, string | undefined>;

export const HEADING = /^\s*(NAMESPACE\s+)?NAME(\s+[A-Z][A-Z\d()/_.%-]*)+\s*$/;

const START = String.raw`^(?:(?<NAMESPACE>[a-z\d][a-z\d-]*)\s+)?(?<NAME>[a-z\d][\w./:-]*)\s+`;
const MODES = String.raw`R[WO][OX]\S*`;
const row = (columns: string): RegExp => new RegExp(`${START}${columns.replaceAll(' ', String.raw`\s+`)}`);

/** Kubernetes' own kinds, by the shape of a row. That needs no heading, and survives the loss of the alignment. */
const ROWS: [type: string, pattern: RegExp][] = [
  [
    'pod',
    row(
      String.raw`\d+/\d+ (?<STATUS>[A-Z]\S+) \d+(?: \(\S+ ago\))? ${AGE}(?: (?:<none>|[\da-f.:]+) (?<NODE>[\w.<>-]+))?`,
    ),
  ],
  [
    'persistentvolume',
    row(String.raw`\d\S* ${MODES} (?<POLICY>Retain|Delete|Recycle) (?<STATUS>\w+)(?: (?<CLAIM>[\w-]+/\S+))?`),
  ],
  ['persistentvolumeclaim', row(String.raw`(?<STATUS>Bound|Terminating|Lost) (?<VOLUME>\S+) \d\S* ${MODES}`)],
  ['node', row(String.raw`(?<STATUS>(?:Ready|NotReady|Unknown)(?:,SchedulingDisabled)?) \S+ ${AGE}(?: v\d|$| <)`)],
  [
    'volumeattachments.storage.k8s.io',
    row(String.raw`(?<ATTACHER>[\w-]+\.[\w.-]+) (?<PV>[\w.-]+) (?<NODE>[\w.-]+) (?:true|false) ${AGE}$`),
  ],
  [
    'apiservice',
    row(String.raw`(?<SERVICE>Local|[\w-]+/[\w-]+) (?<AVAILABLE>True|False)(?: \((?<REASON>\w+)\))? ${AGE}$`),
  ],
  [
    'namespace',
    new RegExp(String.raw`^(?<NAME>(?:namespace/)?[a-z\d][a-z\d-]*)\s+(?<STATUS>Active|Terminating)\s+${AGE}(\s|$)`),
  ],
];
const EVENT_ROW = new RegExp(
  String.raw`^(?:([a-z\d-]+)\s+)??${EVENT_AGE}\s+(Normal|Warning|Error)\s+(\S+)\s+([\w.-]+)/(\S+)\s+(.+)$`,
);

/** What a line shows, if it is a row of a table. `heading` is the line that the table began with. */
export function rowOf(line: string, heading: string | undefined, command: Command | undefined): Sighting | undefined {
  const text = line.trim();
  const event = eventRow(text, command);
  if (event) return event;
  const [shape, pattern] = ROWS.find(([type, it]) => it.test(text) && mayBe(type, heading, command)) ?? [];
  const cells = pattern?.exec(text)?.groups ?? (heading ? cellsUnder(heading, line) : bareCells(text, command));
  if (!cells?.NAME || !/^[a-z\d][\w./:-]*$/.test(cells.NAME)) return undefined;
  const [name, prefix] = cells.NAME.split('/').reverse();
  const type = prefix ?? shape ?? command?.type ?? (/ VOLUME +CAPACITY/.test(heading ?? '') ? 'pvc' : undefined);
  const under = (pattern: RegExp): string | undefined => Object.entries(cells).find(([it]) => pattern.test(it))?.[1];
  // People ask for these two with `-o custom-columns`.
  const [deleted, finalizers] = [under(/^DELET(ED|ION.?(TIME|TS).*)/), under(/^FINALIZERS?$/)];
  const time = /^\d{4}-\d\d-\d\dT/.test(deleted ?? '') ? deleted : undefined;
  const isLeaving =
    time !== undefined ||
    Object.entries(cells).some(([column, cell]) => !/NAME/.test(column) && LEAVING.test(cell ?? ''));
  // Other programs print tables too.
  if (!type && !isLeaving && !/\b(AGE|FINALIZERS)\b/.test(heading ?? '')) return undefined;
  const metadata = {
    name,
    namespace: shown(cells.NAMESPACE) ?? command?.namespace,
    deletionTimestamp: isLeaving ? (time ?? SOME_TIME) : undefined,
    finalizers: shown(finalizers)?.match(/[^\s[\],"]+/g),
  };
  return {
    type,
    showsDeletion: isLeaving || deleted === '<none>' || TELLS_OF_DELETION.test(shape ?? ''),
    fields: { metadata, ...bodyOf(shape, cells) },
  };
}

/** A name, a phase and an age are the columns of many a custom kind too. */
function mayBe(type: string, heading: string | undefined, command: Command | undefined): boolean {
  if (type !== 'namespace') return true;
  return /^(ns|namespaces?|projects?)$/i.test(command?.type ?? 'ns') && /NAME\s+STATUS\s+AGE|^$/.test(heading ?? '');
}

function cellsUnder(heading: string, line: string): Cells | undefined {
  const columns = [...heading.matchAll(/\S+(?: \S+)*/g)];
  const isAligned =
    columns.length > 1 && columns.every(({ index }) => index === 0 || /^\s?$/.test(line[index - 1] ?? ''));
  if (isAligned) {
    const cells = columns.map(({ 0: name, index }, at) => [name, line.slice(index, columns[at + 1]?.index).trim()]);
    if (cells.some(([name, cell]) => name !== 'NAME' && cell !== '')) return Object.fromEntries(cells);
  }
  const [names, words] = [heading.trim().split(/\s+/), line.trim().split(/\s+/)];
  const isRow = words.length <= names.length && words.some((word) => new RegExp(`^${AGE}$`).test(word));
  return isRow ? Object.fromEntries(words.map((word, at) => [names[at], word])) : undefined;
}

/** With no heading, only the command tells that a line is a row. */
function bareCells(text: string, command: Command | undefined): Cells | undefined {
  const [first, ...others] = text.split(/\s{2,}/);
  const state = others.find((cell) => LEAVING.test(cell));
  if (command?.verb !== 'get' || !state) return undefined;
  const isOfAll = command.spansNamespaces;
  return isOfAll ? { NAMESPACE: first, NAME: others[0], STATUS: state } : { NAME: first, STATUS: state };
}

function bodyOf(type: string | undefined, cells: Cells): Fields {
  const status = { phase: cells.STATUS };
  const address = (cell: string | undefined): Fields | undefined => {
    const [namespace, name] = cell?.split('/') ?? [];
    return name ? { namespace, name } : undefined;
  };
  switch (type) {
    case 'pod':
      return { spec: { nodeName: shown(cells.NODE) } };
    case 'persistentvolume':
      return { spec: { claimRef: address(cells.CLAIM), persistentVolumeReclaimPolicy: cells.POLICY }, status };
    case 'persistentvolumeclaim':
      return { spec: { volumeName: cells.VOLUME }, status };
    case 'node': {
      const [ready, cordon] = cells.STATUS?.split(',') ?? [];
      const conditions = [{ type: 'Ready', status: ready === 'Ready' ? 'True' : ready }];
      return { spec: { unschedulable: cordon !== undefined }, status: { conditions } };
    }
    case 'volumeattachments.storage.k8s.io': {
      const spec = { attacher: cells.ATTACHER, nodeName: cells.NODE, source: { persistentVolumeName: cells.PV } };
      return { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', spec };
    }
    case 'apiservice': {
      const conditions = [{ type: 'Available', status: cells.AVAILABLE, reason: cells.REASON }];
      return { spec: { service: address(cells.SERVICE) }, status: { conditions } };
    }
    default:
      return {};
  }
}

function eventRow(text: string, command: Command | undefined): Sighting | undefined {
  const [, namespace = command?.namespace, age, count = 1, type, reason = '', kind, name, message = ''] =
    EVENT_ROW.exec(text) ?? [];
  if (!type) return undefined;
  const events = [{ type, reason, message, age: parseAge(age), count: Number(count) }];
  return { type: kind, showsDeletion: false, fields: { metadata: { name, namespace } }, events };
}
