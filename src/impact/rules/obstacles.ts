// The deletions that were asked for earlier, and go ahead once we take something out of their way.

import type { FinalizerEntry } from '../../catalogue/catalogue.ts';
import { everything, isCondemned, namespaceState } from '../../graph/contents.ts';
import { attribute, contendersIn } from '../../graph/controllers.ts';
import { isGarbage } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { candidateOf, entriesFitting, fitsEntry } from '../../graph/identity.ts';
import { needsOf } from '../../graph/needs.ts';
import { liveOwnersOf, ownersBlockedBy } from '../../graph/owners.ts';
import { probe } from '../../graph/probe.ts';
import { accountsOf, hasBinding, writersOf } from '../../graph/rbac.ts';
import { cleanupsOf, hasCleanup, isBinding, isExtension, isWorkload } from '../../graph/traits.ts';
import { intercepts, webhooksOf } from '../../graph/webhooks.ts';
import { accountOf, workloadsOf } from '../../graph/workloads.ts';
import { builtin, isKind, POLICY_KINDS } from '../../model/builtins.ts';
import { conditionOf, numberAt, recordsAt, valueAt } from '../../model/fields.ts';
import { finalizersOf, isStill, isTerminating, type KubeObject, type Manifest } from '../../model/object.ts';
import { nameKey, nameKeyOf, type Ref } from '../../model/ref.ts';
import { rejectionOf } from '../../model/rejection.ts';
import type { Cascade, Consequence, Removal } from '../cascade.ts';
import type { Trigger } from '../triggers.ts';

/** With more new namespaces than this, one list of the whole cluster is cheaper than one for each. */
const FEW = 8;

/** A controller that starts takes up every cleanup that has been waiting for it, anywhere. */
export function resumedByStart({ graph }: Cascade, trigger: Trigger): Consequence[] {
  const starter = startedBy(graph, trigger);
  if (!starter) return [];
  const candidate = candidateOf(starter);
  const known = entriesFitting(graph.catalogue, starter);
  // Only a workload that is installed can be matched to a finalizer by its rights.
  const isInstalled = trigger.action === 'scale' || trigger.action === 'patch';
  // Most of what is applied is no controller, and must not cost a reading of the whole cluster.
  const mayServe = (): boolean => isInstalled || ('result' in trigger && hasBinding(graph, candidate.account));
  if (known.length === 0 && !mayServe()) return [];
  const serves = (object: KubeObject, finalizer: string): boolean =>
    isAmong(graph, known, object, finalizer) ||
    contendersIn(attribute(graph, object, finalizer)).some(({ workload }) => isStill(starter, workload));
  return awaitingDeletion(graph)
    .filter((object) => cleanupsOf(graph, object).some((finalizer) => serves(object, finalizer)))
    .map((object) => ({ object, via: 'unblocked', starter }));
}

/** A GitOps controller that has lost its rights is stopped too, until it is bound again. */
export function resumedByBinding({ graph }: Cascade, { action, object: binding }: Trigger): Consequence[] {
  if (!isBinding(binding) || !['create', 'recreate', 'apply'].includes(action)) return [];
  return accountsOf(binding as KubeObject).flatMap((account): Consequence[] => {
    const known = graph.catalogue.finalizers.filter((it) => it.prunes && fitsEntry({ account, grants: [] }, it));
    const isIt = (other: Ref): boolean => nameKey(other) === nameKey(account);
    const runsAsIt = (workload: KubeObject): boolean =>
      isIt(accountOf(workload)) && valueAt(workload, 'spec.replicas') !== 0;
    const starter = known.length > 0 && workloadsOf(graph).objects.find(runsAsIt);
    if (!starter) return [];
    const isOutOfReach = (object: KubeObject): boolean => {
      const resource = graph.resourceOf(object);
      return !resource || !writersOf(graph, resource, object.metadata.namespace).grants.some((it) => isIt(it.account));
    };
    return awaitingDeletion(graph)
      .filter((object) => cleanupsOf(graph, object).some((it) => isAmong(graph, known, object, it)))
      .flatMap((object) => (isOutOfReach(object) ? { object, via: 'unblocked', starter } : []));
  });
}

function isAmong(graph: Graph, entries: readonly FinalizerEntry[], object: KubeObject, finalizer: string): boolean {
  return entries.some((entry) => entry === graph.entryFor(object, finalizer));
}

export function startedBy(graph: Graph, trigger: Trigger): KubeObject | undefined {
  const object = trigger.object as KubeObject;
  if (!isWorkload(object)) return undefined;
  switch (trigger.action) {
    case 'create':
    case 'recreate':
    case 'apply':
      return valueAt(object, 'spec.replicas') === 0 ? undefined : object;
    case 'configure':
    case 'replace': {
      const isStopped = valueAt(object, 'spec.replicas') === 0 || isBrokenPruner(graph, object);
      const starts = isStopped && valueAt(trigger.result, 'spec.replicas') !== 0;
      return starts ? { ...trigger.result, metadata: object.metadata } : undefined;
    }
    case 'scale':
    case 'patch': {
      const replicas = trigger.action === 'scale' ? trigger.replicas : numberAt(trigger.patch, 'spec.replicas');
      const before = replicas ? graph.whole(object) : undefined;
      return valueAt(before, 'spec.replicas') === 0 ? before : undefined;
    }
    default:
      return undefined;
  }
}

/** Any change may be the one that fixes it. */
function isBrokenPruner(graph: Graph, workload: KubeObject): boolean {
  if (!numberAt(workload, 'status.replicas') || numberAt(workload, 'status.readyReplicas')) return false;
  return entriesFitting(graph.catalogue, workload).some((entry) => entry.prunes);
}

