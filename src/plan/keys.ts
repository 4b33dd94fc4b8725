import { nameKeyOf } from '../model/ref.ts';
import type { Step } from '../model/step.ts';

/** The same repair to the same name, whichever object bears it. */
export function attemptKey(step: Step): string {
  return `${step.action} ${nameKeyOf(step.object)} ${detailOf(step)}`;
}

/** This change, to this very object. */
export function stepKey(step: Step): string {
  return `${attemptKey(step)} ${step.object.metadata.uid}`;
}

/** What a person agrees to: a step, at this cost. */
export function consentKey(step: Step): string {
  return `${stepKey(step)} ${step.leaks}`;
}

/** Saving and waiting change nothing in the cluster. */
export function needsConsent({ action }: Step): boolean {
  return action !== 'save' && action !== 'wait';
}

function detailOf(step: Step): unknown {
  if (step.action === 'release') return step.finalizer;
  if (step.action === 'scale') return step.replicas;
  if (step.action === 'remove-webhook') return step.webhook;
  if (step.action === 'patch') return step.purpose;
  return 'ownerUid' in step ? step.ownerUid : undefined;
}
