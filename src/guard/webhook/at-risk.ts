// A quick, generous guess at what a deletion could harm. The teardown's rules then judge just that, and most deletions
// turn out to need no judging.

import type { Graph } from '../../graph/graph.ts';
import { accountsOf, writersOf } from '../../graph/rbac.ts';
import { nameKey } from '../../graph/references.ts';
import { hasCleanup, isBinding, isCustom } from '../../graph/traits.ts';
import { accountOf } from '../../graph/workloads.ts';
import type { Cascade } from '../../impact/cascade.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../../model/ref.ts';
import { callsOut, isDeployed, type ReferenceIndex } from './reference-index.ts';

export interface AtRisk {
  /** The target, and all that may go with it. */
  removed: KubeObject[];
  /** The objects whose cleanup may need one of those. */
  cleanups: KubeObject[];
}

/** Undefined when the deletion can leave nothing stuck. */
export function atRiskIn(graph: Graph, references: ReferenceIndex, { removals }: Cascade): AtRisk | undefined {
  const removed = [...removals.values()].map(({ object }) => object);
  const cleanups = [
    ...new Set([needersOf, servedBy, neighboursOf].flatMap((find) => find(graph, references, removed))),
  ];
  const matters = cleanups.length > 0 || removed.some((object) => mayBeBackend(graph, references, object));
  return matters ? { removed, cleanups } : undefined;
}

/** A need can pass through custom objects. */
function needersOf(graph: Graph, references: ReferenceIndex, removed: readonly KubeObject[]): KubeObject[] {
  const referrers = new Set(removed.flatMap((object) => references.referrersOf(refOf(object))));
  for (const referrer of referrers) {
    if (isCustom(referrer)) for (const next of references.referrersOf(refOf(referrer))) referrers.add(next);
  }
  return [...referrers].filter((object) => hasCleanup(graph, object));
}

/** What the accounts that the removed objects run as, or give rights to, may take a finalizer from. */
function servedBy(graph: Graph, references: ReferenceIndex, removed: readonly KubeObject[]): KubeObject[] {
  const hasRights = (account: Ref): boolean => references.referrersOf(account).some(isBinding);
  const accounts = new Set(
    removed.flatMap((object) => accountsRelyingOn(references, object).filter(hasRights).map(nameKey)),
  );
  if (accounts.size === 0) return [];
  return references.finalized().filter((object) => {
    const resource = graph.resourceOf(object);
    const grants = resource ? writersOf(graph, resource, object.metadata.namespace).grants : [];
    return grants.some(({ account }) => accounts.has(nameKey(account)));
  });
}

/** By way of a workload that is or uses the object, or of a binding that is or names it. */
function accountsRelyingOn(references: ReferenceIndex, object: KubeObject): Ref[] {
  return [object, ...references.referrersOf(refOf(object))].flatMap((each) => {
    if (isBinding(each)) return accountsOf(each);
    return isDeployed(each) || isKind(each, builtin.pod) ? accountOf(each) : [];
  });
}

/** Some controllers need an object of a kind beside theirs, though no field names it. */
function neighboursOf(graph: Graph, references: ReferenceIndex, removed: readonly KubeObject[]): KubeObject[] {
  const kinds = graph.catalogue.finalizers.flatMap(({ needs }) => needs ?? []);
  const homes = new Set(
    removed.filter((object) => kinds.includes(groupKindOf(object))).map(({ metadata }) => metadata.namespace),
  );
  const isNear = ({ metadata: { namespace } }: KubeObject): boolean =>
    !namespace || homes.has(undefined) || homes.has(namespace);
  return homes.size === 0 ? [] : references.finalized().filter(isNear);
}

function mayBeBackend(graph: Graph, references: ReferenceIndex, object: KubeObject): boolean {
  const isCalled = (service: KubeObject): boolean => references.referrersOf(refOf(service)).some(callsOut);
  if (isKind(object, builtin.service)) return isCalled(object);
  return (
    isDeployed(object) && graph.list(builtin.service, { namespace: object.metadata.namespace }).objects.some(isCalled)
  );
}
