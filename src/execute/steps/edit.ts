import { hasStatus } from '../../kube/errors.ts';
import type { Fields } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import type { AdoptStep, EditStep, Outcome } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { adoptionPatch, patchFor } from '../../plan/edit.ts';
import {
  DONE,
  GONE,
  isStill,
  nameOf,
  type Performed,
  REPLACED,
  refused,
  type StepContext,
  UNDONE,
} from '../context.ts';
import { findOwners } from './owners.ts';

const ATTEMPTS = 8;

export async function performEdit(step: EditStep, context: StepContext): Promise<Performed> {
  const needed = (live: KubeObject): Fields | undefined => patchFor(step, live);
  const written = await write(step, needed, context);
  if ('outcome' in written) return written.outcome;
  // An edit may be the very thing that lets the object go.
  const judge = (live: KubeObject | undefined): Outcome => (isStill(step.object, live) && needed(live) ? UNDONE : DONE);
  return { status: 'expecting', whole: true, judge, answered: DONE };
}

export async function performAdopt(step: AdoptStep, context: StepContext): Promise<Performed> {
  const { living, absent } = await findOwners(step.owners, step.object, context);
  if (absent.length > 0) return refused(`the ${listed(absent.map(({ kind }) => kind))} is gone, or being deleted`);

  const needed = (live: KubeObject): Fields | undefined => adoptionPatch(living, live);
  const written = await write(step, needed, context);
  if ('outcome' in written)
    return written.outcome === GONE ? refused('deleted before it was attached') : written.outcome;

  const { saved } = written;
  const judge = (live: KubeObject | undefined): Outcome => {
    if (isStill(step.object, live) && !isTerminating(live)) return needed(live) ? UNDONE : DONE;
    // An older collector checks only the UID, so a delete that it had already decided on beats the adoption.
    context.writer.stage('delete', step.resource, saved);
    return refused('deleted while it was being attached; the journal has a copy');
  };
  return { status: 'expecting', judge };
}

async function write(
  step: EditStep | AdoptStep,
  needed: (live: KubeObject) => Fields | undefined,
  { client, writer }: StepContext,
): Promise<{ saved: KubeObject } | { outcome: Outcome }> {
  for (let attempt = 1; ; attempt++) {
    const live = await client.get(step.resource, nameOf(step));
    if (!isStill(step.object, live)) return { outcome: live ? REPLACED : GONE };
    const body = needed(live);
    if (!body) return { outcome: { status: 'unchanged' } };

    await writer.save('change', step.resource, live);
    try {
      await client.patch(step.resource, live.metadata, { type: 'merge', body });
      return { saved: live };
    } catch (error) {
      // The next read tells a lost race from an object that went or was replaced.
      if (attempt === ATTEMPTS || !hasStatus(error, 404, 409)) throw error;
    }
  }
}
