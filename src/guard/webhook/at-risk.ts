// A quick, generous guess at what a deletion could harm. The teardown's rules then judge just that, and most deletions
// turn out to need no judging.

import type { Graph } from '../../graph/graph.ts';
import { accountsOf, writersOf } from '../../graph/rbac.ts';
import { hasCleanup, isBinding, isCustom } from '../../graph/traits.ts';
import { accountOf } from '../../graph/workloads.ts';
import type { Cascade } from '../../impact/cascade.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { getOrCreate, reachableFrom } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Pausable } from '../../model/pausable.ts';
import { groupKindOf, nameKey, type Ref, refOf } from '../../model/ref.ts';
import { gathers } from '../../plan/teardown/rules/workload.ts';
import { callsOut, isDeployed, type ReferenceIndex } from './reference-index.ts';

export interface AtRisk {
  /** The target, and all that may go with it. */
  removed: KubeObject[];
  /** The objects whose cleanup may need one of those. */
  cleanups: KubeObject[];
}

/** Undefined when the deletion can leave nothing stuck. */
export function* atRiskInSteps(
  graph: Graph,
  references: ReferenceIndex,
  cascade: Cascade,
): Pausable<AtRisk | undefined> {
  const removed = [...cascade.removals.values()].map(({ object }) => object);
  const referrers = new Set<KubeObject>();
  const accounts = new Map<string, Ref>();
  for (const object of removed) {
    const own = references.referrersOf(refOf(object));
    for (const referrer of own) referrers.add(referrer);
    for (const account of accountsRelyingOn(graph, references, object, own)) accounts.set(nameKey(account), account);
    yield;
  }
  const needers = needersAmong(graph, references, referrers);
  yield;
  const served = servedBy(graph, references, [...accounts.values()], removed);
  const cleanups = [...new Set([...served, ...needers, ...neighboursOf(graph, references, removed)])];
  const homes = new Set([...accounts.values()].map(({ namespace }) => namespace));
  const services = [
    ...removed.filter((object) => isKind(object, builtin.service)),
    ...[...homes].flatMap((namespace) => graph.list(builtin.service, { namespace }).objects),
  ];
  const mayBeBackend = services.some((service) => references.referrersOf(refOf(service)).some(callsOut));
  return cleanups.length > 0 || mayBeBackend ? { removed, cleanups } : undefined;
}

/** A need can pass through custom objects. */
function needersAmong(graph: Graph, references: ReferenceIndex, referrers: Set<KubeObject>): KubeObject[] {
  const nextOf = (object: KubeObject): KubeObject[] => (isCustom(object) ? references.referrersOf(refOf(object)) : []);
  return [...reachableFrom(referrers, nextOf)].filter((object) => hasCleanup(graph, object));
}

/** What the accounts may take a finalizer from. Any controller may watch the kind of a CRD. */
function servedBy(
  graph: Graph,
  references: ReferenceIndex,
  accounts: readonly Ref[],
  removed: readonly KubeObject[],
): KubeObject[] {
  const isOpen = accounts.some(({ namespace }) => references.hasGroupRights(namespace));
  if (isOpen || removed.some((object) => isKind(object, builtin.crd))) return references.finalized();
  const able = new Set(accounts.filter((account) => references.referrersOf(account).some(isBinding)).map(nameKey));
  if (able.size === 0) return [];
  const answers = new Map<string, boolean>();
  return references.finalized().filter((object) => {
    const { namespace } = object.metadata;
    return getOrCreate(answers, `${object.apiVersion} ${object.kind} ${namespace}`, () => {
      const resource = graph.resourceOf(object);
      const grants = resource ? writersOf(graph, resource, namespace).grants : [];
      return grants.some(({ account }) => able.has(nameKey(account)));
    });
  });
}

/** By way of a workload that is or may use the object, or of a binding that is it or leads to it, also through a role. */
function accountsRelyingOn(
  graph: Graph,
  references: ReferenceIndex,
  object: KubeObject,
  referrers: KubeObject[],
): Ref[] {
  const gatherers = (isKind(object, builtin.clusterRole) ? graph.list(builtin.clusterRole).objects : []).filter(
    (role) => gathers(role, object),
  );
  const own = isKind(object, builtin.serviceAccount) ? [refOf(object)] : [];
  const associates = references.associatesOf(object);
  const roles = [...gatherers, ...associates.filter((it) => !isDeployed(it))];
  const users = [object, ...referrers, ...associates, ...roles.flatMap((role) => references.referrersOf(refOf(role)))];
  return own.concat(
    users.flatMap((each) => {
      if (isBinding(each)) return accountsOf(each);
      return isDeployed(each) || isKind(each, builtin.pod) ? accountOf(each) : [];
    }),
  );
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
