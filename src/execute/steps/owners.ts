import type { Graph } from '../../graph/graph.ts';
import { currentOwnerOf } from '../../graph/owners.ts';
import type { KubeClient } from '../../kube/api.ts';
import { tolerating } from '../../kube/errors.ts';
import type { Manifest, OwnerReference } from '../../model/object.ts';
import { type Ref, versionOf } from '../../model/ref.ts';
import { apiVersionOf, type ServedResource } from '../../model/resource.ts';
import { Inspector } from '../../read/inspector.ts';
import type { Read } from '../../snapshot/reads.ts';
import { Snapshot } from '../../snapshot/snapshot.ts';
import type { StepContext } from '../context.ts';

export interface Owners {
  /** With the UIDs that their names have now. */
  living: OwnerReference[];
  /** Missing, or terminating: the garbage collector would take a dependent of these. */
  absent: OwnerReference[];
}

export async function findOwners(
  references: readonly OwnerReference[],
  dependent: Manifest,
  { client, kinds }: StepContext,
): Promise<Owners> {
  const owners: Owners = { living: [], absent: [] };
  for (const reference of references) {
    const resource = await kinds.resourceOf(reference);
    // The garbage collector never follows a reference to a version that is no longer served.
    const isRetired = resource && !resource.versions.includes(versionOf(reference.apiVersion));
    const served = isRetired ? { ...reference, apiVersion: apiVersionOf(resource) } : reference;
    const owner = resource && (await ask(resource, client, (graph) => currentOwnerOf(graph, dependent, served)));
    if (owner) owners.living.push({ ...served, uid: owner.metadata.uid });
    else owners.absent.push(reference);
  }
  return owners;
}

/** Answers from reads of one kind that are made now. A step must fail with a read that fails, so that is thrown. */
async function ask<T>(resource: ServedResource, client: KubeClient, question: (graph: Graph) => T): Promise<T> {
  const snapshot = new Snapshot({ source: 'cluster', server: '' }, 0, { resources: [resource], unavailable: [] });
  const read = async (wanted: readonly Read[]): Promise<void> => {
    for (const each of wanted.filter((it) => it.op === 'get')) {
      const object = await client.get(resource, each, { metadataOnly: true }).catch(tolerating(404));
      snapshot.record({ read: each, round: ++snapshot.round }, object ? [object] : []);
    }
  };
  return (await new Inspector(snapshot, undefined, { read }).ask(question)).result;
}

/** From the old UID of each parent to that of the living object which now bears its name. */
export async function successorsOf(parents: readonly Ref[], context: StepContext): Promise<Map<string, string>> {
  const successors = new Map<string, string>();
  for (const { apiVersion = '', kind, namespace, name, uid = '' } of parents) {
    const neighbour = { apiVersion, kind, metadata: { namespace } };
    const { living } = await findOwners([{ apiVersion, kind, name, uid }], neighbour, context);
    if (living[0]) successors.set(uid, living[0].uid);
  }
  return successors;
}
