// A server-side apply refuses an unknown field whatever it is told, so for `--validate=warn` we drop them ourselves.

import { type Fields, isRecord, recordsAt, valueAt } from '../../model/fields.ts';
import type { Manifest } from '../../model/object.ts';
import { versionOf } from '../../model/ref.ts';

type Path = (string | number)[];

const UNDECLARED = /(?:\): |^\s+)(\..*): field not declared in schema$/gm;
const UNKNOWN = /unknown field "([^"]+)"/g;
/** `[0]`, or `[containerPort=80,protocol="TCP"]`. */
const ITEM = /^\[((?:"(?:[^"\\]|\\.)*"|[^"\]])*)\]/;
const KEY = /([^=,]+)=("(?:[^"\\]|\\.)*"|[^,]*)/g;

/**
 * The manifest without the fields that a rejection calls unknown, and those fields as the server spells them.
 * `definition` is the CRD that the set brings for it. The server may not have taken that up yet, so what it declares stays.
 */
export function withoutUnknownFields<T extends Manifest>(
  manifest: T,
  message: string,
  definition?: Manifest,
): { manifest: T; dropped: string[] } {
  const named = [
    ...[...message.matchAll(UNDECLARED)].map(([, path = '']) => path),
    ...[...message.matchAll(UNKNOWN)].map(([, path]) => `.${path}`),
  ];
  const version = recordsAt(definition, 'spec.versions').find(({ name }) => name === versionOf(manifest.apiVersion));
  const schema = valueAt(version, 'schema.openAPIV3Schema');
  const dropped: string[] = [];
  let rest: unknown = manifest;
  for (const spelling of named) {
    const path = pathIn(rest, spelling);
    if (!path || declares(schema, path)) continue;
    rest = without(rest, path);
    dropped.push(spelling.slice(1));
  }
  return { manifest: rest as T, dropped };
}

/** A key may hold dots, so only the object itself can tell where one ends. */
function pathIn(value: unknown, spelling: string): Path | undefined {
  if (spelling === '') return [];
  for (const [step, rest] of stepsInto(value, spelling)) {
    const below = pathIn((value as Fields)[step], rest);
    if (below) return [step, ...below];
  }
  return undefined;
}

function stepsInto(value: unknown, spelling: string): [step: string | number, rest: string][] {
  if (isRecord(value))
    return Object.keys(value)
      .filter((key) => spelling.startsWith(`.${key}`))
      .map((key) => [key, spelling.slice(key.length + 1)]);
  const [written, selector = ''] = ITEM.exec(spelling) ?? [];
  if (!Array.isArray(value) || !written) return [];
  const keys = [...selector.matchAll(KEY)];
  // The server fills in a key that has a default.
  const isMeant = (item: unknown, index: number): boolean =>
    keys.length === 0
      ? String(index) === selector
      : isRecord(item) && keys.every(([, key = '', text]) => !(key in item) || JSON.stringify(item[key]) === text);
  return [...value.keys()].filter((at) => isMeant(value[at], at)).map((at) => [at, spelling.slice(written.length)]);
}

function declares(schema: unknown, [step, ...rest]: Path): boolean {
  if (!isRecord(schema) || step === undefined) return isRecord(schema);
  const { properties, items, additionalProperties } = schema;
  const inner = typeof step === 'number' ? items : (isRecord(properties) && properties[step]) || additionalProperties;
  return inner ? inner === true || declares(inner, rest) : schema['x-kubernetes-preserve-unknown-fields'] === true;
}

function without(value: unknown, [step = '', ...rest]: Path): unknown {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? without(item, rest) : item));
  const { [step]: inner, ...others } = value as Fields;
  return rest.length === 0 ? others : { ...(value as Fields), [step]: without(inner, rest) };
}
