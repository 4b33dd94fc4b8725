// A dry run counts an object twice against a quota: once as it is, and once as it would be created again.

import { builtin, isKind } from '../../model/builtins.ts';
import { isRecord, valueAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { quantityAt } from '../../model/quantity.ts';
import type { QuotaExcess } from '../../model/rejection.ts';

/** Whether the room that the object gives up is enough for its successor. A refusal names only the first quota. */
export function makesRoom(object: KubeObject, excesses: QuotaExcess[], quotas: readonly KubeObject[]): boolean {
  // A Pod stops counting when its grace period is over, so another may have its room already.
  if (isKind(object, builtin.pod) || excesses.length === 0) return false;
  return excesses.every(({ requested, used, limited }) => requested <= used && used <= limited) && !quotas.some(isOver);
}

function isOver(quota: KubeObject): boolean {
  const hard = valueAt(quota, 'status.hard');
  return Object.keys(isRecord(hard) ? hard : {}).some(
    (key) => quantityAt(quota, 'status.used', key) > quantityAt(quota, 'status.hard', key),
  );
}
