import { isDeepStrictEqual } from 'node:util';
import type { InformerEvent } from '../../controller/informer.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { CLEANUP_ANNOTATION } from '../../model/conventions.ts';
import { SECOND } from '../../model/duration.ts';
import { conditionsOf, numberAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';

/** `structure` can raise a finding. `health` can only change why something is stuck. `noise` can do neither. */
export type Significance = 'structure' | 'health' | 'noise';

export function significanceOf(event: InformerEvent): Significance {
  if (event.type !== 'update') return 'structure';
  const { previous, object } = event;
  const differs = (part: (object: KubeObject) => unknown): boolean => !isDeepStrictEqual(part(previous), part(object));
  if (differs(lifecycleOf)) return 'structure';
  if (isKind(object, builtin.lease)) return isNewLeadership(previous, object) ? 'health' : 'noise';
  if (differs(intentOf)) return 'structure';
  if (!differs(healthOf)) return 'noise';
  // An API that is down, a claim that is not bound or a volume that is released may be a finding by itself.
  return isKind(object, builtin.apiService, builtin.claim, builtin.volume) ? 'structure' : 'health';
}

function lifecycleOf({ metadata: { deletionTimestamp, finalizers, ownerReferences, labels } }: KubeObject): unknown {
  return [deletionTimestamp, finalizers, ownerReferences, labels];
}

/** Not the generation: RBAC has none, and a kind without a status subresource raises it for its status too. */
function intentOf({ metadata: _metadata, status: _status, ...intent }: KubeObject): unknown {
  return intent;
}

/** Messages, counts and times are left out, because they change while nothing else does. */
function healthOf(object: KubeObject): unknown {
  return [
    conditionsOf(object).map(({ type, status, reason }) => [type, status, reason]),
    stringAt(object, 'status.phase'),
    object.metadata.annotations?.[CLEANUP_ANNOTATION],
  ];
}

/** Another holder, or the same one back from a silence. Anything else is a heartbeat. */
function isNewLeadership(previous: KubeObject, lease: KubeObject): boolean {
  const renewed = (each: KubeObject): number => Date.parse(stringAt(each, 'spec.renewTime') ?? '');
  return (
    stringAt(previous, 'spec.holderIdentity') !== stringAt(lease, 'spec.holderIdentity') ||
    renewed(lease) - renewed(previous) > (numberAt(previous, 'spec.leaseDurationSeconds') ?? 15) * SECOND
  );
}
