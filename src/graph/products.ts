// Operators edit each other's kinds: Knative makes cert-manager's Certificates, and removes no finalizer from them.
import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import { builtin } from '../model/builtins.ts';
import type { KubeObject } from '../model/object.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import type { Candidate } from './candidates.ts';
import type { Graph } from './graph.ts';
import { fitsEntry, helmReleaseOf } from './signals.ts';

const PRODUCT_LABELS = ['app.kubernetes.io/part-of', 'app.kubernetes.io/name'];

/** The projects of which the catalogue knows the candidate as a controller. */
export function projectsOf(graph: Graph, candidate: Candidate): FinalizerEntry['project'][] {
  return graph.catalogue.finalizers
    .filter((entry) => entry.project && fitsEntry(candidate, entry))
    .map(({ project }) => project);
}

/** Whether the workload was installed with CRDs of its own, by its release or labels, and not with this kind's. */
export function cameWithOtherKinds(graph: Graph, workload: KubeObject, resource: Resource): boolean {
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
