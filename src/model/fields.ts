// Reads fields of objects whose shape nobody has checked. A field of the wrong type counts as missing.
import { LargeInteger } from './exact-json.ts';
import type { Condition, Manifest } from './object.ts';

export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LargeInteger);
}

export function isNumber(value: unknown): value is number | LargeInteger {
  return typeof value === 'number' || value instanceof LargeInteger;
}

/** The value at a dotted path, such as `spec.template.spec`. */
export function valueAt(root: unknown, path: string): unknown {
  let value = root;
  for (const key of path.split('.')) value = isRecord(value) ? value[key] : undefined;
  return value;
}

export function stringAt(root: unknown, path: string): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function numberAt(root: unknown, path: string): number | undefined {
  const value = valueAt(root, path);
  return isNumber(value) ? Number(value) : undefined;
}

export function recordsAt(root: unknown, path: string): Fields[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function stringsAt(root: unknown, path: string): string[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

/** Every value at a dotted path, looking into each element of the lists on the way. */
export function valuesAt(root: unknown, path: string): unknown[] {
  let values = [root];
  for (const key of path.split('.')) values = values.flatMap((value) => (isRecord(value) ? (value[key] ?? []) : []));
  return values;
}

/** Every plain value below this one, with its dotted path and the last key of that. Lists add nothing to a path. */
export function leavesOf(value: unknown, path = '', key = ''): { path: string; key: string; value: unknown }[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, path, key));
  if (!isRecord(value)) return [{ path, key, value }];
  return Object.entries(value).flatMap(([inner, item]) => leavesOf(item, path ? `${path}.${inner}` : inner, inner));
}

export function conditionsOf(object: Manifest): Condition[] {
  return recordsAt(object, 'status.conditions').map(toCondition);
}

export function toCondition(condition: Fields): Condition {
  return {
    type: stringAt(condition, 'type') ?? '',
    // YAML that lost its quotes holds a boolean here.
    status: typeof condition.status === 'boolean' ? (condition.status ? 'True' : 'False') : String(condition.status),
    reason: stringAt(condition, 'reason'),
    message: stringAt(condition, 'message'),
    lastTransitionTime: stringAt(condition, 'lastTransitionTime'),
    observedGeneration: numberAt(condition, 'observedGeneration'),
  };
}

export function conditionOf(object: Manifest, type: string): Condition | undefined {
  return conditionsOf(object).find((condition) => condition.type === type);
}

/** Whether a condition of one of these types is `True`. */
export function hasCondition(object: Manifest, ...types: string[]): boolean {
  return conditionsOf(object).some(({ type, status }) => status === 'True' && types.includes(type));
}
