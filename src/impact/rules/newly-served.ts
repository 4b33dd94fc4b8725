// The collector leaves a dependent alone while its owner's type is not served, as after a backup was restored before its CRDs.

import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { atServedVersion } from '../../graph/owner-lookup.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { indexBy } from '../../model/collections.ts';
import { kindDescribedBy } from '../../model/definition.ts';
import { isTerminating, type KubeObject, type OwnerReference, ownersOf } from '../../model/object.ts';
import { ownerTypesOf, typeOf } from '../../model/owner-types.ts';
import type { ServedResource } from '../../model/resource.ts';
import { kindKey, splitKind } from '../../snapshot/kinds.ts';
import type { Cascade, Consequence } from '../cascade.ts';
import type { Trigger } from '../triggers.ts';
import { keeps } from './children.ts';

export function collectedOnceServed({ graph, edits }: Cascade, trigger: Trigger): Consequence[] {
  const begun = kindsBegunBy(graph, trigger).flatMap(ownerTypesOf);
  if (begun.length === 0) return [];
  const coming = graph.memo(edits, '', () =>
    indexBy(
      edits.triggers.flatMap((it) => kindsBegunBy(graph, it)),
      ownerTypesOf,
    ),
  );
  const byOwnerType = graph.memo(collectedOnceServed, '', () =>
    indexBy(everything(graph).objects, (object) => ownersOf(object).map(typeOf)),
  );
  const willKeep = (dependent: KubeObject, owner: OwnerReference): boolean | undefined => {
    const [kind] = coming.get(typeOf(owner)) ?? [];
    if (!kind) return keeps(graph, dependent, owner);
    if (kind.namespaced && !dependent.metadata.namespace && owner.kind !== 'List') return true;
    const served = atServedVersion(graph, owner);
    return served && keeps(graph, dependent, served);
  };
  return [...new Set(begun.flatMap((type) => byOwnerType.get(type) ?? []))].flatMap((object) => {
    const owners = ownersOf(edits.resultOf(object) ?? object);
    if (isTerminating(object) || !owners.some((owner) => begun.includes(typeOf(owner)))) return [];
    return owners.some((owner) => willKeep(object, owner)) ? [] : { object, via: 'owner' };
  });
}

/** Each with the versions that are served after this step, and not before. */
function kindsBegunBy(graph: Graph, trigger: Trigger): ServedResource[] {
  return kindsServedAfter(graph, trigger).map((kind) => {
    const before = graph.kinds.get(kindKey(kind))?.versions ?? [];
    return { ...kind, versions: kind.versions.filter((version) => !before.includes(version)) };
  });
}

function kindsServedAfter(graph: Graph, trigger: Trigger): ServedResource[] {
  const { action, object } = trigger;
  if (action === 'delete') return isKind(object, builtin.apiService) ? kindsHiddenBy(graph, trigger.object) : [];
  const written = 'result' in trigger ? trigger.result : ['apply', 'create', 'recreate'].includes(action) && object;
  const kind = written && kindDescribedBy(written);
  return kind ? [kind] : [];
}

/** An APIService takes the place of the CRDs of its group and version. */
function kindsHiddenBy(graph: Graph, apiService: KubeObject): ServedResource[] {
  const { kind: version, group } = splitKind(apiService.metadata.name);
  return graph
    .list(builtin.crd)
    .objects.filter(({ metadata }) => splitKind(metadata.name).group === group)
    .flatMap((crd) => kindDescribedBy(graph.whole(crd) ?? crd) ?? [])
    .map((kind) => ({ ...kind, versions: kind.versions.filter((it) => it === version) }));
}
