// What a GitOps object deployed, which its cleanup deletes.

import type { FinalizerEntry, Prune } from '../catalogue/catalogue.ts';
import { holdsFor } from '../catalogue/field-tests.ts';
import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { stringAt, valuesAt } from '../model/fields.ts';
import { controllerOf, type KubeObject } from '../model/object.ts';
import { groupOf, type Ref, refTo } from '../model/ref.ts';
import { apiVersionOf } from '../model/resource.ts';
import { jointTrust } from './confidence.ts';
import type { Graph, Listing } from './graph.ts';
import { hasLabels } from './selectors.ts';

export interface Deployed {
  objects: KubeObject[];
  /** Why there may be more. */
  unseen?: 'remote' | 'unread';
}

/** The catalogue's entry for a cleanup, unless the object has switched off what that destroys. */
export function destructiveEntry(graph: Graph, object: KubeObject, finalizer: string): FinalizerEntry | undefined {
  const entry = graph.entryFor(object, finalizer);
  const whole = entry?.unless && graph.whole(object);
  return whole && holdsFor(whole, entry.unless) ? undefined : entry;
}

/** All that the prune takes, whether or not its deletion has begun. */
export function deployedBy(graph: Graph, object: KubeObject, prune: Prune): Deployed {
  const whole = graph.whole(object);
  if (!whole) return { objects: [], unseen: 'unread' };
  const isRemote = holdsFor(whole, prune.remote);
  const deployed = isRemote ? [] : [...inventoryOf(graph, whole, prune), ...labelledFor(graph, whole, prune)];
  const listings = [...deployed, ...namespaceOf(graph, whole, prune)];
  const objects = [...new Set(listings.flatMap((listing) => listing.objects))].filter(
    (each) => each !== whole && !holdsFor(each, prune.except),
  );
  const isKnown = (prune.inventory || prune.labels) && jointTrust(listings);
  return { objects, unseen: isRemote ? 'remote' : isKnown ? undefined : 'unread' };
}

function inventoryOf(graph: Graph, pruner: KubeObject, { inventory }: Prune): Listing[] {
  return (inventory ? valuesAt(pruner, inventory) : []).map((item) => listingOf(graph, refIn(item)));
}

function namespaceOf(graph: Graph, pruner: KubeObject, { namespace }: Prune): Listing[] {
  const name = namespace && holdsFor(pruner, namespace.when) && stringAt(pruner, namespace.path);
  return name ? [listingOf(graph, refTo(builtin.namespace, name))] : [];
}

function listingOf(graph: Graph, ref: Ref | undefined): Listing {
  const found = ref && graph.find(ref);
  if (!found || found.state === 'unknown') return { objects: [] };
  return { objects: found.state === 'present' ? [found.object] : [], trust: 'certain' };
}

/** The object that an item of an inventory stands for. */
export function refIn(item: unknown): Ref | undefined {
  if (typeof item === 'string') {
    const [, namespace, name, group, kind = ''] = /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(item) ?? [];
    // A colon, as in the names of roles, is written as two underscores.
    return name ? refWith(group, kind, namespace, name.replaceAll('__', ':')) : undefined;
  }
  const [kind, name, apiVersion] = ['kind', 'name', 'apiVersion'].map((key) => stringAt(item, key));
  const group = apiVersion ? groupOf(apiVersion) : stringAt(item, 'group');
  return kind && name ? refWith(group, kind, stringAt(item, 'namespace'), name) : undefined;
}

/** The version plays no part in finding an object. */
function refWith(group = '', kind: string, namespace: string | undefined, name: string): Ref {
  return { apiVersion: apiVersionOf({ group, version: 'v1' }), kind, namespace: namespace || undefined, name };
}

function labelledFor(graph: Graph, { metadata }: KubeObject, { labels }: Prune): Listing[] {
  if (!labels) return [];
  const wanted = { [labels.name]: metadata.name, ...(labels.namespace && { [labels.namespace]: metadata.namespace }) };
  const namespace = labels.namespace ? undefined : metadata.namespace;
  return graph.kinds.stored
    .filter(({ namespaced }) => namespaced || !namespace)
    .map((resource) => {
      const { objects, trust } = graph.list(resource, { namespace, hint: { labelSelector: labels.name } });
      // Controllers copy labels to what they make, which goes with its owner or not at all.
      const isDeployed = (object: KubeObject): boolean =>
        hasLabels(object.metadata.labels, wanted) && !controllerOf(object);
      const byName = graph.memo(objects, labels.name, () =>
        groupBy(objects, (it) => it.metadata.labels?.[labels.name]),
      );
      return { objects: byName.get(metadata.name)?.filter(isDeployed) ?? [], trust };
    });
}
