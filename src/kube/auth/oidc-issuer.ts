import { SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { parseJson } from '../../model/exact-json.ts';
import { isRecord, stringAt, valueAt } from '../../model/fields.ts';
import { type KubeconfigEntry, materialOf, problemIn, textOf } from '../config/entry.ts';
import { isLoopback, proxyFor } from '../config/proxy.ts';
import { systemAuthorities } from '../config/system-trust.ts';
import { CredentialError } from '../errors.ts';
import { Connections } from '../http/connections.ts';
import { exchange, readBody } from '../http/exchange.ts';

export interface Tokens {
  idToken?: string;
  refreshToken?: string;
}

interface Issuer {
  ca?: string | string[];
  env: Record<string, string | undefined>;
  signal: AbortSignal;
}

const TIMEOUT = 30 * SECOND;

/** Trades a refresh token for new tokens. No error quotes the issuer's answer, but for its OAuth error code. */
export async function refreshTokens(
  user: KubeconfigEntry,
  refreshToken: string,
  env: Issuer['env'],
  signal: AbortSignal,
): Promise<Required<Tokens>> {
  const config = valueAt(user.fields, 'auth-provider.config');
  // kubectl reads this authority's file from the current folder.
  const settings = { ...user, folder: '.', fields: isRecord(config) ? config : {} };
  const [url, id, secret = ''] = ['idp-issuer-url', 'client-id', 'client-secret'].map((key) => textOf(settings, key));
  if (!url || !id) throw problemIn(user, 'needs an idp-issuer-url and a client-id to renew its OIDC id-token');
  const issuer = { ca: materialOf(settings, 'idp-certificate-authority') ?? systemAuthorities(env), env, signal };
  try {
    const discovery = await call(issuer, `${url.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const endpoint = stringAt(discovery.body, 'token_endpoint');
    if (!endpoint) throw new Error(`it answered ${discovery.status}, and named no token_endpoint`);

    // Issuers differ in where they want the client's name, and do not say. kubectl tries the same two ways.
    const form = { grant_type: 'refresh_token', refresh_token: refreshToken };
    const basic = Buffer.from([id, secret].map(encodeURIComponent).join(':')).toString('base64');
    const first = await call(issuer, endpoint, form, { authorization: `Basic ${basic}` });
    const named = { ...form, client_id: id, ...(secret && { client_secret: secret }) };
    const { status, body } = first.status === 200 ? first : await call(issuer, endpoint, named);

    const idToken = stringAt(body, 'id_token');
    if (status === 200 && idToken) return { idToken, refreshToken: stringAt(body, 'refresh_token') || refreshToken };
    const code = /^[a-z_]{1,40}$/.exec(stringAt(body, 'error') ?? '')?.[0] ?? 'with no id_token';
    throw new Error(`it answered ${status} ${code}; log in again`);
  } catch (error) {
    signal.throwIfAborted();
    throw new CredentialError(`${url} did not renew the id-token of user "${user.name}": ${messageOf(error)}`);
  }
}

async function call(
  { ca, env, signal }: Issuer,
  address: string,
  form?: Record<string, string>,
  headers: Record<string, string> = {},
): Promise<{ status?: number; body: unknown }> {
  const url = new URL(address);
  if (url.protocol !== 'https:' && !isLoopback(url)) throw new Error('no credential is sent without https');
  const body = form && Buffer.from(new URLSearchParams(form).toString());
  const content = body && { 'content-type': 'application/x-www-form-urlencoded', 'content-length': body.length };
  const agent = new Connections({ url, ca, insecure: false, proxy: proxyFor(url, undefined, env) }, {});
  const request = {
    agent,
    method: body ? 'POST' : 'GET',
    path: url.pathname + url.search,
    headers: { host: url.host, accept: 'application/json', ...content, ...headers },
  };
  try {
    const response = await exchange(request, body, { timeout: TIMEOUT, signals: [signal] });
    return { status: response.statusCode, body: parseJson(String(await readBody(response))) };
  } finally {
    agent.destroy();
  }
}
