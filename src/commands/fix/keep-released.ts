// A claim that has gone cannot be rescued. Its disk still can, for as long as the driver has not got round to it.

import { claimRefOf, isReleased } from '../../graph/claims.ts';
import type { Graph } from '../../graph/graph.ts';
import { hasLostClaim } from '../../impact/rules/storage.ts';
import { builtin } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, hasSameName } from '../../model/ref.ts';
import { retention } from '../../plan/repair/storage-rescue.ts';
import { policyOf } from '../../plan/restore/volumes.ts';
import type { Target } from '../../read/targets.ts';
import type { Change, Conclusion } from '../change.ts';

/** The target itself, or those that an earlier claim of its name had. No deletionTimestamp shows that they are going. */
export async function volumesBeingReclaimed(
  change: Change,
  { resource, ref }: Target,
  bearer?: KubeObject,
): Promise<KubeObject[]> {
  // The phase follows the loss of a claim only when the controller gets round to it.
  const isDoomed = (graph: Graph, volume: KubeObject): boolean =>
    policyOf(volume) !== 'Retain' && (isReleased(volume) || hasLostClaim(graph, claimRefOf(volume), false));
  if (resource.group || ![builtin.claim.kind, builtin.volume.kind].includes(resource.kind)) return [];
  const candidatesIn = (graph: Graph): KubeObject[] =>
    resource.kind === builtin.volume.kind
      ? [bearer ?? []].flat()
      : graph.list(builtin.volume, { whole: true }).objects.filter((volume) => hasSameName(claimRefOf(volume), ref));
  return (await change.ask((graph) => candidatesIn(graph).filter((volume) => isDoomed(graph, volume)))).result;
}

/** Undefined: it was not agreed to. */
export async function retainLate(
  change: Change,
  { resource, ref }: Target,
  volumes: readonly KubeObject[],
): Promise<Conclusion | undefined> {
  const plan = { waves: [volumes.flatMap(retention)] };
  if (!(await change.agree(async () => ({ plan, target: ref, inspector: await change.inspect() })))) return undefined;
  const { results } = await change.run(plan);
  const retained = results.filter(({ outcome }) => outcome.status === 'done').map(({ step }) => step.object);
  return {
    // A claim that was asked for does not have its data back.
    finished: retained.length === volumes.length && resource.kind === builtin.volume.kind,
    target: ref,
    warnings: retained.map(
      (volume) =>
        `${describeObject(volume)} is retained now, but had already lost its claim, so its driver may have erased the disk. If it is there, name the volume in spec.volumeName of a new claim.`,
    ),
  };
}
