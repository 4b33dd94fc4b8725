import { builtin, isKind } from '../model/builtins.ts';
import { isHold } from '../model/conventions.ts';
import type { Case } from './case.ts';
import type { Blocker, Verdict } from './diagnosis.ts';
import { type FinalizerContext, finalizerContextOf } from './finalizer-context.ts';
import { awaitingRetry, visiblyWorking } from './rules/at-work.ts';
import { cleanupFailing, cleanupPossiblyFailing, undatedFailure } from './rules/cleanup-failing.ts';
import { controllerDown } from './rules/controller-down.ts';
import { controllerForbidden, deniedElsewhere } from './rules/controller-forbidden.ts';
import { controllerGone } from './rules/controller-gone.ts';
import { definitionCleanup } from './rules/definition.ts';
import { declaredWait, heldBySetting, lastingWait, pausedInSilence } from './rules/deliberate-wait.ts';
import {
  dependencyFoundMissing,
  dependencyImplied,
  dependencyReportedMissing,
  secretPossiblyMissing,
} from './rules/dependency-missing.ts';
import { foregroundDeletion, orphaning } from './rules/foreground.ts';
import { hold } from './rules/hold.ts';
import { jobNoLongerTracked } from './rules/job-tracking.ts';
import { silentController } from './rules/silent-controller.ts';
import { boundClaimOf, claimProtection, volumeProtection } from './rules/storage.ts';
import { withWaits } from './rules/waiting.ts';

type Rule = (context: FinalizerContext) => Verdict | undefined;

/** Kubernetes' own finalizers, whose meaning is exact. */
const PROTOCOLS = new Map<string, (subject: Case, finalizer: string) => Blocker[]>([
  ['foregroundDeletion', foregroundDeletion],
  ['orphan', orphaning],
  ['customresourcecleanup.apiextensions.k8s.io', definitionCleanup],
  ['kubernetes.io/pvc-protection', claimProtection],
  ['kubernetes.io/pv-protection', volumeProtection],
]);

/** Is anyone there to do the cleanup? This can be asked before the deletion begins. */
const PRESENCE: Rule[] = [controllerGone, controllerForbidden, controllerDown];

/** Then why has it not finished? The first rule with an answer wins, so what was said comes before what is inferred. */
const PROGRESS: Rule[] = [
  jobNoLongerTracked,
  dependencyReportedMissing,
  declaredWait,
  dependencyImplied,
  cleanupFailing,
  pausedInSilence,
  awaitingRetry,
  visiblyWorking,
  lastingWait,
  heldBySetting,
  deniedElsewhere,
  undatedFailure,
  dependencyFoundMissing,
  cleanupPossiblyFailing,
  secretPossiblyMissing,
];

export function isProtocol(finalizer: string): boolean {
  return PROTOCOLS.has(finalizer) || isHold(finalizer);
}

/** What keeps one finalizer on a terminating object. */
export function finalizerBlockers(subject: Case, finalizer: string): Blocker[] {
  const protocol = isHold(finalizer) ? hold : PROTOCOLS.get(finalizer);
  if (protocol) return protocol(subject, finalizer);
  const context = finalizerContextOf(subject, finalizer);
  // No provisioner touches a volume while it is bound.
  const isBound = isKind(subject.object, builtin.volume) && typeof boundClaimOf(subject) === 'object';
  if (isBound) return volumeProtection(subject, 'kubernetes.io/pv-protection');
  return withWaits(context, firstAnswer([...PRESENCE, ...PROGRESS], context) ?? silentController(context));
}

/** What would keep the finalizer if its object were deleted now, for want of a working controller. */
export function absentController(subject: Case, finalizer: string): Blocker[] {
  return isProtocol(finalizer) ? [] : [firstAnswer(PRESENCE, finalizerContextOf(subject, finalizer)) ?? []].flat();
}

function firstAnswer(rules: readonly Rule[], context: FinalizerContext): Verdict | undefined {
  for (const rule of rules) {
    const answer = rule(context);
    if (answer) return answer;
  }
  return undefined;
}
