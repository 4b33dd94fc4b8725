import { conditionOf } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Outcome, WaitStep } from '../../model/step.ts';
import { DONE, type Expectation, isStill, refused } from '../context.ts';

const NOT_YET: Outcome = { status: 'skipped', why: 'changed', note: 'not waited for any longer' };

export function performWait({ object, until, atMost = Number.POSITIVE_INFINITY }: WaitStep): Expectation {
  const { uid } = object.metadata;
  const deadline = performance.now() + atMost;
  const reached = (live: KubeObject | undefined): Outcome | undefined => {
    const subject = uid === undefined || isStill(object, live) ? live : undefined;
    const when = (holds: (subject: KubeObject) => boolean): Outcome | undefined => {
      if (subject) return holds(subject) ? DONE : undefined;
      return uid === undefined ? undefined : refused('deleted during the wait');
    };
    switch (until.type) {
      case 'gone':
        return subject ? undefined : DONE;
      case 'condition':
        return when((it) => conditionOf(it, until.condition)?.status === until.status);
      case 'holds': {
        const failure = until.failure?.(subject);
        return failure ? refused(failure) : when(until.test);
      }
    }
  };
  const judge = (live: KubeObject | undefined): Outcome | undefined =>
    reached(live) ?? (performance.now() < deadline ? undefined : NOT_YET);
  return { status: 'expecting', whole: until.type === 'condition' || until.type === 'holds', judge };
}
