// What a GitOps object deployed, which its cleanup deletes.

import type { FinalizerEntry, Prune } from '../catalogue/catalogue.ts';
import { holdsFor } from '../catalogue/field-tests.ts';
import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { stringAt, valuesAt } from '../model/fields.ts';
import { controllerOf, finalizersOf, type KubeObject } from '../model/object.ts';
import { groupOf, nameKey, nameKeyOf, type Ref, refTo } from '../model/ref.ts';
import { apiVersionOf } from '../model/resource.ts';
import { jointTrust } from './confidence.ts';
import type { Graph, Listing } from './graph.ts';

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
  const find = (ref: Ref | undefined): Listing => listingOf(graph, ref);
  const deployed = isRemote ? [] : [...itemsOf(whole, prune).map(find), ...labelledFor(graph, whole, prune)];
  const listings = [...deployed, ...namespaceOf(whole, prune).map(find)];
  const objects = [...new Set(listings.flatMap((listing) => listing.objects))].filter(
    (each) => each !== whole && !holdsFor(each, prune.except) && !hasMoved(whole, prune, each),
  );
  const isKnown = (prune.inventory || prune.labels) && jointTrust(listings);
  return { objects, unseen: isRemote ? 'remote' : isKnown ? undefined : 'unread' };
}

/** Those of these objects that the cleanups of a whole object prune. It reads nothing, so all may have gone. */
export function deployedAmong(graph: Graph, pruner: KubeObject, objects: readonly KubeObject[]): KubeObject[] {
  return finalizersOf(pruner).flatMap((finalizer) => {
    const prune = graph.entryFor(pruner, finalizer)?.prunes;
    if (!prune || holdsFor(pruner, prune.remote)) return [];
    const names = new Set(
      [...itemsOf(pruner, prune), ...namespaceOf(pruner, prune)].flatMap((it) => it ?? []).map(nameKey),
    );
    return objects.filter((object) => names.has(nameKeyOf(object)) || isLabelledFor(pruner, prune, object));
  });
}

function hasMoved(pruner: KubeObject, { claimedBy }: Prune, { metadata }: KubeObject): boolean {
  const claimant = claimedBy && metadata.labels?.[claimedBy];
  return Boolean(claimant) && claimant !== pruner.metadata.name;
}

function itemsOf(pruner: KubeObject, { inventory }: Prune): (Ref | undefined)[] {
  return (inventory ? valuesAt(pruner, inventory) : []).map(refIn);
}

function namespaceOf(pruner: KubeObject, { namespace }: Prune): Ref[] {
  const name = namespace && holdsFor(pruner, namespace.when) && stringAt(pruner, namespace.path);
  return name ? [refTo(builtin.namespace, name)] : [];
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

function labelledFor(graph: Graph, pruner: KubeObject, prune: Prune): Listing[] {
  const { labels } = prune;
  if (!labels) return [];
  const namespace = labels.namespace ? undefined : pruner.metadata.namespace;
  return graph.kinds.stored
    .filter(({ namespaced }) => namespaced || !namespace)
    .map((resource) => {
      const { objects, trust } = graph.list(resource, { namespace, hint: { labelSelector: labels.name } });
      const byName = graph.memo(objects, labels.name, () =>
        groupBy(objects, (it) => it.metadata.labels?.[labels.name]),
      );
      const named = byName.get(pruner.metadata.name) ?? [];
      return { objects: named.filter((object) => isLabelledFor(pruner, prune, object)), trust };
    });
}

/** Controllers copy labels to what they make, which goes with its owner or not at all. */
function isLabelledFor({ metadata }: KubeObject, { labels }: Prune, object: KubeObject): boolean {
  if (!labels || controllerOf(object)) return false;
  const stated = object.metadata.labels ?? {};
  const home = labels.namespace ? stated[labels.namespace] : (object.metadata.namespace ?? metadata.namespace);
  return stated[labels.name] === metadata.name && home === (metadata.namespace ?? home);
}
