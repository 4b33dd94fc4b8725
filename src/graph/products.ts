// Operators edit each other's kinds: one that orders another's Certificates removes no finalizer from them.
import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { builtin } from '../model/builtins.ts';
import type { KubeObject } from '../model/object.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import type { Graph } from './graph.ts';
import type { Candidate } from './identity.ts';
import { fitsEntry, fitToEntry, helmReleaseOf, programNames } from './identity.ts';
import { isHeldBy, leaderships } from './leases.ts';
import { isNamedForDriver } from './names.ts';
import { letsReconcile, namesKind } from './rbac.ts';
import { WEIGHTS, type Weighed } from './signals.ts';

const PRODUCT_LABELS = ['app.kubernetes.io/part-of', 'app.kubernetes.io/name'];

/** The projects of which the catalogue knows the candidate as a controller. */
export function projectsOf(graph: Graph, candidate: Candidate): FinalizerEntry['project'][] {
  return graph.catalogue.finalizers
    .filter((entry) => entry.project && fitsEntry(candidate, entry))
    .map(({ project }) => project);
}

/** Whether it is known as another product, and its rights are those of a user of the kind. */
export function onlyUsesKind(graph: Graph, candidate: Candidate, resource: Resource): boolean {
  const { workload, grants } = candidate;
  if (grants.some(({ role }) => letsReconcile(role, resource))) return false;
  return (
    projectsOf(graph, candidate).length > 0 || (workload !== undefined && cameWithOtherKinds(graph, workload, resource))
  );
}

/** Whether the catalogue knows it, by its own name, as the server of other finalizers and not of this one. */
export function hasAnotherJob(graph: Graph, candidate: Weighed, entry: FinalizerEntry | undefined): boolean {
  if (!entry) return false;
  const { workloads, labels, description } = entry.controller;
  const isDescribed = Boolean(workloads ?? labels);
  if (isDescribed ? ['own', 'program'].includes(fitToEntry(candidate, entry) ?? '') : candidate.isNamed) return false;
  // An entry that names no workload still sets its controller apart from the project's others.
  return graph.catalogue.finalizers
    .filter((other) => isDescribed || (other.project === entry.project && other.controller.description !== description))
    .some((other) => fitToEntry(candidate, other) === 'own');
}

/** A project's core has rights on the whole group of its plug-ins' kinds. The one that lists the kind reconciles it. */
export function leavesKindToOthers(graph: Graph, one: Weighed, all: readonly Weighed[], resource: Resource): boolean {
  if (one.isNamed || one.likeness >= WEIGHTS.phrase.own) return false;
  if (one.grants.some(({ role }) => namesKind(role, resource))) return false;
  const isTaken = all.some(({ grants }) =>
    grants.some(({ role }) => namesKind(role, resource) && letsReconcile(role, resource)),
  );
  return isTaken && projectsOf(graph, one).length > 0;
}

/** Every driver ships the same sidecars, with the same rights. */
export function servesOtherDriver(graph: Graph, candidate: Candidate, driver: string): boolean {
  const { workload } = candidate;
  const held = leaderships(graph).filter((it) => workload && isHeldBy(it, workload.metadata));
  const names = [...programNames(candidate), ...held.map(({ lease }) => lease.metadata.name)];
  const isOf = (name: string): boolean => names.some((it) => isNamedForDriver(it, name));
  const others = graph.list({ kind: 'CSIDriver', group: 'storage.k8s.io' }).objects;
  return !isOf(driver) && others.some(({ metadata }) => isOf(metadata.name));
}

/** Whether the workload was installed with CRDs of its own, by its release or labels, and not with this kind's. */
function cameWithOtherKinds(graph: Graph, workload: KubeObject, resource: Resource): boolean {
  const own = marksOf(workload);
  if (own.length === 0) return false;
  const names = graph
    .list(builtin.crd)
    .objects.filter((crd) => marksOf(crd).some((mark) => own.includes(mark)))
    .map(({ metadata }) => metadata.name);
  return names.length > 0 && !names.includes(resourceName(resource));
}

function marksOf(object: KubeObject): string[] {
  return [helmReleaseOf(object), ...PRODUCT_LABELS.map((key) => object.metadata.labels?.[key])].flatMap(
    (mark) => mark || [],
  );
}
