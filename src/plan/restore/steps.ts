import { builtin, isKind } from '../../model/builtins.ts';
import { PARENT_LABEL } from '../../model/conventions.ts';
import { ownersOf } from '../../model/object.ts';
import { namesKind } from '../../model/owner-types.ts';
import { groupOf, refOf } from '../../model/ref.ts';
import type { AttachStep, RecreateStep } from '../../model/step.ts';
import { runningJobsOf } from './jobs.ts';
import { comesLater, type RestoreOrder } from './order.ts';
import type { Fates, Saved, SavedRun } from './run.ts';
import { isClaimOfSet } from './volumes.ts';

export function recreateStep(run: SavedRun, saved: Saved, fates: Fates, order: RestoreOrder): RecreateStep {
  const { resource, object, location } = saved;
  const fate = fates.get(saved);
  const replacement = fate?.type === 'recreate' ? fate.object : undefined;
  const marked = run.withUid(object.metadata.labels?.[PARENT_LABEL]);
  const later = run.parentsOf(saved).filter((parent) => comesLater(order, parent, saved));
  const claims = isKind(object, builtin.statefulSet)
    ? run.saved.filter((it) => isClaimOfSet(it.object, object) && fates.get(it)?.type !== 'left-out')
    : [];
  return {
    action: 'recreate',
    resource,
    ...(replacement ? { object: replacement } : { object, location }),
    restore: {
      markedParent: marked && refOf(marked.object),
      laterParents: later.map((parent) => parent.object.metadata.uid),
      claims: claims.map((claim) => claim.object.metadata.name),
      jobs: runningJobsOf(run, saved),
    },
  };
}

/** `returning` are the objects that were removed, and are back or will be. */
export function attachSteps(
  run: SavedRun,
  saved: Saved,
  returning: ReadonlySet<Saved>,
  order: RestoreOrder,
): AttachStep[] {
  const { resource, object, unedited = object, location } = saved;
  const parents = run
    .parentsOf(saved)
    .filter((parent) => returning.has(parent) && (comesLater(order, parent, saved) || isDetached(run, saved, parent)))
    .map((parent) => refOf(parent.object));
  const subject = run.wasRemoved(saved) ? { object, location } : { object: unedited };
  return parents.length > 0 ? [{ action: 'attach', resource, ...subject, parents }] : [];
}

/** It outlived its parent, or an earlier restore stopped short of attaching it; and it has no new controller. */
function isDetached(run: SavedRun, { object, unedited = object }: Saved, { object: parent }: Saved): boolean {
  const live = run.live(refOf(object));
  if (!live) return false;
  const { uid, name } = parent.metadata;
  const was = ownersOf(unedited).find((owner) => owner.uid === uid);
  if (!was) return (live.metadata.labels?.[PARENT_LABEL] ?? uid) === uid;
  const now = ownersOf(live).find(
    (owner) => namesKind(owner, groupOf(parent.apiVersion ?? ''), parent.kind) && owner.name === name,
  );
  return now ? now.uid === uid : !(was.controller && ownersOf(live).some((owner) => owner.controller));
}
