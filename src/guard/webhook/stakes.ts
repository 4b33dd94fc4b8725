// A quick, generous guess at what a deletion could harm. The teardown's rules then judge just that, and most deletions
// turn out to need no judging.

import type { Graph } from '../../graph/graph.ts';
import { accountsOf, writersOf } from '../../graph/rbac.ts';
import { nameKey } from '../../graph/references.ts';
import { hasCleanup, isCustom } from '../../graph/traits.ts';
import { accountOf } from '../../graph/workloads.ts';
import type { Cascade } from '../../impact/cascade.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../../model/ref.ts';
import { callsOut, isBinding, isDeployed, type Ties } from './ties.ts';

export interface Stakes {
  /** The target, and all that may go with it. */
  family: KubeObject[];
  /** The objects whose cleanup may need one of the family. */
  cleanups: KubeObject[];
}

/** Undefined when the deletion can leave nothing stuck. */
export function stakesOf(graph: Graph, ties: Ties, { removals }: Cascade): Stakes | undefined {
  const family = [...removals.values()].map(({ object }) => object);
  const cleanups = [...new Set([needersOf, servedBy, neighboursOf].flatMap((find) => find(graph, ties, family)))];
  const matters = cleanups.length > 0 || family.some((object) => mayBeBackend(graph, ties, object));
  return matters ? { family, cleanups } : undefined;
}

/** A need can pass through custom objects. */
function needersOf(graph: Graph, ties: Ties, family: readonly KubeObject[]): KubeObject[] {
  const referrers = new Set(family.flatMap((object) => ties.referrersOf(refOf(object))));
  for (const referrer of referrers) {
    if (isCustom(referrer)) for (const next of ties.referrersOf(refOf(referrer))) referrers.add(next);
  }
  return [...referrers].filter((object) => hasCleanup(graph, object));
}

/** What the accounts that the family runs as, or gives rights to, may take a finalizer from. */
function servedBy(graph: Graph, ties: Ties, family: readonly KubeObject[]): KubeObject[] {
  const hasRights = (account: Ref): boolean => ties.referrersOf(account).some(isBinding);
  const accounts = new Set(family.flatMap((object) => accountsRelyingOn(ties, object).filter(hasRights).map(nameKey)));
  if (accounts.size === 0) return [];
  return ties.finalized().filter((object) => {
    const resource = graph.resourceOf(object);
    const grants = resource ? writersOf(graph, resource, object.metadata.namespace).grants : [];
    return grants.some(({ account }) => accounts.has(nameKey(account)));
  });
}

/** By way of a workload that is or uses the object, or of a binding that is or names it. */
function accountsRelyingOn(ties: Ties, object: KubeObject): Ref[] {
  return [object, ...ties.referrersOf(refOf(object))].flatMap((each) => {
    if (isBinding(each)) return accountsOf(each);
    return isDeployed(each) || isKind(each, builtin.pod) ? accountOf(each) : [];
  });
}

/** Some controllers need an object of a kind beside theirs, though no field names it. */
function neighboursOf(graph: Graph, ties: Ties, family: readonly KubeObject[]): KubeObject[] {
  const kinds = graph.catalogue.finalizers.flatMap(({ needs }) => needs ?? []);
  const homes = new Set(
    family.filter((object) => kinds.includes(groupKindOf(object))).map(({ metadata }) => metadata.namespace),
  );
  return homes.size === 0
    ? []
    : ties
        .finalized()
        .filter(({ metadata: { namespace } }) => !namespace || homes.has(undefined) || homes.has(namespace));
}

function mayBeBackend(graph: Graph, ties: Ties, object: KubeObject): boolean {
  const isCalled = (service: KubeObject): boolean => ties.referrersOf(refOf(service)).some(callsOut);
  if (isKind(object, builtin.service)) return isCalled(object);
  return (
    isDeployed(object) && graph.list(builtin.service, { namespace: object.metadata.namespace }).objects.some(isCalled)
  );
}
