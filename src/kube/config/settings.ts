import type { OutgoingHttpHeaders } from 'node:http';
import { isRecord, stringsAt } from '../../model/fields.ts';
import type { ConnectOptions, Destination } from '../api.ts';
import type { CredentialSource } from '../auth/credentials.ts';
import { credentialSource } from '../auth/source.ts';
import type { Endpoint } from '../http/connections.ts';
import { type KubeconfigEntry, materialOf, problemIn, textOf } from './entry.ts';
import { isLoopback, proxyFor } from './proxy.ts';
import type { ChosenContext } from './select.ts';
import { systemAuthorities } from './system-trust.ts';

export interface Settings {
  destination: Destination;
  endpoint: Endpoint;
  credentials: CredentialSource;
  /** For every request. */
  headers: OutgoingHttpHeaders;
  /** What a 401 means here. The server says no more than "Unauthorized". */
  unauthorized: string;
}

export function settingsFor({ context, namespace, cluster, user }: ChosenContext, options: ConnectOptions): Settings {
  const endpoint = endpointOf(cluster, user, options.env ?? process.env);
  const { url, proxy } = endpoint;
  // On loopback, compression costs both sides more than the bytes that it saves.
  const compress = cluster.fields['disable-compression'] !== true && (proxy !== undefined || !isLoopback(url));
  const server = url.origin + url.pathname.replace(/\/+$/, '');
  return {
    destination: { server, context, namespace },
    endpoint,
    // Like kubectl, we send no credential in the clear.
    credentials:
      url.protocol === 'https:' ? credentialSource(user, cluster, options) : async () => ({ credential: {} }),
    headers: {
      host: url.host,
      accept: 'application/json',
      'user-agent': options.userAgent ?? 'unmoor',
      ...(compress ? { 'accept-encoding': 'gzip' } : {}),
      ...impersonationOf(user),
    },
    unauthorized: `Unauthorized: ${server} did not accept the credentials${adviceFor(user, url)}`,
  };
}

function endpointOf(
  cluster: KubeconfigEntry,
  user: KubeconfigEntry,
  env: Record<string, string | undefined>,
): Endpoint {
  const ca = materialOf(cluster, 'certificate-authority');
  const insecure = cluster.fields['insecure-skip-tls-verify'] === true;
  if (ca && insecure) throw problemIn(cluster, 'has both a certificate authority and insecure-skip-tls-verify');
  const server = textOf(cluster, 'server')?.trim() ?? '';
  const usesTls = ca || insecure || user.fields['client-certificate'] || user.fields['client-certificate-data'];
  const address = server.includes('://') ? server : `${usesTls ? 'https' : 'http'}://${server}`;
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw problemIn(cluster, `has the server "${server}", which is not an http or https address`);
  }
  const url = new URL(address);
  return {
    url,
    ca: ca ?? (insecure || url.protocol === 'http:' ? undefined : systemAuthorities(env)),
    insecure,
    serverName: textOf(cluster, 'tls-server-name'),
    proxy: proxyFor(url, textOf(cluster, 'proxy-url'), env),
  };
}

function adviceFor(user: KubeconfigEntry, url: URL): string {
  if (url.protocol === 'http:') return '; none are sent without https';
  if (user.fields['auth-provider']) return '; log in again for a new OIDC id-token';
  return `${user.name && ` of user "${user.name}"`}; they may have expired`;
}

function impersonationOf(user: KubeconfigEntry): OutgoingHttpHeaders {
  const extra = user.fields['as-user-extra'];
  const asked: [string, string[]][] = [
    ['impersonate-user', [textOf(user, 'as') ?? []].flat()],
    ['impersonate-uid', [textOf(user, 'as-uid') ?? []].flat()],
    ['impersonate-group', stringsAt(user.fields, 'as-groups')],
    ...Object.entries(isRecord(extra) ? extra : {}).map(([key, values]): [string, string[]] => [
      `impersonate-extra-${encodeURIComponent(key).replace(/[()]/g, (bracket) => (bracket === '(' ? '%28' : '%29'))}`,
      [values ?? []].flat().map(String),
    ]),
  ];
  const given = asked.filter(([, values]) => values.length > 0);
  if (given.length > 0 && !textOf(user, 'as'))
    throw problemIn(user, 'impersonates a group or UID but no user; add --as');
  if (given.some(([, values]) => /\p{Cc}/u.test(values.join('')))) {
    throw problemIn(user, 'impersonates a name with a control character in it');
  }
  // Node writes a header one byte a character, and the server reads it as UTF-8.
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  return Object.fromEntries(given.map(([name, values]) => [name, values.map(asBytes)]));
}
