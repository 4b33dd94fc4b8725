import type { KubeClient, Name } from '../../kube/api.ts';
import { ApiError, hasStatus } from '../../kube/errors.ts';
import { builtin } from '../../model/builtins.ts';
import { getOrCreate } from '../../model/collections.ts';
import { recordsAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { groupOf, type Ref, refOf, versionOf } from '../../model/ref.ts';
import type { Gap } from '../../model/report.ts';
import { type Discovery, type Resource, resourceName } from '../../model/resource.ts';
import type { Located } from '../decision.ts';

export type Lookup = { state: 'found'; object: KubeObject } | { state: 'absent' } | { state: 'unreadable'; gap: Gap };

/** Reads of what surrounds the set, each made once however many objects ask. */
export class Lookups {
  /** What we needed to know about an object's fate, and could not read. */
  readonly gaps: Gap[] = [];
  readonly discovery: Discovery;
  readonly #client: KubeClient;
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(client: KubeClient, discovery: Discovery) {
    this.#client = client;
    this.discovery = discovery;
  }

  /** After a wait or a write, earlier answers no longer hold. */
  forget(): void {
    this.#answers.clear();
  }

  once<T>(key: string, ask: () => Promise<T>): Promise<T> {
    return getOrCreate(this.#answers, key, ask) as Promise<T>;
  }

  isFirstToAsk(key: string): boolean {
    const isFirst = !this.#answers.has(key);
    this.#answers.set(key, Promise.resolve());
    return isFirst;
  }

  metadata(resource: Resource, { namespace, name }: Name): Promise<Lookup> {
    return this.once(`${resourceName(resource)}/${namespace}/${name}`, async (): Promise<Lookup> => {
      try {
        const object = await this.#client.get(resource, { namespace, name }, { metadataOnly: true });
        return object ? { state: 'found', object } : { state: 'absent' };
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        return {
          state: 'unreadable',
          gap: {
            resource: resourceName(resource),
            namespace,
            type: hasStatus(error, 403) ? 'forbidden' : 'failed',
            reason: error.message,
          },
        };
      }
    });
  }

  /** The namespace or CRD whose deletion will take an object, which accepts updates until it is swept away. */
  async terminatingAround(resource: Resource, namespace: string | undefined): Promise<Located | undefined> {
    // A CRD's group has a dot.
    const definition = resource.group.includes('.') ? resourceName(resource) : undefined;
    return (await this.#terminating(builtin.namespace, namespace)) ?? this.#terminating(builtin.crd, definition);
  }

  async #terminating(resource: Resource, name: string | undefined): Promise<Located | undefined> {
    const lookup = name ? await this.metadata(resource, { name }) : undefined;
    return lookup?.state === 'found' && isTerminating(lookup.object) ? { resource, object: lookup.object } : undefined;
  }

  served(apiVersion: string, kind: string): Resource | undefined {
    const [group, version] = [groupOf(apiVersion), versionOf(apiVersion)];
    const resource = this.discovery.resources.find((each) => each.group === group && each.kind === kind);
    return resource?.versions.includes(version) ? { ...resource, version } : undefined;
  }

  /** The server names a webhook, but not the configuration that holds it. Undefined if we may not look. */
  configurationOf(webhook: string): Promise<Ref | undefined> {
    return this.once(`webhook ${webhook}`, async () => {
      for (const resource of [builtin.validatingWebhook, builtin.mutatingWebhook]) {
        const list = await this.#client.list(resource).catch((error: unknown) => {
          if (!(error instanceof ApiError)) throw error;
        });
        const found = list?.items.find((item) => recordsAt(item, 'webhooks').some(({ name }) => name === webhook));
        if (found) return refOf(found);
      }
      return undefined;
    });
  }
}
