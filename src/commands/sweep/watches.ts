import { setMaxListeners } from 'node:events';
import { DISCARDED } from '../../execute/read-each.ts';
import type { KubeClient } from '../../kube/api.ts';
import { isRefusal } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import { kindKey } from '../../snapshot/kinds.ts';

const RETRY_PAUSE = 1000;

/** Follows kinds while a sweep runs. One that may not be watched is left to the checks after the sweep. */
export class Watches {
  /** For the reads that the sweep is planned from: a watch then takes up where their list ended. */
  readonly client: KubeClient;
  readonly #namespace: string | undefined;
  readonly #listedAt = new Map<string, string>();
  readonly #stopped = new AbortController();
  readonly #following: Promise<void>[] = [];

  constructor(client: KubeClient, namespace: string | undefined) {
    this.#namespace = namespace;
    setMaxListeners(0, this.#stopped.signal);
    const list: KubeClient['list'] = async (resource, options) => {
      const listed = await client.list(resource, options);
      // A kind that was found empty is not listed again for its whole objects.
      const isWhole = !options?.metadataOnly || listed.items.length === 0;
      if (isWhole && options?.namespace === namespace) {
        this.#listedAt.set(kindKey(resource), listed.resourceVersion);
      }
      return listed;
    };
    this.client = { ...client, list };
  }

  /** Shows `notice` the metadata of every object, now and whenever one is written. Resolves when it has seen the first. */
  async followAll(resource: Resource, notice: (object: KubeObject) => void): Promise<void> {
    const first = this.#catchUp(resource, true, notice);
    this.#following.push(this.#follow(resource, true, notice, first));
    await Promise.allSettled([first]);
  }

  /** Shows `notice` each object that has been written since `client` listed the kind whole. */
  followChanges(resource: Resource, notice: (object: KubeObject) => void): void {
    const since = this.#listedAt.get(kindKey(resource));
    if (since) this.#following.push(this.#follow(resource, false, notice, Promise.resolve(since)));
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await Promise.all(this.#following);
  }

  async #catchUp(resource: Resource, metadataOnly: boolean, notice: (object: KubeObject) => void): Promise<string> {
    const keep = (object: KubeObject): KubeObject => {
      notice(object);
      return DISCARDED;
    };
    const options = { namespace: this.#namespace, metadataOnly, keep, signal: this.#stopped.signal };
    return (await this.client.list(resource, options)).resourceVersion;
  }

  async #follow(
    resource: Resource,
    metadataOnly: boolean,
    notice: (object: KubeObject) => void,
    first: Promise<string>,
  ): Promise<void> {
    const { signal } = this.#stopped;
    for (let listed = first; ; listed = this.#catchUp(resource, metadataOnly, notice)) {
      try {
        const options = { namespace: this.#namespace, metadataOnly, resourceVersion: await listed, signal };
        for await (const event of this.client.watch(resource, options)) {
          if (event.type === 'ADDED' || event.type === 'MODIFIED') notice(event.object);
        }
      } catch (error) {
        if (isRefusal(error) && error.status !== 410) return;
      }
      await pause(RETRY_PAUSE, signal);
      if (signal.aborted) return;
    }
  }
}
