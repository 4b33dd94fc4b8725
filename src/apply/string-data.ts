import { isRecord } from '../model/fields.ts';
import type { Manifest } from '../model/object.ts';
import { isSecret } from '../secrets/values.ts';

/**
 * Moves `stringData` into `data`, as the server would. Applied as it is, the manager would own keys of a field that is
 * never stored, and a key dropped from the manifest would stay in the Secret for good.
 */
export function foldStringData(object: Manifest): Manifest {
  const { stringData, ...rest } = object;
  if (!isSecret(object) || !isRecord(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, toBase64(String(text ?? ''))]);
  return { ...rest, data: { ...(isRecord(rest.data) ? rest.data : {}), ...Object.fromEntries(encoded) } };
}

function toBase64(text: string): string {
  return Buffer.from(text).toString('base64');
}
