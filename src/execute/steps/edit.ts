import type { Fields } from '../../model/fields.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import type { AdoptStep, EditStep, Outcome } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { adoptionPatch, patchFor } from '../../plan/edit.ts';
import { addressOf, DONE, GONE, type Performed, REPLACED, refused, type StepContext, UNDONE } from '../context.ts';
import { type Amended, type Amendment, amend, ifNeeded } from './amend.ts';
import { spareExposed } from './delete.ts';
import { findOwners } from './owners.ts';

const CHANGED_SINCE = refused('it has changed since the plan was made');

export async function performEdit(step: EditStep, context: StepContext): Promise<Performed> {
  const needed = (live: KubeObject): Fields | undefined => patchFor(step, live);
  const written = await amendPlanned(step, needed, step.ifUnchanged ? CHANGED_SINCE : GONE, context);
  if ('outcome' in written) return written.outcome;
  // An edit may be the very thing that lets the object go.
  const judge = (live: KubeObject | undefined): Outcome => (isStill(step.object, live) && needed(live) ? UNDONE : DONE);
  return { status: 'expecting', whole: true, judge, answered: DONE };
}

export async function performAdopt(step: AdoptStep, context: StepContext): Promise<Performed> {
  const { living, absent } = await findOwners(step.owners, step.object, context);
  if (absent.length > 0) return refused(`the ${listed(absent.map(({ kind }) => kind))} is gone, or being deleted`);

  const needed = (live: KubeObject): Fields | undefined => adoptionPatch(living, live);
  const written = await amendPlanned(step, needed, refused('deleted before it was attached'), context);
  if ('outcome' in written) return written.outcome;

  const judge = (live: KubeObject | undefined): Outcome => {
    if (isStill(step.object, live) && !isTerminating(live)) {
      if (needed(live)) return UNDONE;
      if (step.saved) {
        for (const uid of step.saved) spareExposed(uid, context);
        context.writer.stage('change', step.resource, written.before);
      }
      return DONE;
    }
    // An older collector checks only the UID, so a delete that it had already decided on beats the adoption.
    context.writer.stage('delete', step.resource, written.before);
    return refused('deleted while it was being attached; the journal has a copy');
  };
  return { status: 'expecting', judge };
}

function amendPlanned(
  step: EditStep | AdoptStep,
  needed: (live: KubeObject) => Fields | undefined,
  ifAbsent: Outcome,
  context: StepContext,
): Promise<Amended> {
  const decide = (live: KubeObject): Amendment => {
    const mustBeSame = 'ifUnchanged' in step && step.ifUnchanged;
    if (!isStill(step.object, live)) return { outcome: mustBeSame ? CHANGED_SINCE : REPLACED };
    const patch = needed(live);
    // After a lost reply the change is our own, and nothing is needed.
    const isStale = patch && mustBeSame && live.metadata.resourceVersion !== step.object.metadata.resourceVersion;
    return isStale ? { outcome: CHANGED_SINCE } : ifNeeded(patch);
  };
  return amend(context, addressOf(step), decide, { ifAbsent });
}
