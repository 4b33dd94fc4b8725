// The `oidc` auth-provider: an id-token in the kubeconfig, and a refresh token that buys the next one.

import pLimit from 'p-limit';
import { SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { parseJson } from '../../model/exact-json.ts';
import { numberAt } from '../../model/fields.ts';
import { printable } from '../../model/printable.ts';
import type { ConnectOptions } from '../api.ts';
import { type KubeconfigEntry, problemIn, textOf } from '../config/entry.ts';
import { readAgain, saveProviderSettings } from '../config/kubeconfig.ts';
import { bearer, type Issued } from './credentials.ts';
import { refreshTokens, type Tokens } from './oidc-issuer.ts';

/** So that a token does not expire on its way. */
const MARGIN = 10 * SECOND;

/** Several contexts may share a user, and an issuer may accept a refresh token only once. */
const inTurn = pLimit(1);

export class OidcLogin {
  readonly #user: KubeconfigEntry;
  readonly #options: ConnectOptions;
  /** What the kubeconfig held when it was last read. */
  #written: Tokens;
  #tokens: Tokens;

  constructor(user: KubeconfigEntry, options: ConnectOptions) {
    this.#user = user;
    this.#options = options;
    this.#written = this.#tokens = tokensOf(user);
  }

  issue(signal: AbortSignal): Promise<Issued> {
    return inTurn(async () => {
      await this.#readAgain();
      const { idToken, refreshToken } = this.#tokens;
      const isStale = !idToken || (expiryOf(idToken) ?? Number.POSITIVE_INFINITY) <= Date.now();
      if (isStale && refreshToken) await this.#renew(refreshToken, signal);
      const token = this.#tokens.idToken;
      if (!token) throw problemIn(this.#user, 'has neither an OIDC id-token nor a refresh-token; log in again');
      const authorization = bearer(token, `the id-token of user "${this.#user.name}"`);
      return { credential: { authorization }, expires: expiryOf(token) };
    });
  }

  /** kubectl may have renewed them since. A file that is half written tells nothing new. */
  async #readAgain(): Promise<void> {
    if (this.#options.kubeconfigText !== undefined) return;
    const user = await readAgain(this.#user).catch(() => undefined);
    const written = user ? tokensOf(user) : this.#written;
    if (written.idToken !== this.#written.idToken || written.refreshToken !== this.#written.refreshToken)
      this.#written = this.#tokens = written;
  }

  /** The old refresh token may now be spent, so kubectl needs the new one too. */
  async #renew(spent: string, signal: AbortSignal): Promise<void> {
    const { env = process.env, stderr = process.stderr, kubeconfigText } = this.#options;
    const { idToken, refreshToken } = await refreshTokens(this.#user, spent, env, signal);
    this.#tokens = { idToken, refreshToken };
    if (kubeconfigText !== undefined) return;
    await saveProviderSettings(this.#user, { 'id-token': idToken, 'refresh-token': refreshToken }).catch((error) =>
      stderr.write(`Warning: the renewed OIDC tokens could not be saved: ${printable(messageOf(error))}\n`),
    );
  }
}

function tokensOf(user: KubeconfigEntry): Tokens {
  const [idToken, refreshToken] = ['id', 'refresh'].map((name) => textOf(user, `auth-provider.config.${name}-token`));
  return { idToken, refreshToken };
}

function expiryOf(token: string): number | undefined {
  const seconds = numberAt(parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()), 'exp');
  return seconds === undefined ? undefined : seconds * SECOND - MARGIN;
}
