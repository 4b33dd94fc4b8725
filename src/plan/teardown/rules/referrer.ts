// A referrer goes before what it refers to, because its cleanup may have to read that.

import { evidenceAbout } from '../../../diagnose/evidence.ts';
import type { Graph } from '../../../graph/graph.ts';
import { type Need, needsOf } from '../../../graph/needs.ts';
import { type Reference, referencesOf } from '../../../graph/references.ts';
import { cleanupsOf, hasCleanup, isCustom } from '../../../graph/traits.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { type KubeObject, ownersOf } from '../../../model/object.ts';
import { groupKindOf, nameKey, nameKeyOf } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/report.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';
import { membersNamed, type Scope } from '../scope.ts';

export function onReferents({ graph, scope, finalized }: DependencyContext): Dependency[] {
  return finalized.flatMap((user) => [...byFields(graph, scope, user), ...byCatalogue(graph, scope, user)]);
}

/** These only order the members: some drivers will not remove a volume that still has a snapshot. */
export function onOtherReferents({ graph, scope }: DependencyContext): Dependency[] {
  const referrers = scope.objects.filter((object) => isCustom(object) || isKind(object, builtin.claim));
  return referrers.flatMap((user) => {
    const referents = referencesOf(graph, graph.whole(user) ?? user)
      .filter(({ path, optional }) => !path.startsWith('status.') && (optional || !hasCleanup(graph, user)))
      .map(({ to }) => to);
    const needs = membersNamed(graph, scope, referents);
    return dependencyOn(scope, needs, { type: 'reference', user, confidence: 'possible', evidence: [] });
  });
}

function byFields(graph: Graph, scope: Scope, user: KubeObject): Dependency[] {
  const [finalizer] = cleanupsOf(graph, user);
  const bindings = bindingsOf(graph, user);
  return needsOf(graph, user).flatMap((need) => {
    const { to, route, viaOwner } = need;
    if (bindings.some((path) => route.startsWith(path))) return [];
    // An owner that lists its children makes each seem to need all the others.
    if (viaOwner && groupKindOf(to) === groupKindOf(user)) return [];
    const evidence = [evidenceAbout(user, `refers to it in ${route}`, 'reference')];
    const type = viaOwner ? 'reference' : 'cleanup';
    const needs = membersNamed(graph, scope, [to]);
    const isKnown = needs.some((needed) => isDeclared(graph, user, need, needed));
    return dependencyOn(scope, needs, { type, user, finalizer, confidence: 'likely', isKnown, evidence });
  });
}

/** The catalogue declares the field that names this object, or one of which this is a part. */
function isDeclared(graph: Graph, user: KubeObject, { to, paths, via, viaOwner }: Need, needed: KubeObject): boolean {
  const [first = to, ...further] = via;
  const isPart = ownersOf(needed).some((owner) => owner.kind === first.kind && owner.name === first.name);
  if (viaOwner || further.length > 0 || (first !== to && !isPart)) return false;
  return graph.catalogue.references.some(
    ({ from, path, label }) => from === groupKindOf(user) && paths[0] === (label ? `label ${label}` : path),
  );
}

/**
 * The fields by which a cluster-scoped object points back at the namespaced one that claims it, as a volume does.
 * The claim is meant to go first: that is how the release is asked for.
 */
function bindingsOf(graph: Graph, user: KubeObject): string[] {
  if (user.metadata.namespace) return [];
  const isClaim = ({ to, path }: Reference): boolean => {
    if (path === 'spec.claimRef') return true;
    const found = to.namespace ? graph.get(to, { whole: true }) : undefined;
    const back = found ? referencesOf(graph, found) : [];
    return back.some((reference) => nameKey(reference.to) === nameKeyOf(user));
  };
  return referencesOf(graph, graph.whole(user) ?? user)
    .filter(isClaim)
    .map(({ path }) => path);
}

/** Some controllers need an object in the same namespace that no field names. */
function byCatalogue(graph: Graph, scope: Scope, user: KubeObject): Dependency[] {
  const { namespace } = user.metadata;
  return cleanupsOf(graph, user).flatMap((finalizer) =>
    (graph.entryFor(user, finalizer)?.needs ?? []).flatMap((needed) => {
      const needs = graph.snapshot.entries(needed, namespace).map(({ object }) => object);
      const text = `the controller of ${finalizer} needs a ${needed} beside it`;
      const evidence: Evidence[] = [{ source: 'catalogue', text }];
      return dependencyOn(scope, needs, {
        type: 'cleanup',
        user,
        finalizer,
        confidence: 'likely',
        isKnown: true,
        evidence,
      });
    }),
  );
}
