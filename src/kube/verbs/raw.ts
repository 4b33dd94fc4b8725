import { UsageError } from '../../model/errors.ts';
import { parseJson } from '../../model/exact-json.ts';
import { isRecord, stringsAt } from '../../model/fields.ts';
import type { RawRequest } from '../api.ts';
import type { Transport } from '../http/transport.ts';

/** Reviews are POSTs that store nothing. */
const REVIEW = /^\/apis\/(authorization|authentication)\.k8s\.io\//;

export async function rawRequest(transport: Transport, request: RawRequest): Promise<unknown> {
  const { method, path } = request;
  const [route = '', search] = path.split('?');
  // A trailing slash is what an empty name leaves, and would address the whole collection.
  const unnamed = method !== 'GET' && route.endsWith('/');
  if (unnamed || !/^\/[!-~]*$/.test(path) || /\/(\.|%2e){1,2}(\/|$)|\/\//i.test(route)) {
    throw new UsageError(`"${path}" is not a valid API path`);
  }
  const dryRun = Boolean(request.query?.dryRun ?? new URLSearchParams(search).get('dryRun'));
  // When a DELETE has a body, the server ignores `dryRun` in the query and really deletes.
  const dryBody = { ...(isRecord(request.body) ? request.body : {}), dryRun: ['All'] };
  const body = method === 'DELETE' && dryRun ? dryBody : request.body;
  const harmless = dryRun || (method === 'DELETE' && stringsAt(body, 'dryRun').length > 0) || REVIEW.test(path);
  const headers = Object.entries(request.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  const { refusal, response, text } = await transport.send({
    ...request,
    headers: { accept: 'application/json, */*', ...Object.fromEntries(headers) },
    body,
    repeatable: method === 'GET' || harmless,
  });
  if (refusal) throw refusal;
  return response.headers['content-type']?.includes('json') ? (parseJson(text) ?? text) : text;
}
