import { getOrCreate } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { nameKey, type Ref } from '../model/ref.ts';
import type { Confidence } from '../model/report.ts';
import type { Resource } from '../model/resource.ts';
import { kindKey } from '../snapshot/kinds.ts';
import { jointTrust } from './confidence.ts';
import type { Graph } from './graph.ts';
import { type Reference, referencesOf } from './references.ts';

export interface Referrer {
  object: KubeObject;
  reference: Reference;
}

export interface ReferrerIndex {
  of(ref: Ref): Referrer[];
  /** Left out when a kind could not be read, so that there may be other referrers. */
  trust?: Confidence;
}

/** Numerous, and unable to refer to anything. */
const INERT = new Set(['Secret', 'ConfigMap', 'Lease.coordination.k8s.io', 'ControllerRevision.apps']);

export function mayRefer(resource: Resource): boolean {
  return !INERT.has(kindKey(resource));
}

/** Who refers to what, among the objects of a namespace or of the cluster. It reads those objects whole. */
export function referrerIndex(
  graph: Graph,
  namespace?: string,
  resources: readonly Resource[] = graph.kinds.stored,
  referencesIn = referencesOf,
): ReferrerIndex {
  const wanted = resources.filter(mayRefer);
  return graph.memo(referencesIn, `${namespace} ${wanted.map(kindKey)}`, () => {
    const listings = wanted.map((resource) =>
      graph.list(resource, { namespace: resource.namespaced ? namespace : undefined, whole: true }),
    );
    const byName = new Map<string, Referrer[]>();
    for (const object of listings.flatMap(({ objects }) => objects)) {
      for (const reference of referencesIn(graph, object)) {
        getOrCreate(byName, nameKey(reference.to), () => []).push({ object, reference });
      }
    }
    return { of: (ref) => byName.get(nameKey(ref)) ?? [], trust: jointTrust(listings) };
  });
}
