import { isCordoned } from '../graph/drain.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isHold } from '../model/conventions.ts';
import { stringsAt } from '../model/fields.ts';
import { finalizersOf, isTerminating } from '../model/object.ts';
import type { Case } from './case.ts';
import { type Blocker, isVerdict, type Verdict } from './diagnosis.ts';
import { absentController, finalizerBlockers } from './finalizer.ts';
import { awaitingKubernetes } from './progress.ts';
import { attachedToLostNode } from './rules/attachment.ts';
import { drainBlockers } from './rules/drain.ts';
import { namespaceContent } from './rules/namespace.ts';
import { awaitingKubelet } from './rules/node-unreachable.ts';
import { ownershipFaults } from './rules/ownership.ts';
import { claimProtection } from './rules/storage.ts';
import { admissionBlocking } from './rules/webhook-blocking.ts';

/** All that stands between one object and its removal, one link deep. */
export function blockersOf(subject: Case): Blocker[] {
  const { graph, object } = subject;
  if (isTerminating(object)) return whileTerminating(subject);
  if (isCordoned(graph, object)) return drainBlockers(graph, object);
  const unmountable = attachedToLostNode(graph, object);
  return unmountable ? [unmountable] : beforeDeletion(subject);
}

function whileTerminating(subject: Case): Blocker[] {
  const { graph, object } = subject;
  const finalizers = [...new Set(finalizersOf(object))];
  const first = ownBlockers(subject);
  // Controllers leave their finalizers on a Pod that still runs, or a namespace that has content, so silence says nothing yet.
  const isPremature = (blocker: Blocker): boolean => first.length > 0 && isSilence(blocker);
  const own = [
    ...first,
    ...finalizers
      .flatMap((finalizer) => finalizerBlockers(subject, finalizer))
      .filter((blocker) => !isPremature(blocker)),
  ];
  const refusal = finalizers[0] && admissionBlocking({ graph, object, finalizer: finalizers[0] });
  if (refusal) return [refusal, ...own.filter((blocker) => !isEchoOf(refusal, blocker))];
  return own.length > 0 ? own : [awaitingKubernetes(subject, 'the API server', 'remove it')];
}

/** Pods and namespaces wait for more than the finalizers in their metadata. */
function ownBlockers(subject: Case): Blocker[] {
  const { graph, object } = subject;
  if (isKind(object, builtin.pod)) return [awaitingKubelet(subject) ?? []].flat();
  if (!isKind(object, builtin.namespace)) return [];
  const whole = graph.whole(object);
  const finalizers = whole ? stringsAt(whole, 'spec.finalizers') : ['kubernetes'];
  return finalizers.flatMap((finalizer) =>
    finalizer === 'kubernetes' ? namespaceContent(subject) : finalizerBlockers(subject, finalizer).map(withoutRelease),
  );
}

/** An entry of `spec.finalizers` can be removed only by finalizing the namespace, which unmoor leaves to people. */
function withoutRelease(blocker: Blocker): Blocker {
  if (!isVerdict(blocker)) return blocker;
  const summary = `Once the namespace is empty, remove ${blocker.finalizer} from spec.finalizers through the finalize subresource.`;
  return {
    ...blocker,
    advice: blocker.advice.map((advice) =>
      advice.repair?.type === 'release' ? { summary, leaks: advice.leaks } : advice,
    ),
  };
}

function isSilence(blocker: Blocker): boolean {
  return isVerdict(blocker) && (blocker.cause === 'unknown' || blocker.cause === 'in-progress');
}

/** A controller that admission refuses looks silent, or complains of just that. */
function isEchoOf(refusal: Verdict, blocker: Blocker): boolean {
  if (!isVerdict(blocker)) return false;
  if (isSilence(blocker)) return true;
  const isAboutAdmission = /webhook|AdmissionPolicy|is invalid/.test(blocker.detail ?? '');
  return blocker.cause === 'cleanup-failing' && isAboutAdmission && refusal.cause !== blocker.cause;
}

/** Something waits for this object, and nobody has deleted it yet. What stops that, and what will stop it next? */
function beforeDeletion(subject: Case): Blocker[] {
  const { graph, object } = subject;
  const uncollectable = ownershipFaults(graph, [object]).filter(({ cause }) => cause === 'invalid-owner');
  const foreseen = finalizersOf(object).flatMap((finalizer) => {
    if (finalizer === 'kubernetes.io/pvc-protection')
      return claimProtection(subject, finalizer).filter((blocker) => !isVerdict(blocker));
    return isHold(finalizer) ? [] : absentController(subject, finalizer);
  });
  return [...[admissionBlocking({ graph, object }) ?? []].flat(), ...uncollectable, ...foreseen];
}
