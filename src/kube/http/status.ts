import { parseJson } from '../../model/exact-json.ts';
import { isRecord, numberAt, stringAt } from '../../model/fields.ts';
import { withoutSecretData, writesSecret } from '../../secrets/replies.ts';
import { WITHHELD, withholdDenial } from '../../secrets/text.ts';
import type { RawRequest } from '../api.ts';
import { ApiError, withCauses } from '../errors.ts';

const LONGEST_TEXT = 500;

/** The refusal in an answer, which may be a Status, plain text or a proxy's HTML page. */
export function refusalOf(status: number, body: string, request: RawRequest): ApiError {
  const refusal = parseRefusal(status, body, `${request.method} ${request.path}`);
  if (!writesSecret(request)) return refusal;
  const words = withoutSecretData(refusal.verbatim, request);
  // A create has sent all the values that there are. Any other write is also judged by those that are stored.
  const message = request.method === 'POST' ? words : withholdDenial(words);
  const details = withCauses(refusal.details, (text) =>
    message === words ? withoutSecretData(text, request) : WITHHELD,
  );
  return new ApiError(status, refusal.reason, message, details, words);
}

function parseRefusal(status: number, body: string, subject: string): ApiError {
  const parsed = parseJson(body);
  if (stringAt(parsed, 'kind') === 'Status') return statusError(parsed, status);
  const text = body
    .replace(/<[^<>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, LONGEST_TEXT);
  return new ApiError(status, '', `${subject}: the server answered ${status}${text && `: ${text}`}`);
}

export function statusError(status: unknown, code = numberAt(status, 'code') ?? 500): ApiError {
  const reason = stringAt(status, 'reason') ?? '';
  const message = stringAt(status, 'message') ?? `the server answered ${code} ${reason}`.trim();
  return new ApiError(code, reason, message, isRecord(status) && isRecord(status.details) ? status.details : {});
}

/** The texts in `Warning: 299 - "text"` headers, which Node joins with commas. */
export function warningsIn(header: string): string[] {
  return [...header.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) =>
    Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString(),
  );
}
