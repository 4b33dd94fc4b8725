// What must not come back, because it would run again or stand beside the one that its controller makes.

import { hash } from 'node:crypto';
import { whyTransient } from '../../graph/transient.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import { groupKindOf, groupOf, refOf } from '../../model/ref.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import type { Fate, Saved, SavedRun } from './run.ts';

/** Among fewer dependents than this, five characters of a UID are in no name by chance. */
const FEW_DEPENDENTS = 100;

export function leftOut(run: SavedRun, saved: Saved): Fate | undefined {
  const { object } = saved;
  const because = (reason: string): Fate => ({ type: 'left-out', reason });
  if (isRemade(run, object)) return because('Kubernetes makes a new one');
  const transience = whyTransient(object);
  if (transience) return because(transience);
  if (isScratchSpace(run, saved)) return because('an ephemeral volume lasts only as long as its Pod');
  if (!isNamedAfterUid(run, saved)) return undefined;
  const reason = "its name comes from its parent's old UID, so the parent makes a new one";
  return holdsData(object) ? { type: 'lost', reason: `${reason}, without the old data` } : because(reason);
}

/** Nobody can work its content out again. */
export function holdsData(object: KubeObject): boolean {
  return isKind(object, builtin.secret, builtin.claim);
}

export function isMadeByKubernetes(object: KubeObject): boolean {
  return ownersOf(object).some(({ controller, apiVersion }) => controller && isBuiltInGroup(groupOf(apiVersion)));
}

/** A restored Pod would be deleted as surplus, and restored endpoints would send traffic to the old Pods' addresses. */
function isRemade(run: SavedRun, object: KubeObject): boolean {
  if (groupKindOf(object) === 'Endpoints') {
    return Boolean(valueAt(run.named({ ...refOf(object), kind: builtin.service.kind })?.object, 'spec.selector'));
  }
  return (
    isKind(object, builtin.pod, builtin.endpointSlice) &&
    isMadeByKubernetes(object) &&
    ownersOf(object).some(({ controller, uid }) => controller && run.withUid(uid))
  );
}

/** The claim of a Pod's ephemeral volume, or the volume behind that claim. */
function isScratchSpace(run: SavedRun, saved: Saved): boolean {
  const claim = isKind(saved.object, builtin.volume) ? run.withUid(stringAt(saved.object, 'spec.claimRef.uid')) : saved;
  if (!claim || !isKind(claim.object, builtin.claim)) return false;
  return run
    .parentsOf(claim)
    .some(({ object: pod }) =>
      recordsAt(pod, 'spec.volumes').some(
        ({ name, ephemeral }) => ephemeral && claim.object.metadata.name === `${pod.metadata.name}-${name}`,
      ),
    );
}

/** The name holds the start or the end of a removed parent's or grandparent's UID, or the start of its hash. */
function isNamedAfterUid(run: SavedRun, saved: Saved): boolean {
  const { name } = saved.object.metadata;
  const words = name.split(/[^a-z\d]/).filter((word) => /^[a-f\d]{5,}$/.test(word));
  const ancestors = run.parentsOf(saved).flatMap((parent) => [parent, ...run.parentsOf(parent)]);
  return ancestors.some((ancestor) => {
    const { uid } = ancestor.object.metadata;
    const digits = uid.replaceAll('-', '');
    const isPart = (word: string): boolean =>
      (digits.endsWith(word) || [digits, hash('sha256', uid), hash('sha1', uid)].some((it) => it.startsWith(word))) &&
      (word.length >= 8 || run.dependentsOf(ancestor).length < FEW_DEPENDENTS);
    return run.wasRemoved(ancestor) && (name.includes(digits.slice(0, 8)) || words.some(isPart));
  });
}
