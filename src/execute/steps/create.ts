import { hasStatus } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { hasCondition } from '../../model/fields.ts';
import { isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import type { CreateStep, Outcome } from '../../model/step.ts';
import { addressOf, DONE, type Expectation, type Performed, refused, type StepContext } from '../context.ts';

export const STILL_TERMINATING = refused('the name belongs to an object that is still being deleted');

export async function performCreate(step: CreateStep, { client }: StepContext): Promise<Performed> {
  try {
    return arrival(await client.create(step.resource, step.object), DONE);
  } catch (error) {
    const live = hasStatus(error, 409) ? await client.get(step.resource, addressOf(step)) : undefined;
    if (!live) throw error;
    return isTerminating(live) ? STILL_TERMINATING : { status: 'unchanged', note: 'already there' };
  }
}

/** A created object must still be there, and a CRD must be served before the next wave can use its kind. */
export function arrival(created: KubeObject, outcome: Outcome): Expectation {
  const { uid } = created.metadata;
  const identity = { apiVersion: created.apiVersion, kind: created.kind, metadata: { uid } };
  const isCrd = isKind(created, builtin.crd);
  const judge = (live: KubeObject | undefined): Outcome | undefined => {
    if (!isStill(identity, live) || isTerminating(live)) return refused('created, and at once deleted by someone else');
    return !isCrd || hasCondition(live, 'Established') ? outcome : undefined;
  };
  return { status: 'expecting', whole: isCrd, judge, answered: outcome };
}
