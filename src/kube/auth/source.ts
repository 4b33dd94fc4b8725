import { MINUTE } from '../../model/duration.ts';
import { isRecord } from '../../model/fields.ts';
import type { ConnectOptions } from '../api.ts';
import { fileOf, type KubeconfigEntry, materialOf, problemIn, textOf } from '../config/entry.ts';
import { bearer, type Credential, type CredentialSource } from './credentials.ts';
import type { OidcLogin } from './oidc.ts';

/** How the user proves who they are. As in kubectl, a credential that is written down wins over a plugin. */
export function credentialSource(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  options: ConnectOptions,
): CredentialSource {
  let last = writtenCredential(user);
  if (!last.authorization && usesOidc(user)) {
    let login: OidcLogin | undefined;
    return async (signal) => {
      login ??= new (await import('./oidc.ts')).OidcLogin(user, options);
      const { credential, expires } = await login.issue(signal);
      return { credential: { ...last, ...credential }, expires };
    };
  }
  if (!last.authorization && !last.cert && isRecord(user.fields.exec)) {
    return async (signal) => (await import('./plugin.ts')).runPlugin(user, cluster, options, signal);
  }
  // Token and certificate files are rotated in place.
  return async () => {
    try {
      last = writtenCredential(user);
    } catch {
      // Caught in the middle of a rotation, most likely. The last one may be good yet, and a 401 brings us back.
    }
    return { credential: last, expires: Date.now() + MINUTE };
  };
}

function writtenCredential(user: KubeconfigEntry): Credential {
  const cert = materialOf(user, 'client-certificate');
  const key = cert && materialOf(user, 'client-key');
  if (cert && !key) throw problemIn(user, 'has a client certificate but no client-key');
  return { authorization: authorizationOf(user), cert, key };
}

function authorizationOf(user: KubeconfigEntry): string | undefined {
  const token = tokenOf(user);
  const [username = '', password = ''] = [textOf(user, 'username'), textOf(user, 'password')];
  if (token && (username || password)) throw problemIn(user, 'has both a token and a username and password');
  if (token) return bearer(token, `the token of user "${user.name}"`);
  return username ? `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` : undefined;
}

/** The file wins, because it may be newer. */
function tokenOf(user: KubeconfigEntry): string | undefined {
  const inline = textOf(user, 'token');
  try {
    const token = fileOf(user, 'tokenFile')?.trim();
    if (token === '') throw problemIn(user, 'has an empty tokenFile');
    return token ?? inline;
  } catch (error) {
    if (inline) return inline;
    throw error;
  }
}

function usesOidc(user: KubeconfigEntry): boolean {
  const provider = textOf(user, 'auth-provider.name');
  if (!provider || provider === 'oidc') return provider === 'oidc';
  throw problemIn(user, `uses the "${provider}" auth-provider, which kubectl has dropped too; use an exec plugin`);
}
