import { builtin } from '../../model/builtins.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { isHalfRevived } from '../revive.ts';
import { canBeCompleted, describeDifferences } from './compare.ts';
import { overlapOf } from './jobs.ts';
import { holdsData, leftOut } from './left-out.ts';
import type { Fate, Fates, Saved, SavedRun } from './run.ts';
import { snapshotFate } from './snapshots.ts';
import { whyVolumeIsLost } from './volumes.ts';

export function fatesOf(run: SavedRun): Fates {
  const fates = new Map(run.saved.map((saved) => [saved, fateOf(run, saved)]));
  const isLeftOut = (saved: Saved): boolean => fates.get(saved)?.type === 'left-out' && run.wasRemoved(saved);
  const left = run.saved.filter(isLeftOut);
  for (const parent of left) {
    for (const dependent of run.dependentsOf(parent)) {
      if (fates.get(dependent)?.type !== 'recreate' || holdsData(dependent.object)) continue;
      if (!run.parentsOf(dependent).every(isLeftOut)) continue;
      fates.set(dependent, { type: 'left-out', reason: 'it belongs to an object that is not brought back' });
      left.push(dependent);
    }
  }
  return fates;
}

function fateOf(run: SavedRun, saved: Saved): Fate {
  const { object, intent } = saved;
  const live = run.live(refOf(object));
  const isSame = live?.metadata.uid === object.metadata.uid;
  if (intent === 'change') {
    return { type: isSame && !isTerminating(live) ? 'present' : 'left-out', reason: 'edited by that run, not removed' };
  }
  if (isSame) {
    return isTerminating(live)
      ? lost('still being deleted; `unmoor fix --keep` rescues an object in that state')
      : { type: 'present', reason: 'never removed' };
  }

  const fate = leftOut(run, saved) ?? snapshotFate(run, saved) ?? { type: 'recreate' };
  if (fate.type !== 'recreate') return fate;
  if (!live) {
    const obstacle = homelessness(run, object) ?? whyVolumeIsLost(saved) ?? overlapOf(run, saved);
    return obstacle ? lost(obstacle) : fate;
  }
  if (isTerminating(live)) {
    return lost('the name belongs to an object that is still being deleted; restore again when it is gone');
  }
  if (isHalfRevived(live)) return fate;
  const differences = describeDifferences(fate.object ?? object, live);
  if (!differences) return { type: 'present', reason: 'already there' };
  return canBeCompleted(object) ? fate : lost(differences);
}

/** A namespace goes by itself once `fix` has cleared it, so no run holds it. */
function homelessness(run: SavedRun, { metadata: { namespace } }: KubeObject): string | undefined {
  const home = { kind: builtin.namespace.kind, name: namespace ?? '' };
  return namespace && run.isAbsent(home) && !run.named(home)
    ? 'its namespace is gone, and is not in this run; create the namespace, and restore again'
    : undefined;
}

function lost(reason: string): Fate {
  return { type: 'lost', reason };
}
