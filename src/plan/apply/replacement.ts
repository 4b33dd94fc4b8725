import { whyOnlyAView } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import type { Located } from '../../graph/locate.ts';
import { whyNotRecreatable } from '../../graph/recreatable.ts';
import { matchesSelector } from '../../graph/selectors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import { valueAt } from '../../model/fields.ts';
import { finalizersOf, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { OwnedField } from '../../model/report.ts';
import type { DeleteStep, ReplaceStep, Step } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { gatherDependents, type Recreation, type RecreationPlan } from '../recreate.ts';
import type { Replacement } from './decision.ts';
import { sameContent } from './fields/content.ts';
import { describeField } from './refusals.ts';

/** The garbage collector's own, which only choose what happens to the dependents. Our delete overrides that choice. */
const PROPAGATION_FINALIZERS = ['orphan', 'foregroundDeletion'];

/** Why this object must never be replaced, whatever the manifest. */
export function whyIrreplaceable(graph: Graph, live: KubeObject): string | undefined {
  const unsafe = whyNotRecreatable(graph, live);
  if (unsafe) return unsafe;
  if (isProtected(live)) return `it is labelled ${PROTECT_LABEL}=true`;
  const finalizer = finalizersOf(live).find((name) => !PROPAGATION_FINALIZERS.includes(name));
  if (!finalizer) return whyOnlyAView(graph, live);
  const cleanup = graph.entryFor(live, finalizer)?.cleansUp;
  return `its finalizer ${finalizer} would run a cleanup, or block the deletion${cleanup ? ` (${cleanup})` : ''}`;
}

/** Anything but status that changed since the preflight, such as a new finalizer, voids its verdict. */
export function deletionFor({ resource, object, manifest, leaks }: ReplaceStep): DeleteStep {
  const spareIf = (live: KubeObject): string | undefined =>
    sameContent(live, object, manifest) ? undefined : 'it has changed since it was checked';
  return { action: 'delete', resource, object, propagation: 'Orphan', linger: true, spareIf, leaks };
}

/** `live` is the old object, if it is still terminating. Otherwise nothing is read, since its users are waiting. */
export function planReplacement(graph: Graph, begun: Recreation, create: Step[][], live?: KubeObject): RecreationPlan {
  if (!live) return { recreation: begun, detach: [], renew: create };
  const { resource, object } = begun;
  const { recreation, detach, isComplete } = gatherDependents(graph, begun);
  // We may stand in for the garbage collector only if we can see every dependent.
  const release: Step[] = isComplete ? [{ action: 'release', resource, object, finalizer: 'orphan' }] : [];
  const gone: Step = { action: 'wait', resource, object, until: { type: 'gone' } };
  return { recreation, detach, renew: [release, [gone], ...create] };
}

/** What the new object cannot have of the old one's. `lost` are the fields that it was refused with. */
export function leaksOf(replacement: Replacement, lost: readonly OwnedField[]): string[] {
  const strays = straysOf(replacement).map(({ object }) => describeObject(object));
  return [
    'its UID and status',
    ...(isKind(replacement.object, builtin.serviceAccount) ? ['its tokens, which running Pods have to renew'] : []),
    // What the server filled in, it fills in again.
    ...lost.filter(({ managers }) => managers.length > 0).map(describeField),
    ...(strays.length > 0 ? [`${listed(strays)}: outside the new selector, so left as is, with no owner`] : []),
  ];
}

/** A controller lets go of the dependents that its selector does not match, however often they are attached. */
export function straysOf({ object: old, manifest, dependents }: Replacement): Located[] {
  const [before, after] = [valueAt(old, 'spec.selector'), valueAt(manifest, 'spec.selector')];
  if (!valueAt(before, 'matchLabels') && !valueAt(before, 'matchExpressions')) return [];
  return dependents.filter(({ object }) => {
    const { labels } = object.metadata;
    const isControlled = ownersOf(object).some(({ uid, controller }) => controller && uid === old.metadata.uid);
    // A selector that the manifest leaves to the server, as a Job's does, is made from the new UID.
    const staysSelected = after ? matchesSelector(labels, after) : false;
    return isControlled && matchesSelector(labels, before) && !staysSelected;
  });
}
