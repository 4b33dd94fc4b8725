import type { KubeClient } from '../kube/api.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import { namesKind } from '../model/owner-types.ts';
import { groupKindOf, groupOf } from '../model/ref.ts';
import { apiVersionOf, asServedKind, type Discovery, type Resource, type ServedResource } from '../model/resource.ts';
import { kindKey } from '../snapshot/kinds.ts';

/** Finds the resource behind a kind, in a cluster whose kinds our own steps add and remove. */
export class Kinds {
  readonly #discover: () => Promise<Discovery>;
  readonly #planned = new Map<string, ServedResource>();
  #discovery: Promise<Discovery> | undefined;

  constructor(client: Pick<KubeClient, 'discover'>, signal?: AbortSignal) {
    this.#discover = () => client.discover({ signal });
  }

  /** Discovery lags behind a CRD that was just created, so the kinds that steps have used are remembered. */
  learn(resource: Resource): void {
    this.#planned.set(kindKey(resource), asServedKind(resource));
  }

  refresh(): void {
    this.#discovery = undefined;
  }

  async resourceOf(type: { apiVersion: string; kind: string }): Promise<ServedResource | undefined> {
    return (await this.#served(type)) ?? this.#planned.get(groupKindOf(type));
  }

  /** Whether a read failed because the kind is gone, and its objects with it. A 404 alone may mean a retired version. */
  async isUninstalled(resource: Resource, error: unknown): Promise<boolean> {
    if (!hasStatus(error, 404)) return false;
    return this.#served({ apiVersion: apiVersionOf(resource), kind: resource.kind }).then(
      (served) => served === undefined,
      () => false,
    );
  }

  /** Whether the kind is served, but not at this version. */
  async isRetired(resource: Resource): Promise<boolean> {
    const served = await this.#served({ apiVersion: apiVersionOf(resource), kind: resource.kind }).catch(
      () => undefined,
    );
    return served !== undefined && !served.versions.includes(resource.version);
  }

  /** Undefined only when the server says that it has no such kind. A group that does not answer throws. */
  async #served(type: { apiVersion: string; kind: string }): Promise<ServedResource | undefined> {
    this.#discovery ??= this.#discover().catch((error: unknown) => {
      this.refresh();
      throw error;
    });
    const { resources, unavailable } = await this.#discovery;
    const resource = resources.find(({ group, kind }) => namesKind(type, group, kind));
    const dead = unavailable.find(({ apiVersion }) => groupOf(apiVersion) === groupOf(type.apiVersion));
    if (resource || !dead) return resource;
    throw new ApiError(500, 'DiscoveryFailed', `${dead.apiVersion} does not answer: ${dead.reason}`);
  }
}
