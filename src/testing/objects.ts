import { readManifests } from '../input/manifests.ts';
import type { KubeClient } from '../kube/api.ts';
import { tolerating } from '../kube/errors.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { HOUR } from '../model/duration.ts';
import { UsageError } from '../model/errors.ts';
import { conditionsOf, hasCondition, recordsAt, stringAt } from '../model/fields.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import { groupKindOf, versionOf } from '../model/ref.ts';
import type { Resource, ServedResource } from '../model/resource.ts';
import { eventually } from './eventually.ts';

export type TypeMeta = Pick<Manifest, 'apiVersion' | 'kind'>;

/** Objects by their manifests, with no need to name a resource. Namespaced ones default to `default`. */
export interface Objects {
  /**
   * Creates them in order, and gives them as stored. A string is the path of a file or folder of manifests.
   * When it returns, CRDs are served and Namespaces can take Pods.
   */
  create(...manifests: (Manifest | string)[]): Promise<KubeObject[]>;
  /** Whatever now has this kind and name. */
  get(manifest: Manifest): Promise<KubeObject | undefined>;
  /** Asks for the deletion of each, and does not wait for finalizers. */
  delete(...objects: KubeObject[]): Promise<void>;
  resourceOf(type: TypeMeta): Promise<Resource>;
}

export function objectsThrough(client: KubeClient, defaultNamespace = 'default'): Objects {
  let served: ServedResource[] = [];

  const lookUp = ({ apiVersion, kind }: TypeMeta): Resource | undefined => {
    const version = versionOf(apiVersion);
    const matches = (resource: Resource): boolean => isKind({ apiVersion, kind }, resource);
    const found = served.find((resource) => matches(resource) && resource.versions.includes(version));
    return found
      ? { ...found, version }
      : Object.values(builtin).find((one) => matches(one) && one.version === version);
  };
  const rediscover = async (type: TypeMeta): Promise<Resource> => {
    served = (await client.discover()).resources;
    const resource = lookUp(type);
    if (!resource) throw new UsageError(`the server does not serve ${groupKindOf(type)} at ${type.apiVersion}`);
    return resource;
  };
  const resourceOf = async (type: TypeMeta): Promise<Resource> => lookUp(type) ?? rediscover(type);
  const namespaceOf = (resource: Resource, { metadata }: Manifest): string | undefined =>
    resource.namespaced ? (metadata.namespace ?? defaultNamespace) : undefined;

  const createOne = async (manifest: Manifest): Promise<KubeObject> => {
    const resource = await resourceOf(manifest);
    const metadata = { ...manifest.metadata, namespace: namespaceOf(resource, manifest) };
    const stored = await client.create(resource, { ...manifest, metadata });
    if (isKind(stored, builtin.namespace)) await ensureDefaultAccount(client, stored.metadata.name);
    if (!isKind(stored, builtin.crd)) return stored;
    const established = await establish(client, stored);
    for (const type of typesOf(stored)) await eventually(() => rediscover(type), { what: `${type.kind} to be served` });
    return established;
  };

  return {
    resourceOf,
    async create(...manifests): Promise<KubeObject[]> {
      const stored: KubeObject[] = [];
      for (const source of manifests) {
        const found = typeof source === 'string' ? await readManifests([source], {}) : [{ manifest: source }];
        for (const { manifest } of found) stored.push(await createOne(manifest));
      }
      return stored;
    },
    async get(manifest): Promise<KubeObject | undefined> {
      const resource = await resourceOf(manifest);
      return client.get(resource, { namespace: namespaceOf(resource, manifest), name: manifest.metadata.name ?? '' });
    },
    async delete(...objects): Promise<void> {
      for (const object of objects) {
        await client.delete(await resourceOf(object), { ...object.metadata, resourceVersion: undefined });
      }
    },
  };
}

/** Admission refuses Pods until this account exists, and the controller that makes it may be slow or off. */
export async function ensureDefaultAccount(client: KubeClient, namespace: string): Promise<void> {
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } };
  await client.create(builtin.serviceAccount, account).catch(tolerating(409));
}

/** The server holds every create for 2 s while a CRD is under 5 s old, so its conditions are dated back. */
function establish(client: KubeClient, { metadata }: KubeObject): Promise<KubeObject> {
  const backdate = async (): Promise<KubeObject> => {
    const crd = await client.get(builtin.crd, metadata);
    if (!crd) throw new Error('it was deleted');
    if (!hasCondition(crd, 'Established')) throw new Error(JSON.stringify(conditionsOf(crd)));
    const lastTransitionTime = new Date(Date.now() - HOUR).toISOString();
    const conditions = conditionsOf(crd).map((condition) => ({ ...condition, lastTransitionTime }));
    const patch = { type: 'merge', body: { status: { conditions } } } as const;
    return client.patch(builtin.crd, crd.metadata, patch, { subresource: 'status' });
  };
  return eventually(backdate, { what: `${metadata.name} to be established` });
}

/** The served versions of a CRD's kind. */
function typesOf(crd: Manifest): TypeMeta[] {
  const kind = stringAt(crd, 'spec.names.kind') ?? '';
  return recordsAt(crd, 'spec.versions')
    .filter((version) => version.served)
    .map((version) => ({ apiVersion: `${stringAt(crd, 'spec.group')}/${version.name}`, kind }));
}
