import type { Catalogue, FinalizerEntry } from '../../catalogue/catalogue.ts';
import { holdsFor } from '../../catalogue/field-tests.ts';
import { finalizerEntry } from '../../catalogue/lookup.ts';
import { isCustom } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { isHold } from '../../model/conventions.ts';
import { numberAt, stringAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject, groupKindOf } from '../../model/ref.ts';
import { listed } from '../../model/wording.ts';
import { isFinishedJob, isTokenSecret } from '../revive.ts';
import type { Saved } from './run.ts';
import { isContent, isSnapshot } from './snapshots.ts';

/** What there is to say of an object, if anything. */
export interface Remark {
  object: KubeObject;
  text: string | undefined;
}

const MOST_NAMED = 20;

export function describeLosses(remarks: readonly Remark[]): string[] {
  return describeCaveats(remarks).map((line) => `Not as it was: ${line}`);
}

/** One line for each thing that is said, with the objects that it is said of. */
export function describeCaveats(remarks: readonly Remark[]): string[] {
  return [...groupBy(remarks, ({ text }) => text)].flatMap(([text, group]) => {
    if (!text) return [];
    const names = group.map(({ object }) => describeObject(object));
    return `${listed(names, MOST_NAMED)}: ${text}.`;
  });
}

/** Claims, volumes and snapshots are not judged by their finalizers, since the cluster shows what became of them. */
export function destroyedDataOf({ object, intent }: Saved, catalogue: Catalogue): string | undefined {
  if (intent !== 'delete' || !isCustom(object) || isSnapshot(object) || isContent(object)) return undefined;
  const destroys = (entry?: FinalizerEntry): boolean => entry?.destroys === 'data' && !holdsFor(object, entry.unless);
  const finalizer = finalizersOf(object).find((it) => destroys(finalizerEntry(catalogue, it, groupKindOf(object))));
  return finalizer && `only the object comes back; the cleanup ${finalizer} destroys its data`;
}

/** Only a status held the rollout where it was, and a new controller makes every Pod from the template. */
export function skippedRolloutOf({ object }: Saved): string | undefined {
  const count = (field: string): number => numberAt(object, `status.${field}`) ?? 0;
  const isHalfWay = isKind(object, builtin.statefulSet)
    ? count('updatedReplicas') < count('replicas') &&
      stringAt(object, 'status.currentRevision') !== stringAt(object, 'status.updateRevision')
    : isKind(object, builtin.daemonSet) && count('updatedNumberScheduled') < count('currentNumberScheduled');
  return isHalfWay ? 'some of its Pods ran an earlier revision, and all start at the latest' : undefined;
}

/** What differs about an object that comes back, and works. */
export function caveatOf({ object, intent }: Saved, catalogue: Catalogue): string | undefined {
  if (isFinishedJob(object)) return 'it had finished, so it comes back suspended, and is not run again';
  if (isKind(object, builtin.job)) return 'it had not finished, and starts again from the beginning';
  if (isTokenSecret(object)) return 'it gets a new token, and the old one no longer works';
  if (isSnapshot(object) && stringAt(object, 'spec.source.persistentVolumeClaimName')) {
    return 'its source becomes the stored snapshot, in place of the claim, with the deletion policy Retain';
  }
  if (isSnapshot(object) || isContent(object)) return undefined;
  const cleanups = finalizersOf(object).filter(
    (it) => !isHold(it) && !finalizerEntry(catalogue, it, groupKindOf(object))?.controller.builtIn,
  );
  if (cleanups.length === 0) return undefined;
  return intent === 'release' || isTerminating(object)
    ? `it comes back alive with ${listed(cleanups)}, which held its deletion, and may hold the next`
    : `what the cleanup ${listed(cleanups)} removed does not come back, so its controller may provision anew`;
}
