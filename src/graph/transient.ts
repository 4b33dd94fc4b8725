// Objects that were there for one run of something, so that to create them again would repeat it.
import { builtin, isKind } from '../model/builtins.ts';
import { stringAt } from '../model/fields.ts';
import { hookEventsOf, isDeleteEvent, isUninstallRecord } from '../model/helm.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { hasEnded } from './runnable.ts';
import { isContainer } from './traits.ts';

/** Why no restore brings it back, whatever else was deleted with it. */
export function whyTransient(object: KubeObject): string | undefined {
  if (isFinishedPod(object) || (cronJobOf(object) && hasEnded(object))) return 'it had finished, and is not run again';
  if (isUninstallRecord(object)) return 'it only said that the Helm release was being uninstalled';
  return isDeleteHook(object) ? 'it is a delete hook of a Helm release' : undefined;
}

export function cronJobOf(job: KubeObject): Ref | undefined {
  const owner = ownersOf(job).find((it) => it.controller && isKind(it, builtin.cronJob));
  return owner && isKind(job, builtin.job) ? { ...owner, namespace: job.metadata.namespace } : undefined;
}

function isFinishedPod(object: KubeObject): boolean {
  // A Pod that never ends by itself gets a final phase from its deletion.
  const wasStopped = isTerminating(object) && stringAt(object, 'spec.restartPolicy') === 'Always';
  return isKind(object, builtin.pod) && hasEnded(object) && !wasStopped;
}

/** One that serves other events too may be needed by the release, unless it is there to be run. */
function isDeleteHook(object: KubeObject): boolean {
  const events = hookEventsOf(object);
  if (!events.some(isDeleteEvent) || isKind(object, builtin.claim) || isContainer(object)) return false;
  return events.every(isDeleteEvent) || isKind(object, builtin.job, builtin.pod);
}
