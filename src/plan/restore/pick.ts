// Part of a run: the objects that the user picks, with what they cannot do without.

import { deployedAmong } from '../../graph/deployed.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { indexBy, reachableFrom } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { nameKeyOf, type Ref, refOf } from '../../model/ref.ts';
import { resourceName } from '../../model/resource.ts';
import { type Saved, SavedRun } from './run.ts';
import { contentOf } from './snapshots.ts';
import { isClaimOfSet, volumeOf } from './volumes.ts';

/**
 * A picked object comes back with all that went because it did: its dependents, its content, its volume, what it pruned.
 * Its namespace and its CRD come back too, without their other content.
 */
export function withBelongings(graph: Graph, all: readonly Saved[], picked: readonly Saved[]): Saved[] {
  const run = new SavedRun(all, new Map());
  const containersOf = ({ resource, object: { metadata } }: Saved): Saved[] =>
    [
      run.named({ kind: builtin.namespace.kind, name: metadata.namespace ?? '' }),
      run.named({ apiVersion: `${builtin.crd.group}/v1`, kind: builtin.crd.kind, name: resourceName(resource) }),
    ].filter((container) => container !== undefined);

  const chosen = new Set(picked.flatMap(({ object }) => run.named(refOf(object)) ?? []));
  const contents = indexBy(run.saved, containersOf);
  const objects = run.saved.map(({ object }) => object);
  const belongingsOf = (saved: Saved): Saved[] => {
    const { object } = saved;
    const store = volumeOf(object) ?? contentOf(object);
    // Without its old claims, a StatefulSet would make empty ones under their names.
    const claims = isKind(object, builtin.statefulSet) ? run.saved.filter((it) => isClaimOfSet(it.object, object)) : [];
    const pruned = deployedAmong(graph, object, objects).flatMap((it) => run.named(refOf(it)) ?? []);
    const content = contents.get(saved) ?? [];
    return [...run.dependentsOf(saved), ...content, ...claims, ...pruned].concat((store && run.named(store)) ?? []);
  };
  const members = [...reachableFrom(chosen, belongingsOf)];
  const names = new Set([...members, ...members.flatMap(containersOf)].map(({ object }) => nameKeyOf(object)));
  return all.filter(({ object }) => names.has(nameKeyOf(object)));
}

/** What the chosen objects refer to, that the run removed and that is not chosen. */
export function neededBy(
  all: readonly Saved[],
  chosen: readonly Saved[],
  referencesOf: (object: KubeObject) => Ref[],
): Saved[] {
  if (chosen.length === all.length) return [];
  const run = new SavedRun(all, new Map());
  const names = new Set(chosen.map(({ object }) => nameKeyOf(object)));
  const needed = chosen.flatMap(({ object }) => referencesOf(object).flatMap((ref) => run.named(ref) ?? []));
  return [...new Set(needed)].filter(({ intent, object }) => intent !== 'change' && !names.has(nameKeyOf(object)));
}
