// Which diagnoses time may cure.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { traitsOf } from '../../model/causes.ts';
import { SECOND } from '../../model/duration.ts';
import { isTerminating } from '../../model/object.ts';
import type { ReleaseStep } from '../../model/step.ts';
import { keyOf } from './finalizers.ts';
import type { History, Situation, TargetState, Treatment } from './situation.ts';

/** How long a controller gets to notice a repair, and old complaints and caches get to fade. */
const GRACE = 10 * SECOND;

/** The diagnoses that only time stands between and their end. None of a target that has another trouble that will stay. */
export function passingAmong({ targets, history }: Situation, postponed: readonly ReleaseStep[]): Diagnosis[] {
  const allowed = new Set(postponed.map(keyOf));
  return targets.flatMap((target) => passingFor(target, history, allowed));
}

function passingFor({ state, diagnoses }: TargetState, history: History, allowed: ReadonlySet<string>): Diagnosis[] {
  // A living namespace always has some deletion under way, and few of them are this run's business.
  if (state !== 'terminating') {
    const isOurs = ({ objects }: Diagnosis): boolean =>
      objects.some(({ metadata }) => history.treated.has(metadata.uid));
    return diagnoses.filter((diagnosis) => isPassing(diagnosis) && isOurs(diagnosis));
  }
  const isAllowed = ({ objects, finalizer = '' }: Diagnosis): boolean =>
    objects.every((object) => allowed.has(keyOf({ object, finalizer })));
  const isMoving = diagnoses.some((diagnosis) => isPassing(diagnosis) || !diagnosis.objects.every(isTerminating));
  return isMoving && diagnoses.every((diagnosis) => isPassing(diagnosis) || isAllowed(diagnosis)) ? [...diagnoses] : [];
}

/** It has yet to delete these objects, or to finalize the namespace. */
export function awaitsNamespaceController({ objects }: Diagnosis): boolean {
  return objects.some((object) => !isTerminating(object) || isKind(object, builtin.namespace));
}

/** A repair was made for these objects, and may still take effect. No finalizer is released meanwhile. */
export function isRecovering(diagnosis: Diagnosis, { treated, quietFor, isOverdue }: History): boolean {
  const { cause, finalizer, objects } = diagnosis;
  if (diagnosis.passes) return !isOverdue;
  const treatments = new Set<Treatment | undefined>(objects.map(({ metadata }) => treated.get(metadata.uid)));
  treatments.delete(undefined);
  if (isOverdue || treatments.size === 0 || (isPassing(diagnosis) && !finalizer)) return false;
  if (cause === 'in-progress' && [...treatments].some((treatment) => treatment !== 'indirect')) return true;
  const lingersAfter = (event: 'start' | 'repair'): boolean =>
    traitsOf(cause).lingersAfter === event || cause === 'unknown' || cause === 'in-progress';
  return (treatments.has('scale-up') && lingersAfter('start')) || (quietFor < GRACE && lingersAfter('repair'));
}

/** Nothing is in the way: a controller, or Kubernetes itself, has only to get to it. */
function isPassing({ cause, finalizer }: Diagnosis): boolean {
  return cause === 'in-progress' || (cause === 'unknown' && finalizer === undefined);
}
