import { claimRefOf, podsMounting } from '../../graph/claims.ts';
import { isFinished } from '../../graph/workloads.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Case } from '../case.ts';
import type { Blocker } from '../diagnosis.ts';
import { awaitingKubernetes, unexplained } from '../progress.ts';
import { type Use, usedBy } from './in-use.ts';

export function claimProtection(subject: Case, finalizer: string): Blocker[] {
  const { objects, trust } = podsMounting(subject.graph, subject.object);
  const uses = objects.map(mounting);
  return uses.length > 0 ? usedBy(subject, finalizer, uses) : [unused(subject, finalizer, Boolean(trust), 'Pods')];
}

export function volumeProtection(subject: Case, finalizer: string): Blocker[] {
  const claim = boundClaimOf(subject);
  if (claim && claim !== 'unknown') return usedBy(subject, finalizer, [{ user: claim, how: 'is bound to it' }]);
  return [unused(subject, finalizer, claim === undefined, 'claim')];
}

export function boundClaimOf({ graph, object }: Case): KubeObject | 'unknown' | undefined {
  const volume = graph.whole(object);
  if (!volume) return 'unknown';
  const ref = claimRefOf(volume);
  const found = ref && graph.find(ref);
  if (found?.state !== 'present') return found?.state === 'unknown' ? 'unknown' : undefined;
  return !ref?.uid || ref.uid === found.object.metadata.uid ? found.object : undefined;
}

function mounting(pod: KubeObject): Use {
  if (!isFinished(pod)) return { user: pod, how: 'mounts it' };
  const summary = `Remove the finished ${describeObject(pod)}. The claim then goes, and its volume as the reclaim policy says.`;
  return {
    user: pod,
    how: 'has finished but still names it',
    advice: { summary, repair: { type: 'remove-finished-pod', pod: refOf(pod) }, leaks: ["the Pod's logs"] },
  };
}

function unused(subject: Case, finalizer: string, isKnown: boolean, users: string): Blocker {
  if (isKnown) return awaitingKubernetes(subject, 'kube-controller-manager', `remove ${finalizer}`);
  const problem = `${finalizer} waits until it is unused, and its ${users} could not be read`;
  return unexplained(subject, problem, { finalizer });
}
