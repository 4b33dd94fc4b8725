import { SECOND } from '../../model/duration.ts';
import { type Fields, isRecord } from '../../model/fields.ts';
import type { Command } from './command.ts';
import { fragmentOf } from './fragments.ts';
import { type Entry, fieldsOf, KEY_LINE, outline } from './outline.ts';
import {
  EVENT_AGE,
  parseAge,
  type ShownEvent,
  type Sighting,
  SOME_TIME,
  shown,
  TELLS_OF_DELETION,
} from './sighting.ts';

/** Where a description, or the part of one that someone copied, may begin. */
export const DESCRIPTION =
  /^\s*(Name|Namespace|Labels|Annotations|API Version|Kind|Metadata|Spec|Status|Conditions|Events|Finalizers|(Creation|Deletion) Timestamp|Deletion Grace Period Seconds):(\s|$)/;
const ELSEWHERE = /^\s*(```|~~~|Name:\s|(Error|error|Warning|NAME):|Error from server)/;
const ELISION = /^\s*[[(<]?(\.{3,}|…|snip)[\])>]?\s*$/;
const EVENT = new RegExp(String.raw`^(Normal|Warning|Error)\s+(\S+)\s+${EVENT_AGE}\s+(?:(\S+(?:, \S+)?)\s{2,})?(.+)$`);
const OF_KUBERNETES = /^\s*(API Version|Events|Conditions|Finalizers):/;
const DATE = String.raw`\w{3}, \d\d \w{3} \d{4} [\d:]{8} [-+]\d{4}`;
const CONDITION = new RegExp(
  String.raw`^([\w./-]+)\s+(True|False|Unknown)\b(?:\s+${DATE}){0,2}(?:\s+(\w+))?(?:\s+(.+))?$`,
);

/** The keys by which each of Kubernetes' own kinds is known, as their descriptions do not name it. */
const SIGNATURES: [type: string, key: RegExp][] = [
  ['persistentvolume', /^(Claim|Reclaim Policy)$/],
  ['persistentvolumeclaim', /^(Used By|Mounted By|Volume)$/],
  ['node', /^(Unschedulable|Non-terminated Pods|Taints)$/],
  ['pod', /^(Node|QoS Class|Termination Grace Period)$/],
  ['service', /^(Session Affinity|LoadBalancer Ingress|IP Families)$/],
  ['deployment', /^StrategyType$/],
];

/** How many lines from `start` on belong to the description that begins there. */
export function lengthOfDescription(lines: readonly string[], start: number): number {
  const margin = lines[start]?.search(/\S/) ?? 0;
  let end = start + 1;
  for (; end < lines.length; end++) {
    const line = lines[end] ?? '';
    if (line.trim() === '' || line.search(/\S/) > margin || ELISION.test(line)) continue;
    if (ELSEWHERE.test(line) && !/^\s*(Owner References|API Version|Kind|Controller):/.test(lines[end - 1] ?? ''))
      break;
    const isKey = KEY_LINE.test(line) && /^\s*[A-Z]/.test(line);
    const followsBlank = lines[end - 1]?.trim() === '';
    // A message may run over several lines, and a paste may have lost its indentation.
    const goesOn = /^\s*\S+$/.test(line) || EVENT.test(line.trim()) || /^\s*(Type|-+) /.test(line);
    const isMessage = /^\s+Message:/.test(lines[end - 1] ?? '');
    if (followsBlank ? !DESCRIPTION.test(line) : !(isKey || goesOn || isMessage || CONDITION.test(line.trim()))) break;
  }
  return end - start;
}

/** Nothing, if these lines only look like a description. */
export function described(lines: readonly string[], command: Command | undefined, now: number): Sighting[] {
  const entries = outline(lines.filter((line) => !ELISION.test(line)));
  const at = (key: string): Entry | undefined => entries.find((entry) => entry.key === key);
  const events = eventsIn(at('Events')?.lines ?? []);
  const head = {
    name: shown(at('Name')?.value),
    namespace: shown(at('Namespace')?.value),
    labels: pairsIn(at('Labels'), '='),
    annotations: pairsIn(at('Annotations'), ': '),
  };
  if (isOfCustomObject(entries)) {
    // Where the indentation is lost, later keys of the same name are those of owners and conditions.
    const { name: _, namespace: __, labels, annotations, events: ___, ...body } = fieldsOf(entries.toReversed());
    const sighting = fragmentOf({ ...body, metadata: { ...(isRecord(body.metadata) && body.metadata), ...head } });
    return sighting && (command?.type || sighting.showsDeletion || lines.some((line) => OF_KUBERNETES.test(line)))
      ? [{ ...sighting, events }]
      : [];
  }
  const type = builtInType(entries);
  const isTerminating = /^Terminating/.test(at('Status')?.value ?? '');
  if (!type && !isTerminating && events.length === 0 && !(at('Labels') && at('Annotations'))) return [];
  const fields = builtInFields(at, type, now);
  const users = at('Used By') ?? at('Mounted By');
  const sighting: Sighting = {
    type,
    showsDeletion: isTerminating || (TELLS_OF_DELETION.test(type ?? '') && at('Status') !== undefined),
    fields: { ...fields, metadata: { ...fields.metadata, ...head } },
    events,
    usedBy: users && [users.value, ...users.lines].filter((name) => /^[a-z\d][a-z\d.-]*$/.test(name)),
  };
  return [sighting, ...podsOn(head.name, at('Non-terminated Pods'))];
}

function isOfCustomObject(entries: readonly Entry[]): boolean {
  return entries.some(
    ({ key, value, children }) =>
      /^(API Version|Metadata|Spec|Deletion Timestamp)$/.test(key) ||
      (/^(Status|Conditions)$/.test(key) && children.length > 0) ||
      (key === 'Finalizers' && !value),
  );
}

function builtInType(entries: readonly Entry[]): string | undefined {
  const signed = SIGNATURES.find(([, pattern]) => entries.some(({ key }) => pattern.test(key)))?.[0];
  const text = entries.map(({ key, value, lines }) => `${key}: ${value} ${lines.join(' ')}`).join('\n');
  const isNamespace =
    /^Conditions:.* Namespace[A-Z]/m.test(text) ||
    (/^Status: (Active|Terminating) (?!\()/m.test(text) && !/^Namespace:/m.test(text));
  return signed ?? (isNamespace ? 'namespace' : undefined);
}

function builtInFields(
  at: (key: string) => Entry | undefined,
  type: string | undefined,
  now: number,
): Fields & { metadata: Fields } {
  const text = (key: string): string | undefined => shown(at(key)?.value);
  const under = (entry: Entry | undefined, key: string): string | undefined =>
    shown(entry?.children.find((child) => child.key === key)?.value);
  const [phase, detail] = /^(\w+)(?: \((.*)\))?/.exec(text('Status') ?? '')?.slice(1) ?? [];
  const grace = parseAge(text('Termination Grace Period'));
  // A Pod's deletion time is the end of its grace period, and kubectl has no age for a time to come.
  const age = detail?.includes('<invalid>')
    ? -(grace ?? SECOND)
    : /^lasts/.test(detail ?? '')
      ? parseAge(detail)
      : undefined;
  const deletionTimestamp = age === undefined ? SOME_TIME : new Date(now - age).toISOString();
  const [claimNamespace, claimName] = text('Claim')?.split('/') ?? [];
  const volumes = at('Volumes')?.children.flatMap((volume) => {
    const claimName = under(volume, 'ClaimName');
    return claimName ? { name: volume.key, persistentVolumeClaim: { claimName } } : [];
  });
  const specs: Record<string, Fields> = {
    pod: { nodeName: text('Node')?.split('/')[0], volumes },
    node: { unschedulable: text('Unschedulable') === 'true' },
    persistentvolumeclaim: { volumeName: text('Volume') },
    persistentvolume: {
      claimRef: claimName && { namespace: claimNamespace, name: claimName },
      persistentVolumeReclaimPolicy: text('Reclaim Policy'),
      csi: under(at('Source'), 'VolumeHandle') && {
        driver: under(at('Source'), 'Driver'),
        volumeHandle: under(at('Source'), 'VolumeHandle'),
      },
    },
  };
  return {
    metadata: {
      finalizers: /^\[(.*)\]$/
        .exec(text('Finalizers') ?? '')?.[1]
        ?.split(' ')
        .filter(Boolean),
      ...(phase === 'Terminating' && { deletionTimestamp, deletionGracePeriodSeconds: grace && grace / SECOND }),
    },
    spec: specs[type ?? ''],
    status: { phase, conditions: conditionsIn(at('Conditions')?.lines ?? []) },
  };
}

function pairsIn(entry: Entry | undefined, separator: string): Fields | undefined {
  const pairs = [entry?.value ?? '', ...(entry?.lines ?? [])].flatMap((line) => {
    const [key = '', ...value] = line.split(separator);
    return value.length > 0 && /^[\w./-]+$/.test(key) ? [[key, value.join(separator).trim()]] : [];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function conditionsIn(lines: readonly string[]): Fields[] {
  return lines.flatMap((line) => {
    const [, type, status, reason, message] = CONDITION.exec(line) ?? [];
    return type ? { type, status, reason, message } : [];
  });
}

export function eventsIn(lines: readonly string[]): ShownEvent[] {
  return lines.flatMap((line) => {
    const [, type, reason = '', age, count = 1, from, message = ''] = EVENT.exec(line.trim()) ?? [];
    return type ? { type, reason, age: parseAge(age), count: Number(count), from: from?.split(',')[0], message } : [];
  });
}

function podsOn(nodeName: string | undefined, table: Entry | undefined): Sighting[] {
  return (table?.lines ?? []).flatMap((line) => {
    const [, namespace, name] = /^([a-z\d][a-z\d-]*)\s+([a-z\d][a-z\d.-]*)\s+\d/.exec(line) ?? [];
    const fields = { metadata: { name, namespace }, spec: { nodeName } };
    return name ? { type: 'pod', showsDeletion: false, isAside: true, fields } : [];
  });
}
