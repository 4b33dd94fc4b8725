import { isStill, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeRef } from '../../model/ref.ts';
import type { AttachStep, Outcome } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { describeDifferences } from '../../plan/restore/compare.ts';
import { linkPatch } from '../../plan/restore/links.ts';
import { addressOf, DONE, type Performed, refused, type StepContext, UNDONE } from '../context.ts';
import { amend, ifNeeded } from './amend.ts';
import { findOwners, successorsOf } from './owners.ts';

export async function performAttach(step: AttachStep, context: StepContext): Promise<Performed> {
  const saved = step.location ? await context.journal.load(step.location) : step.object;
  const successors = await successorsOf(step.parents, context);
  const absent = step.parents.filter(({ uid = '' }) => !successors.has(uid));
  if (absent.length > 0) return refused(`${listed(absent.map(describeRef))} did not come back`);
  const references = ownersOf(saved).filter(({ uid }) => successors.has(uid));
  const { living } = await findOwners(references, saved, context);

  const result = await amend(context, addressOf(step), (live) => {
    const isOurs = live.metadata.uid === saved.metadata.uid || !describeDifferences(saved, live);
    if (!isOurs || isTerminating(live)) return { outcome: refused('it did not come back') };
    return ifNeeded(linkPatch(saved, live, living, successors));
  });
  if ('outcome' in result) return result.outcome;

  const judge = (live: KubeObject | undefined): Outcome => {
    if (!isStill(result.patched, live) || isTerminating(live)) return refused('deleted while it was being attached');
    return living.every(({ uid }) => ownersOf(live).some((owner) => owner.uid === uid)) ? DONE : UNDONE;
  };
  return { status: 'expecting', judge, answered: DONE };
}
