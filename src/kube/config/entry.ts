import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeText } from '../../input/decode.ts';
import { InputError, messageOf } from '../../model/errors.ts';
import { type Fields, valueAt } from '../../model/fields.ts';

/** One cluster, user or context of a kubeconfig. */
export interface KubeconfigEntry {
  type: 'cluster' | 'user' | 'context';
  name: string;
  file: string;
  /** Where its relative paths start. */
  folder: string;
  fields: Fields;
}

export function problemIn(entry: KubeconfigEntry, problem: string): InputError {
  return new InputError({ file: entry.file }, `${entry.type}${entry.name && ` "${entry.name}"`} ${problem}`);
}

/** A value of another type is refused: to ignore `namespace: 2024` would be to act on the default namespace. */
export function textOf(entry: KubeconfigEntry, path: string): string | undefined {
  const value = valueAt(entry.fields, path) ?? '';
  if (typeof value !== 'string') throw problemIn(entry, `needs text for ${path}; put the value in quotes`);
  return value || undefined;
}

/** The content of the file that a field names. */
export function fileOf(entry: KubeconfigEntry, field: string): string | undefined {
  const path = textOf(entry, field);
  try {
    return path && decodeText(readFileSync(resolve(entry.folder, path)), path);
  } catch (error) {
    throw problemIn(entry, `has a ${field} that cannot be read: ${messageOf(error)}`);
  }
}

/** A certificate or key as PEM, from `FIELD-data` or else from the file that `FIELD` names. */
export function materialOf(entry: KubeconfigEntry, field: string): string | undefined {
  const data = textOf(entry, `${field}-data`);
  const pem = data ? Buffer.from(data, 'base64').toString() : fileOf(entry, field);
  if (pem === undefined || pem.includes('-----BEGIN ')) return pem;
  throw problemIn(entry, data ? `has a ${field}-data that is not PEM in base64` : `has a ${field} that is not PEM`);
}
