import { isStill, type KubeObject } from '../../model/object.ts';
import type { Outcome, WaitStep } from '../../model/step.ts';
import { DONE, type Expectation, refused } from '../context.ts';

const NOT_YET: Outcome = { status: 'skipped', why: 'changed', note: 'not waited for any longer' };

export function performWait({ object, until, atMost = Number.POSITIVE_INFINITY }: WaitStep): Expectation {
  const { uid } = object.metadata;
  const deadline = performance.now() + atMost;
  const reached = (live: KubeObject | undefined): Outcome | undefined => {
    const subject = uid === undefined || isStill(object, live) ? live : undefined;
    if (until.type === 'gone') return subject ? undefined : DONE;
    const failure = until.failure?.(subject);
    if (failure) return refused(failure);
    if (subject) return until.test(subject) ? DONE : undefined;
    return uid === undefined ? undefined : refused('deleted during the wait');
  };
  const judge = (live: KubeObject | undefined): Outcome | undefined =>
    reached(live) ?? (performance.now() < deadline ? undefined : NOT_YET);
  return { status: 'expecting', whole: until.type === 'holds', judge };
}
