import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import type { Cache } from '../cache.ts';
import { Interruption } from '../result.ts';
import { withWitness, witnessOf } from '../witness.ts';
import { hasOwnerLink } from './ownership.ts';
import type { Pass } from './pass.ts';

export interface CachedChild {
  cache: Cache;
  object: KubeObject;
}

type Deletion = 'ordinary' | 'orphaning' | 'unknown';

/** Call it before the first far child is made, since nothing on such a child shows that it is to be orphaned. */
export async function placeWitness({ primary, memory, runtime, controller }: Pass): Promise<void> {
  const isNeeded = (): boolean => witnessOf(primary.object) !== 'intact' && !memory.dropsWitness;
  if (!isNeeded()) return;
  await primary.inTurn(async (send) => {
    if (!isNeeded()) return;
    // The cache has no managedFields. If these are of a later version than the pass has seen, the patch fails.
    const live = await runtime.caches.of(controller.kind).read(primary.object.metadata);
    if (!live) throw new Interruption({ state: 'stale' });
    await send({ metadata: { managedFields: withWitness(live, new Date()) } });
    memory.dropsWitness = witnessOf(primary.object) === 'missing';
  });
}

export function isOrphaning({ object, memory }: Pass): boolean {
  return memory.watched === 'orphaning' || finalizersOf(object).includes('orphan') || witnessOf(object) === 'orphaned';
}

/** How a parent with far children was deleted. `near` are its other children. */
export async function deletionOf(pass: Pass, near: readonly CachedChild[]): Promise<Deletion> {
  const { object: parent, memory, runtime, controller } = pass;
  // A read can be ahead of the watch, which alone sees the brief `orphan` finalizer of a parent that has no witness.
  const watched = runtime.caches.of(controller.kind).informer.get(parent.metadata);
  if (watched?.metadata.uid !== parent.metadata.uid || !isTerminating(watched))
    throw new Interruption({ state: 'stale' });
  if (isOrphaning(pass)) return 'orphaning';
  const isOrdinary =
    witnessOf(parent) === 'intact' ||
    memory.watched === 'ordinary' ||
    finalizersOf(parent).includes('foregroundDeletion') ||
    (await isAnyAttached(parent, near));
  return isOrdinary ? 'ordinary' : 'unknown';
}

/** The collector detaches every dependent before it takes `orphan` off. The cache of children may not show that yet. */
async function isAnyAttached(parent: KubeObject, near: readonly CachedChild[]): Promise<boolean> {
  for (const { cache, object } of near) {
    const live = hasOwnerLink(parent, object) && (await cache.read(object.metadata));
    if (live && hasOwnerLink(parent, live)) return true;
  }
  return false;
}
