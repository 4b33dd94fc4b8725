// YAML and JSON that was cut, edited or mangled on its way. Whatever is got from it proves no absence.
import { InputError } from '../../model/errors.ts';
import { parseJson } from '../../model/exact-json.ts';
import { type Fields, isRecord, recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import { LIMITS } from '../limits.ts';
import { parseYaml } from '../yaml.ts';
import type { Sighting } from './sighting.ts';

const OF_METADATA = [
  ...['name', 'namespace', 'uid', 'resourceVersion', 'selfLink', 'labels', 'annotations', 'ownerReferences'],
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds', 'finalizers'],
];
const OF_STATUS = ['conditions', 'phase'];
/** A selection begins at the first letter, so the first line alone loses its indentation. */
const TRIMMED_START = /^(\w+: +[^\s|>].*)\n( +)(?=\w+:(?: |\n))/;
const MOST_BAD_LINES = 20;
const LONGEST_REPAIRED = 1 << 20;
/** A whole line of printed JSON comes first, as the quotes within its text may have lost their backslashes. */
const JSON_TOKEN = /(?<=^\s*"[^"\n]*": )"[{[].*"(?=,?$)|"(?:[^"\\\n]|\\.)*"(\s*:)?|[{}[\]]|\b(?:true|false|\d+)\b/gm;

/** What some fields show of an object, even if they begin below its top. */
export function fragmentOf(value: unknown): Sighting | undefined {
  if (!isRecord(value)) return undefined;
  if (isCondition(value)) return fragmentOf({ conditions: [value] });
  const pick = (keys: string[]): Fields =>
    Object.fromEntries(keys.flatMap((key) => (value[key] ? [[key, value[key]]] : [])));
  const isInMetadata = ['deletionTimestamp', 'finalizers', 'resourceVersion'].some((key) => key in value);
  const metadata = { ...(isInMetadata && pick(OF_METADATA)), ...defined(value.metadata) };
  const status = { ...pick(OF_STATUS), ...defined(value.status) };
  const marks = [metadata.deletionTimestamp, metadata.finalizers, status.conditions, value.kind && metadata.name];
  if (!marks.some(Boolean) && !('metadata' in value && metadata.name) && Object.keys(status).length === 0)
    return undefined;
  const [plural, group] = resourceIn(stringAt(metadata, 'selfLink'));
  return {
    type: plural && [plural, group].filter(Boolean).join('.'),
    // Fields are printed in order, so the deletion time would be between these.
    showsDeletion: Boolean(metadata.deletionTimestamp || (metadata.creationTimestamp && metadata.name)),
    fields: { apiVersion: value.apiVersion, kind: value.kind, metadata, spec: valueAt(value, 'spec'), status },
  };
}

/** The objects in a value that may be a list, and may be incomplete. */
export function sightingsIn(value: unknown): Sighting[] {
  const items = isRecord(value) && 'items' in value ? recordsAt(value, 'items') : [value].flat();
  const isConditions = items.length > 0 && items.every(isCondition);
  return (isConditions ? [{ conditions: items }] : items).flatMap((item) => fragmentOf(item) ?? []);
}

function isCondition(value: unknown): boolean {
  return isRecord(value) && 'type' in value && /^(true|false|unknown)$/i.test(String(value.status));
}

function defined(fields: unknown): Fields {
  return Object.fromEntries(Object.entries(isRecord(fields) ? fields : {}).filter(([, it]) => it !== undefined));
}

function resourceIn(selfLink = ''): [plural?: string, group?: string] {
  const [, group, plural] =
    /^\/(?:api|apis\/([^/]+))\/[^/]+\/(?:namespaces\/[^/]+\/)?([^/]+)\/[^/]+$/.exec(selfLink) ?? [];
  return [plural, group];
}

/** The document without the lines that cannot be read. */
export function salvageYaml(yaml: string): unknown {
  if (/^metadata:\s*\n\w/m.test(yaml)) return unindented(yaml);
  const lines = yaml
    .replace(TRIMMED_START, '$2$1\n$2')
    .split('\n')
    .filter((line) => !/^\s*(- )?[[(<]?(\.{3,}|…)[\])>]?\s*$/.test(line));
  for (let tries = 0; tries < MOST_BAD_LINES && yaml.length < LONGEST_REPAIRED; tries++) {
    try {
      return parseYaml(lines.join('\n'), '');
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const at = Math.min(error.position.line ?? 1, lines.length) - 1;
      // The parser notices an open quote or a wrapped line only further down.
      const suspect = lines.findLastIndex((line, index) => index <= at && isSuspect(line));
      lines.splice(suspect >= at - 1 || (suspect >= 0 && /quote/.test(error.message)) ? suspect : at, 1);
    }
  }
  return undefined;
}

function isSuspect(line: string): boolean {
  return /^[^\s:#-][^:]*$|: (["'])(?!.*\1\s*$)/.test(line);
}

/** Markdown outside a fence loses its indentation. The fields that can be told by their names alone are left. */
function unindented(yaml: string): Fields {
  const first = (key: string, text = yaml): string | undefined =>
    new RegExp(String.raw`^\s*${key}: *["']?([^\s"']+)`, 'm').exec(text)?.[1];
  const [head = '', rest = ''] = yaml.split(/^metadata:/m);
  const [own = ''] = rest.split(/^\s*(?:ownerReferences|spec|status):/m);
  const finalizers = /^\s*finalizers:\s*\n((?:\s*[-*] +\S+\s*?\n?)+)/m.exec(own)?.[1]?.match(/(?<=[-*] +)\S+/g);
  const metadata = ['name', 'namespace', 'creationTimestamp', 'deletionTimestamp'].map((key) => [key, first(key, own)]);
  return {
    apiVersion: first('apiVersion', head),
    kind: first('kind', head),
    metadata: { ...Object.fromEntries(metadata), finalizers },
  };
}

/** Reads JSON whatever is missing at either end, and passes over what is not JSON within it. */
export function salvageJson(text: string): unknown {
  const root: Fields = {};
  const open: (Fields | unknown[])[] = [root];
  let key: string | undefined;
  const add = (value: unknown): void => {
    const parent = open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else if (parent && key !== undefined && !(key in parent)) parent[key] = value;
    key = undefined;
  };
  for (const [token, colon] of text.replace(/^\s*\{/, '').matchAll(JSON_TOKEN)) {
    if (colon) key = token.slice(1, token.lastIndexOf('"'));
    else if (token === '{' || token === '[') {
      const container = token === '{' ? {} : [];
      add(container);
      if (open.push(container) > LIMITS.nesting) return undefined;
    } else if (token !== '}' && token !== ']') add(parseJson(token) ?? token.slice(1, -1));
    else if (open.length > 1) open.pop();
  }
  return root;
}
