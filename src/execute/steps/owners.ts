import { hasStatus } from '../../kube/errors.ts';
import { isTerminating, type Manifest, type OwnerReference } from '../../model/object.ts';
import { type Ref, versionOf } from '../../model/ref.ts';
import { apiVersionOf } from '../../model/resource.ts';
import type { StepContext } from '../context.ts';

export interface Owners {
  /** With the UIDs that their names have now. */
  living: OwnerReference[];
  /** Missing, or terminating: the collector would take a dependent of these. */
  absent: OwnerReference[];
}

/** Looks each owner up as the collector would: by kind and name, in the dependent's namespace. */
export async function findOwners(
  references: readonly OwnerReference[],
  dependent: Pick<Manifest, 'metadata'>,
  { client, kinds }: StepContext,
): Promise<Owners> {
  const { namespace } = dependent.metadata;
  const current = async (reference: OwnerReference): Promise<OwnerReference | undefined> => {
    const resource = await kinds.resourceOf(reference);
    if (!resource || (resource.namespaced && !namespace)) return undefined;
    const name = { namespace: resource.namespaced ? namespace : undefined, name: reference.name };
    const owner = await client.get(resource, name, { metadataOnly: true }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (!owner || isTerminating(owner)) return undefined;
    // The collector never follows a reference to a version that is no longer served.
    const stillServed = resource.versions.includes(versionOf(reference.apiVersion));
    const apiVersion = stillServed ? reference.apiVersion : apiVersionOf(resource);
    return { ...reference, apiVersion, uid: owner.metadata.uid };
  };

  const owners: Owners = { living: [], absent: [] };
  for (const reference of references) {
    const found = await current(reference);
    if (found) owners.living.push(found);
    else owners.absent.push(reference);
  }
  return owners;
}

/** From the old UID of each parent to that of the living object which now bears its name. */
export async function successorsOf(parents: readonly Ref[], context: StepContext): Promise<Map<string, string>> {
  const successors = new Map<string, string>();
  for (const { apiVersion = '', kind, namespace, name, uid = '' } of parents) {
    const { living } = await findOwners([{ apiVersion, kind, name, uid }], { metadata: { namespace } }, context);
    if (living[0]) successors.set(uid, living[0].uid);
  }
  return successors;
}
