import { builtin, isKind } from '../../model/builtins.ts';
import { stringsAt } from '../../model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { servedUid } from '../../model/part.ts';
import type { Resource } from '../../model/resource.ts';
import type { DeleteOptions, DeleteOutcome, Identity } from '../api.ts';
import type { Transport } from '../http/transport.ts';
import { saysGone } from './objects.ts';
import { objectPath } from './paths.ts';
import { get } from './read.ts';
import { requireUid } from './write.ts';

/** A webhook can answer 409 too, so the status alone does not show that a precondition failed. */
const FAILED_PRECONDITION = /^(?!admission webhook).*\b(UID|ResourceVersion) in (?:the )?precondition/;
/** The usual answer, which says no more than its code does, and so need not be parsed. */
const STATUS = '{"kind":"Status",';

export async function deleteObject(
  transport: Transport,
  resource: Resource,
  target: Identity,
  { dryRun, propagation, gracePeriodSeconds, signal }: DeleteOptions = {},
): Promise<DeleteOutcome> {
  requireUid(resource, target);
  const reply = await transport.send({
    method: 'DELETE',
    path: objectPath(resource, target),
    // When there is a body the server ignores the query, so `?dryRun=All` alone would really delete.
    query: { dryRun: dryRun ? 'All' : undefined },
    body: {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      preconditions: { uid: servedUid(target.uid), resourceVersion: target.resourceVersion || undefined },
      dryRun: dryRun ? ['All'] : undefined,
      propagationPolicy: propagation,
      gracePeriodSeconds,
    },
    repeatable: true,
    signal,
  });
  const { refusal } = reply;
  if (saysGone(refusal, resource, target)) return { outcome: 'already-gone' };
  const failed = refusal?.status === 409 ? FAILED_PRECONDITION.exec(refusal.message)?.[1] : undefined;
  if (failed === 'UID') return { outcome: 'replaced' };
  if (!refusal && reply.text.startsWith(STATUS)) return { outcome: 'deleted' };
  if (!failed) return outcomeOf(transport.objectIn(reply));
  if (!reply.repeated) return { outcome: 'changed' };
  // The change may be our own first attempt, whose answer was lost.
  const object = await get(transport, resource, target, { signal });
  if (object?.metadata.uid !== target.uid) return { outcome: object ? 'replaced' : 'already-gone' };
  return isTerminating(object) ? { outcome: 'terminating', object } : { outcome: 'changed' };
}

/** The answer is a Status or the object. Some kinds, Pods among them, give the object even when it went. */
function outcomeOf(object: KubeObject): DeleteOutcome {
  if (!isTerminating(object)) return { outcome: 'deleted' };
  const lingers =
    finalizersOf(object).length > 0 ||
    Boolean(object.metadata.deletionGracePeriodSeconds) ||
    (isKind(object, builtin.namespace) && stringsAt(object, 'spec.finalizers').length > 0);
  return lingers ? { outcome: 'terminating', object } : { outcome: 'deleted' };
}
