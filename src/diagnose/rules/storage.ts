import { podsMounting } from '../../graph/claims.ts';
import { refTo } from '../../graph/contents.ts';
import { isFinished } from '../../graph/workloads.ts';
import { builtin } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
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
  const [name, namespace, uid] = ['name', 'namespace', 'uid'].map((key) => stringAt(volume, `spec.claimRef.${key}`));
  const found = name ? graph.find(refTo(builtin.claim, name, namespace)) : undefined;
  if (found?.state === 'unknown') return 'unknown';
  return found?.state === 'present' && (uid ?? found.object.metadata.uid) === found.object.metadata.uid
    ? found.object
    : undefined;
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
  return unexplained(
    subject,
    `${finalizer} waits until it is unused, and its ${users} could not be read`,
    [],
    [],
    finalizer,
  );
}
