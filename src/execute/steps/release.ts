import { finalizersOf, isStill, type KubeObject } from '../../model/object.ts';
import type { Outcome, ReleaseStep } from '../../model/step.ts';
import { addressOf, DONE, type Performed, REPLACED, refused, type StepContext } from '../context.ts';

const PUT_BACK = refused('an admission webhook or a controller put the finalizer back');

export async function performRelease(step: ReleaseStep, { client, writer }: StepContext): Promise<Performed> {
  const live = await client.get(step.resource, addressOf(step));
  if (!isStill(step.object, live)) return live ? REPLACED : { status: 'unchanged', note: 'already gone' };
  if (!finalizersOf(live).includes(step.finalizer)) return { status: 'unchanged', note: 'already released' };

  await writer.save('release', step.resource, live);
  const { outcome } = await client.releaseFinalizer(step.resource, live, step.finalizer);
  if (outcome === 'put-back') return PUT_BACK;

  const judge = (after: KubeObject | undefined): Outcome =>
    isStill(step.object, after) && finalizersOf(after).includes(step.finalizer) ? PUT_BACK : DONE;
  return { status: 'expecting', judge, answered: DONE };
}
