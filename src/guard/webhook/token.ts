import { hash, randomBytes } from 'node:crypto';
import { Informer } from '../../controller/informer.ts';
import type { Logger } from '../../controller/logger.ts';
import type { JsonPatchOperation, KubeClient } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { builtin } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { type Fields, recordsAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { WakeTimer } from '../wake-timer.ts';

/** Kubernetes allows no capitals in the path of a webhook's Service. */
const WITH_TOKEN = /\/validate\/[a-z0-9]{32,}$/;
const RETRY = 15 * SECOND;

/**
 * The API server proves itself by the token in the path that it calls. Both it and every replica take that path from
 * the webhook's configuration, so they agree however often the configuration is rendered, and no Pod has to restart.
 */
export class WebhookToken {
  readonly #client: KubeClient;
  readonly #name: string;
  readonly #log: Logger;
  readonly #timer = new WakeTimer();
  /** Digests, so that the time that a comparison takes tells nothing. */
  #paths = new Set<string>();
  #configuration: KubeObject | undefined;

  constructor(client: KubeClient, configuration: string, log: Logger) {
    this.#client = client;
    this.#name = configuration;
    this.#log = log;
  }

  get isKnown(): boolean {
    return this.#paths.size > 0;
  }

  admits(path: string): boolean {
    return this.#paths.has(hash('sha256', path));
  }

  /** Runs until the signal aborts. While the configuration cannot be read, the last token stays in use. */
  async run(signal: AbortSignal): Promise<void> {
    const informer = new Informer(this.#client, builtin.validatingWebhook, {
      fieldSelector: `metadata.name=${this.#name}`,
      onEvent: ({ type, object }) => this.#take(type === 'delete' ? undefined : object),
      onHealth: (health) => {
        if (this.#configuration) return;
        this.#complain(health.state === 'failing' ? messageOf(health.error) : 'it does not exist');
      },
    });
    await Promise.all([informer.run(signal), this.#keepSupplied(signal)]);
  }

  #take(configuration: KubeObject | undefined): void {
    this.#configuration = configuration;
    const paths = recordsAt(configuration, 'webhooks').flatMap((it) => WITH_TOKEN.exec(addressOf(it).value)?.[0] ?? []);
    this.#paths = new Set(paths.map((path) => hash('sha256', path)));
    this.#timer.set(Date.now());
  }

  /** The chart brings a token. A configuration that was written by hand gets one here. */
  async #keepSupplied(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#timer.wait(signal);
      const configuration = this.#configuration;
      const body = recordsAt(configuration, 'webhooks').flatMap(tokenPatch);
      if (!configuration || body.length === 0 || signal.aborted) continue;
      try {
        await this.#client.patch(builtin.validatingWebhook, configuration.metadata, { type: 'json', body }, { signal });
      } catch (error) {
        // A conflict means that another replica has just done the same work.
        if (!signal.aborted && !hasStatus(error, 409)) this.#complain(messageOf(error));
        this.#timer.set(Date.now() + RETRY);
      }
    }
  }

  #complain(err: string): void {
    this.#log.warn({ err }, `cannot get the webhook's token from ValidatingWebhookConfiguration ${this.#name}`);
  }
}

function addressOf(webhook: Fields): { field: string; value: string } {
  const url = stringAt(webhook, 'clientConfig.url');
  return url
    ? { field: 'url', value: url }
    : { field: 'service/path', value: stringAt(webhook, 'clientConfig.service.path') ?? '' };
}

function tokenPatch(webhook: Fields, index: number): JsonPatchOperation[] {
  const { field, value } = addressOf(webhook);
  if (!value.endsWith('/validate')) return [];
  const token = randomBytes(20).toString('hex');
  return [{ op: 'replace', path: `/webhooks/${index}/clientConfig/${field}`, value: `${value}/${token}` }];
}
