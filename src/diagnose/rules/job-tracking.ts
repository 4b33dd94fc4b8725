import { ownerState } from '../../graph/owners.ts';
import { hasEnded } from '../../graph/runnable.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { ageOf } from '../case.ts';
import type { Verdict } from '../diagnosis.ts';
import type { FinalizerContext } from '../finalizer-context.ts';
import { releaseAdvice } from '../leaks.ts';
import { admissionBlocking } from './webhook-blocking.ts';

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';
const JOB_CONTROLLER = 'kubernetes.io/job-controller';

/**
 * The Job controller syncs no Job that has finished or gone. It takes the finalizer off such a Job's Pods only when it
 * sees them change, so a Pod that it has missed keeps it.
 */
export function jobNoLongerTracked(context: FinalizerContext): Verdict | undefined {
  const { graph, object, finalizer, stuckAfter } = context;
  if (finalizer !== JOB_TRACKING || object.metadata.deletionGracePeriodSeconds || ageOf(context) < stuckAfter)
    return undefined;
  const reference = ownersOf(object).find((owner) => owner.controller && isKind(owner, builtin.job));
  const found = reference && ownerState(graph, object, reference);
  const job = found?.state === 'alive' ? graph.whole(found.owner) : undefined;
  const isGone = found?.state === 'gone' || found?.state === 'replaced';
  if (!(isGone || (job && isDoneWith(job))) || admissionBlocking({ graph, object, finalizer })) return undefined;
  const problem = job ? `${describeObject(job)} has finished` : 'its Job is gone';
  return {
    cause: 'controller-gone',
    confidence: 'likely',
    detail: job ? 'finished' : 'gone',
    summarise: (what) => `The Job controller will not come back to remove ${finalizer} from ${what}: ${problem}`,
    objects: [object],
    finalizer,
    evidence: [{ source: 'owner', text: `${problem}, so nothing is left to count`, object: job && refOf(job) }],
    advice: [releaseAdvice(graph, object, finalizer, 'Release the finalizer. Nothing is lost.')],
  };
}

/** A Job that another controller manages is that one's to track. */
function isDoneWith(job: KubeObject): boolean {
  return hasEnded(job) && (stringAt(job, 'spec.managedBy') ?? JOB_CONTROLLER) === JOB_CONTROLLER;
}
