import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { KubeClient, Name } from '../../kube/api.ts';
import { builtin } from '../../model/builtins.ts';
import { DAY, SECOND } from '../../model/duration.ts';
import { UnmoorError } from '../../model/errors.ts';
import { type Fields, recordsAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { base64 } from '../../model/string-data.ts';
import { createAuthority, issueServerCertificate, type KeyPair } from '../../pki/certificates.ts';
import type { CertificateSource } from './source.ts';

export interface SelfIssuedOptions {
  /** Holds the authorities that the replicas share. */
  secret: Name;
  /** The ValidatingWebhookConfiguration, which gives the host names and gets the `caBundle`. */
  configuration: string;
  /** Of one authority, in milliseconds. */
  lifetime: number;
}

/** A JSON list of `{cert, key}`, the oldest first. */
const AUTHORITIES_KEY = 'authorities-v1.json';

/**
 * Each replica signs its own certificate with an authority that all share. A successor is made when a third of an
 * authority's life is left, and signs nothing until the API server has had a period to learn of it. The old one stays
 * trusted until it expires, so replicas need not switch together. Every write is guarded, and the loser asks again.
 */
export class SelfIssuedCertificate implements CertificateSource {
  readonly period: number;
  readonly #client: KubeClient;
  readonly #options: SelfIssuedOptions;
  /** The `caBundle` as the previous round left it. */
  #published = '';
  #issued: { pair: KeyPair; terms: string } | undefined;

  constructor(client: KubeClient, options: SelfIssuedOptions) {
    this.#client = client;
    this.#options = options;
    this.period = Math.min(15 * SECOND, options.lifetime / 20);
  }

  async current(signal: AbortSignal): Promise<KeyPair> {
    const name = this.#options.configuration;
    // Read before the Secret, so that an outdated list of authorities can never overwrite a newer bundle.
    const configuration = await this.#client.get(builtin.validatingWebhook, { name }, { signal });
    if (!configuration) throw new UnmoorError('not-found', `ValidatingWebhookConfiguration ${name} does not exist`);
    const authorities = await this.#sharedAuthorities(signal);
    const signer = authorities.findLast(({ cert }) => this.#published.includes(cert)) ?? authorities[0];
    this.#published = await this.#publish(configuration, authorities, signal);

    const hosts = recordsAt(configuration, 'webhooks').map(hostOf);
    const terms = JSON.stringify([signer.cert, hosts]);
    if (this.#issued?.terms !== terms) this.#issued = { pair: await issueServerCertificate(signer, { hosts }), terms };
    return this.#issued.pair;
  }

  async #sharedAuthorities(signal: AbortSignal): Promise<[KeyPair, ...KeyPair[]]> {
    const { secret: name, lifetime } = this.#options;
    const secret = await this.#client.get(builtin.secret, name, { signal });
    const [oldest, ...newer] = authoritiesIn(secret).filter((authority) => timeLeft(authority) > 0);
    if (oldest && timeLeft(newer.at(-1) ?? oldest) > lifetime / 3) return [oldest, ...newer];

    // Names differ, so that a verifier which holds both authorities picks the right one.
    const successor = await createAuthority(`unmoor guard ${Date.now()}`, { days: lifetime / DAY });
    const authorities: [KeyPair, ...KeyPair[]] = oldest ? [oldest, ...newer, successor] : [successor];
    const data = { [AUTHORITIES_KEY]: base64(JSON.stringify(authorities)) };
    if (secret)
      await this.#client.patch(builtin.secret, secret.metadata, { type: 'merge', body: { data } }, { signal });
    else
      await this.#client.create(builtin.secret, { apiVersion: 'v1', kind: 'Secret', metadata: name, data }, { signal });
    return authorities;
  }

  async #publish(configuration: KubeObject, authorities: readonly KeyPair[], signal: AbortSignal): Promise<string> {
    const bundle = authorities.map(({ cert }) => cert).join('');
    const value = base64(bundle);
    const body = recordsAt(configuration, 'webhooks').flatMap((webhook, index) =>
      stringAt(webhook, 'clientConfig.caBundle') === value
        ? []
        : [{ op: 'add' as const, path: `/webhooks/${index}/clientConfig/caBundle`, value }],
    );
    if (body.length > 0)
      await this.#client.patch(builtin.validatingWebhook, configuration.metadata, { type: 'json', body }, { signal });
    return bundle;
  }
}

/** What cannot be read is replaced: nothing but this webhook depends on it. */
function authoritiesIn(secret: KubeObject | undefined): KeyPair[] {
  try {
    const stored = (secret?.data as Record<string, string> | undefined)?.[AUTHORITIES_KEY] ?? '';
    const authorities: KeyPair[] = JSON.parse(Buffer.from(stored, 'base64').toString());
    return authorities.filter(({ cert, key }) => new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)));
  } catch {
    return [];
  }
}

function timeLeft({ cert }: KeyPair): number {
  return Date.parse(new X509Certificate(cert).validTo) - Date.now();
}

function hostOf(webhook: Fields): string {
  const url = stringAt(webhook, 'clientConfig.url');
  if (url) return new URL(url).hostname.replace(/^\[|\]$/g, '');
  return `${stringAt(webhook, 'clientConfig.service.name')}.${stringAt(webhook, 'clientConfig.service.namespace')}.svc`;
}