export function resumedByRepair(cascade: Cascade, trigger: Trigger): Consequence[] {
  const { graph, relatives } = cascade;
  const { namespace, name = '' } = trigger.object.metadata;
  switch (trigger.action) {
    case 'resume':
      return unblocked([trigger.object]);
    case 'remove-webhook':
      return unblocked(stoppedByWebhooks(graph, trigger.object, trigger.webhook));
    case 'configure': {
      const strictIn = (configuration: Manifest): unknown[] =>
        recordsAt(configuration, 'webhooks').flatMap((it) => (it.failurePolicy === 'Ignore' ? [] : it.name));
      const lifted = isExtension(trigger.object)
        ? strictIn(trigger.object).filter((webhook) => !strictIn(trigger.result).includes(webhook))
        : [];
      return unblocked(lifted.flatMap((webhook) => stoppedByWebhooks(graph, trigger.object, String(webhook))));
    }
    case 'unblock': {
      const owners = [...liveOwnersOf(graph, trigger.object), ...ownersBlockedBy(graph, trigger.object)];
      return unblocked(owners.filter(({ metadata }) => metadata.uid === trigger.ownerUid).slice(0, 1));
    }
    case 'apply':
    case 'create':
    case 'recreate': {
      // Stranded objects cannot be edited, and so cannot lose a finalizer.
      if (isKind(trigger.object, builtin.namespace)) return unblocked(terminatingInNew(cascade, name));
      if (trigger.action !== 'recreate') return [];
      const key = nameKeyOf(trigger.object);
      const needsIt = (object: KubeObject): boolean =>
        hasCleanup(graph, object) && needsOf(graph, object).some(({ to }) => nameKey(to) === key);
      const near = namespace ? relatives.terminatingIn(namespace).filter(needsIt) : [];
      return unblocked([...near, ...(trigger.neededBy ?? [])]);
    }
    default:
      return [];
  }
}

function terminatingInNew({ graph, edits, relatives }: Cascade, namespace: string): readonly KubeObject[] {
  if (edits.triggers.filter(({ object }) => isKind(object, builtin.namespace)).length <= FEW)
    return relatives.terminatingIn(namespace);
  return awaitingDeletion(graph).filter((it) => it.metadata.namespace === namespace && isTerminating(it));
}

export function resumedByRemoval(cascade: Cascade, from: Removal): Consequence[] {
  const { graph } = cascade;
  const { object } = from;
  if (isKind(object, builtin.validatingWebhook, builtin.mutatingWebhook))
    return unblocked(stoppedByWebhooks(graph, object), from);
  if (isKind(object, ...POLICY_KINDS)) {
    const isRefused = (other: KubeObject): boolean =>
      ["'", '"'].some((quote) => refusalOf(graph, other)?.includes(quote + object.metadata.name + quote));
    return unblocked(awaitingDeletion(graph).filter(isRefused), from);
  }
  if (!isKind(object, builtin.apiService)) return [];
  const isDown = conditionOf(graph.whole(object) ?? object, 'Available')?.status === 'False';
  const isHeld = (item: KubeObject): boolean =>
    !cascade.isLeaving(item) && (hasCleanup(graph, item) || 'name' in rejectionOf(refusalOf(graph, item) ?? ''));
  const isEmptied = ({ metadata }: KubeObject): boolean => !everything(graph, metadata.name).objects.some(isHeld);
  return isDown ? unblocked(graph.list(builtin.namespace).objects.filter(isTerminating).filter(isEmptied), from) : [];
}

function stoppedByWebhooks(graph: Graph, configuration: KubeObject, only?: string): KubeObject[] {
  const webhooks = webhooksOf(graph).webhooks.filter(
    (webhook) => isStill(configuration, webhook.configuration) && (only ?? webhook.name) === webhook.name,
  );
  const isIntercepted = (object: KubeObject): boolean =>
    webhooks.some(
      (webhook) =>
        intercepts(graph, webhook, isTerminating(object) ? 'UPDATE' : 'DELETE', object) ||
        (finalizersOf(object).length > 0 && intercepts(graph, webhook, 'UPDATE', object)),
    );
  // Without its namespace an object can lose no finalizer, whatever the webhooks.
  const isStranded = ({ metadata: { namespace, finalizers } }: KubeObject): boolean =>
    Boolean(namespace && finalizers?.length && namespaceState(graph, namespace) === 'absent');
  return awaitingDeletion(graph).filter(
    (object) => isIntercepted(object) && !isStranded(object) && refusalOf(graph, object) !== undefined,
  );
}

/** What the server says to the object's next step towards removal. Empty if that could not be tried. */
function refusalOf(graph: Graph, object: KubeObject): string | undefined {
  const [finalizer] = finalizersOf(object);
  const attempts = [...(isTerminating(object) ? [] : [undefined]), ...(finalizer ? [finalizer] : [])];
  const answers = attempts.map((attempt) => probe(graph, object, attempt).answer);
  const refused = answers.filter((answer) => !answer?.allowed);
  return refused.length > 0 ? refused.map((answer) => answer?.failure?.message ?? '').join() : undefined;
}

/** What is terminating, and what the namespace controller or the garbage collector has yet to delete. */
function awaitingDeletion(graph: Graph): KubeObject[] {
  return graph.memo(awaitingDeletion, '', () =>
    everything(graph).objects.filter((object) => isCondemned(graph, object) || isGarbage(graph, object)),
  );
}

function unblocked(objects: readonly KubeObject[], from?: Removal): Consequence[] {
  return objects.map((object) => ({ object, via: 'unblocked', from }));
}
