import { builtin, isKind } from '../model/builtins.ts';
import { isHold } from '../model/conventions.ts';
import type { Case } from './case.ts';
import type { Blocker, Verdict } from './diagnosis.ts';
import { type Inquiry, inquire } from './inquiry.ts';
import { cleanupFailing } from './rules/cleanup-failing.ts';
import { controllerDown } from './rules/controller-down.ts';
import { controllerForbidden } from './rules/controller-forbidden.ts';
import { controllerGone } from './rules/controller-gone.ts';
import { definitionCleanup } from './rules/definition.ts';
import {
  dependencyFoundMissing,
  dependencyReportedMissing,
  secretPossiblyMissing,
} from './rules/dependency-missing.ts';
import { foregroundDeletion, orphaning } from './rules/foreground.ts';
import { hold } from './rules/hold.ts';
import { awaitedReferrers, declaredWait } from './rules/in-use.ts';
import { awaitedChildren, silentController, visiblyWorking } from './rules/silent-controller.ts';
import { boundClaimOf, claimProtection, volumeProtection } from './rules/storage.ts';

type Rule = (inquiry: Inquiry) => Verdict | Blocker[] | undefined;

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
  dependencyReportedMissing,
  declaredWait,
  awaitedReferrers,
  cleanupFailing,
  awaitedChildren,
  dependencyFoundMissing,
  visiblyWorking,
  secretPossiblyMissing,
];

export function isProtocol(finalizer: string): boolean {
  return PROTOCOLS.has(finalizer) || isHold(finalizer);
}

/** What keeps one finalizer on a terminating object. */
export function finalizerBlockers(subject: Case, finalizer: string): Blocker[] {
  const protocol = isHold(finalizer) ? hold : PROTOCOLS.get(finalizer);
  if (protocol) return protocol(subject, finalizer);
  const inquiry = inquire(subject, finalizer);
  // No provisioner touches a volume while it is bound.
  const isBound = isKind(subject.object, builtin.volume) && typeof boundClaimOf(subject) === 'object';
  if (isBound) return volumeProtection(subject, 'kubernetes.io/pv-protection');
  return firstAnswer([...PRESENCE, ...PROGRESS], inquiry) ?? [silentController(inquiry)];
}

/** What would keep the finalizer if its object were deleted now, for want of a working controller. */
export function absentController(subject: Case, finalizer: string): Blocker[] {
  return (!isProtocol(finalizer) && firstAnswer(PRESENCE, inquire(subject, finalizer))) || [];
}

function firstAnswer(rules: readonly Rule[], inquiry: Inquiry): Blocker[] | undefined {
  for (const rule of rules) {
    const answer = rule(inquiry);
    if (answer) return [answer].flat();
  }
  return undefined;
}
