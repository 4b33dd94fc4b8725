import { cleanupStatusesOf, isProtected, PARENT_LABEL, PROTECT_LABEL } from '../../model/conventions.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { addressOf, parentOf, relation } from '../marks.ts';
import { Interruption, wait } from '../result.ts';
import { witnessOf } from '../witness.ts';
import { type CachedChild, deletionOf, isOrphaning, placeWitness } from './orphaning.ts';
import { canOwn, hasOwnerLink, isChildOf } from './ownership.ts';
import type { Pass } from './pass.ts';

const KEPT =
  'cannot tell whether it was deleted with --cascade=orphan, so it keeps its children outside its namespace, such as';

/** Deletes the children that this pass did not ask for, without waiting for them to go. */
export async function pruneChildren(pass: Pass): Promise<void> {
  const { children: wanted } = pass.wanted;
  const unwanted = (await markedBy(pass)).filter(({ object }) => !wanted.has(addressOf(refOf(object))));
  const isLinked = ({ object }: CachedChild): boolean => hasOwnerLink(pass.object, object);
  const unlinked = unwanted.filter((child) => !isLinked(child));
  await deleteAll(pass, unwanted.filter(isLinked));
  await disown(pass, unlinked);
}

/** For far children that an earlier pass made, which this one may fail before it asks for. */
export async function keepWitness(pass: Pass): Promise<void> {
  if (witnessOf(pass.object) === 'intact') return;
  if ((await markedBy(pass)).some(({ object }) => !canOwn(pass.object, object))) await placeWitness(pass);
}

/** Deletes every child, in any namespace, and ends the pass as waiting while one is left. */
export async function deleteChildren(pass: Pass): Promise<void> {
  const { object, controller } = pass;
  if (await spareOrphans(pass)) return;
  const children = await childrenOf(pass);
  if (children.length === 0) return;
  await deleteAll(pass, children);
  const left = (await childrenOf(pass)).map((child) => child.object);
  const kept = left.find((child) => isProtected(child) && !isTerminating(child));
  if (kept)
    throw new Interruption(wait(`its child ${describeObject(kept)} has the label ${PROTECT_LABEL}`, { on: kept }));
  // Naming the same child for as long as it lasts saves a write each time another goes.
  const named = cleanupStatusesOf(object)[controller.finalizer || '']?.on?.uid;
  const on = left.find(({ metadata }) => metadata.uid === named) ?? left.at(-1);
  if (on) throw new Interruption(wait('waiting for its children to be deleted', { on }));
}

/** Lets the far children go, unless the deletion is known to be an ordinary one. True if it did, or all are orphaned. */
export async function spareOrphans(pass: Pass): Promise<boolean> {
  const { object: parent, runtime } = pass;
  const marked = await markedBy(pass);
  const near = marked.filter(({ object }) => canOwn(parent, object));
  const far = marked.filter(({ object }) => !canOwn(parent, object));
  if (!far[0]) return isOrphaning(pass);
  const deletion = await deletionOf(pass, near);
  if (deletion === 'ordinary') {
    // What showed it may not outlast this process, or the cascade.
    await placeWitness(pass);
    return false;
  }
  if (deletion === 'unknown') {
    const message = `${KEPT} ${describeObject(far[0].object)}`;
    pass.log.warn({ children: far.length }, message);
    await runtime.events.record(parent, { type: 'Warning', reason: 'ChildrenKept', message });
  }
  await disown(pass, far);
  return true;
}

/** An owner reference that someone has taken off sets the child free. */
async function childrenOf(pass: Pass): Promise<CachedChild[]> {
  return (await markedBy(pass)).filter(({ object }) => hasOwnerLink(pass.object, object));
}

async function markedBy(pass: Pass): Promise<CachedChild[]> {
  const { object: parent, controller, runtime } = pass;
  const isOurs = (child: KubeObject): boolean => parentOf(child)?.by === runtime.name && isChildOf(pass, child);
  const caches = [...new Set(controller.children.map((kind) => runtime.caches.of(kind)))];
  for (const cache of caches) await cache.settle();
  return caches.flatMap((cache) =>
    [...cache.related(relation.childOf(parent.metadata.uid)).values()]
      .filter(isOurs)
      .map((object) => ({ cache, object })),
  );
}

function deleteAll(pass: Pass, children: CachedChild[]): Promise<void> {
  const alive = children.filter(({ object }) => !isTerminating(object) && !isProtected(object));
  return pass.each(alive, ({ cache, object }) => cache.delete(object));
}

/** They keep their annotation, and so can be adopted. */
function disown(pass: Pass, children: CachedChild[]): Promise<void> {
  return pass.each(children, ({ cache, object }) =>
    cache.patch(object.metadata, { metadata: { labels: { [PARENT_LABEL]: null } } }),
  );
}
