// To start a controller or remove a webhook lets cleanups run far from the target, where a gap could hide what they prune.

import type { FinalizerEntry } from '../catalogue/catalogue.ts';
import type { Graph } from '../graph/graph.ts';
import { entriesFitting } from '../graph/identity.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { isTerminating, type KubeObject, uidOf } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import type { Cascade } from './cascade.ts';
import { startedBy } from './rules/obstacles.ts';
import type { Trigger } from './triggers.ts';

/** The workloads and webhook configurations whose change may set off a prune by an object that could not be listed. */
export function hidingPrunes({ graph, edits }: Cascade, isTeardown: boolean): KubeObject[] {
  const pruners = graph.catalogue.finalizers.filter(({ prunes }) => prunes);
  const starters = edits.triggers
    .flatMap((trigger) => startedBy(graph, trigger) ?? [])
    .filter((workload) => {
      const served = entriesFitting(graph.catalogue, workload).filter(({ prunes }) => prunes);
      return kindsOf(graph, served).some((resource) => !graph.list(resource).trust);
    });
  // What a teardown removes was asked for, and kubectl would remove it too.
  const webhooks = isTeardown ? [] : edits.triggers.filter(removesWebhook).map(({ object }) => object as KubeObject);
  const isHidden = webhooks.length > 0 && kindsOf(graph, pruners).some((it) => mayBeCondemnedUnseen(graph, it));
  return [...starters, ...(isHidden ? uniqueBy(webhooks, uidOf) : [])];
}

function removesWebhook({ action, object }: Trigger): boolean {
  return (
    action === 'remove-webhook' ||
    (action === 'delete' && isKind(object, builtin.validatingWebhook, builtin.mutatingWebhook))
  );
}

/** A prune is a loss only if its object came along with a namespace. One that was deleted by name was wanted. */
function mayBeCondemnedUnseen(graph: Graph, resource: Resource): boolean {
  if (graph.list(resource).trust) return false;
  const { objects, trust } = graph.list(builtin.namespace);
  const isUnread = ({ metadata }: KubeObject): boolean => !graph.list(resource, { namespace: metadata.name }).trust;
  return !trust || objects.filter(isTerminating).some(isUnread);
}

/** An entry that names no kinds is taken to be for those of the group under which its finalizer is named. */
function kindsOf(graph: Graph, entries: readonly FinalizerEntry[]): Resource[] {
  const isFor = ({ kinds, finalizer }: FinalizerEntry, resource: Resource): boolean =>
    kinds
      ? kinds.includes(resource.kind) || kinds.includes(kindKey(resource))
      : `.${finalizer.split('/')[0]}`.endsWith(`.${resource.group}`);
  return graph.kinds.stored.filter(
    (resource) => !isBuiltInGroup(resource.group) && entries.some((entry) => isFor(entry, resource)),
  );
}
