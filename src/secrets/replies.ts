// What the server says about a write to a Secret can quote what we sent, or the whole stored object.
import { isRecord } from '../model/fields.ts';
import { REDACTED } from './pairs.ts';
import { maskData, scrub, WITHHELD } from './text.ts';
import { hideValues } from './values.ts';

interface Request {
  method: string;
  path: string;
  body?: unknown;
}

const SECRETS = /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets([/?]|$)/;
/** A JSON object, bare or inside a quoted string, or a Go value. It runs to the last closing bracket. */
const QUOTED_OBJECT = /\{\\*".*\}|(?:map\[|&\{|&?\b[\w.]{1,80}\{|\[\](?:byte|uint8)).*[\]}]/s;
const QUOTED_VALUE = /(\b(?:data|stringData)\b\S*: Invalid value: )"(?:[^"\\]|\\.)*"/g;

export function writesSecret({ method, path }: Request): boolean {
  return method !== 'GET' && SECRETS.test(path);
}

/** Takes out the values that the request sent, and any object that is quoted whole. */
export function withoutSecretData(text: string, { body }: Request): string {
  return hideValues(text.replace(QUOTED_OBJECT, REDACTED).replace(QUOTED_VALUE, `$1${REDACTED}`), sentValues(body));
}

/** Any webhook may send a warning. Of a Secret whose values the request did not carry, only the guard's is shown. */
export function safeWarning(text: string, request: Request): string {
  if (!writesSecret(request) || text.startsWith('unmoor: ')) return scrub(text);
  if (sentValues(request.body).length > 0) return maskData(withoutSecretData(text, request));
  return `a warning from admission: ${WITHHELD}`;
}

function sentValues(body: unknown): unknown[] {
  const parts = Array.isArray(body)
    ? body.filter(isRecord).flatMap(({ path, value }) => (/^\/(data|stringData)/.test(String(path)) ? [value] : []))
    : [body].filter(isRecord).flatMap(({ data, stringData }) => [data, stringData]);
  return parts.filter((part) => part !== undefined);
}
