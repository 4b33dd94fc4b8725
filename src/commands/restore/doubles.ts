import { isCustom } from '../../graph/traits.ts';
import type { KubeClient } from '../../kube/api.ts';
import { isRefusal, tolerating } from '../../kube/errors.ts';
import { groupBy } from '../../model/collections.ts';
import { type Manifest, ownersOf } from '../../model/object.ts';
import { groupKindOf, nameKeyOf } from '../../model/ref.ts';
import { type Plan, stepsOf } from '../../model/step.ts';
import { describeLosses, type Remark } from '../../plan/restore/warnings.ts';

const GENERATED = /^(.+-)([a-z\d]{5,})$/;

/**
 * Names the restored children that their operator has made a second time, under another suffix. A plan cannot foresee
 * that where the suffix is random, or comes from the parent's UID in a way that we do not know.
 */
export async function findDoubles(client: KubeClient, plan: Plan): Promise<string[]> {
  const known = new Set([...stepsOf(plan), ...(plan.spared ?? [])].map(({ object }) => nameKeyOf(object)));
  const recreated = stepsOf(plan).filter((step) => step.action === 'recreate');
  const uids = new Set(recreated.map(({ object }) => object.metadata.uid));
  const children = recreated.filter(
    ({ object }) => patternOf(object) && ownersOf(object).some(({ uid }) => uids.has(uid)),
  );

  const remarks: Remark[] = [];
  const alike = groupBy(children, ({ object }) => `${groupKindOf(object)} ${object.metadata.namespace}`);
  for (const group of alike.values()) {
    const [{ resource, object }] = group;
    const options = { namespace: object.metadata.namespace, metadataOnly: true };
    // To restore takes no right to list.
    const listing = await client.list(resource, options).catch(tolerating(isRefusal));
    const patterns = new Set(group.map((step) => patternOf(step.object)));
    const doubles = listing?.items.filter((it) => !known.has(nameKeyOf(it)) && patterns.has(patternOf(it))) ?? [];
    const text =
      'its controller has made it beside a restored object of nearly the same name; check which of them is used';
    for (const double of doubles) remarks.push({ object: double, text });
  }
  return describeLosses(remarks);
}

/** Equal for the children of one operator's object whose names differ only in a suffix. */
function patternOf(child: Manifest): string | undefined {
  const controller = ownersOf(child).find((owner) => owner.controller && isCustom(owner));
  const [, stem, suffix] = GENERATED.exec(child.metadata.name ?? '') ?? [];
  return controller && suffix ? [groupKindOf(controller), controller.name, stem, suffix.length].join(' ') : undefined;
}
