import { groupBy } from '../../model/collections.ts';
import type { Manifest } from '../../model/object.ts';
import { groupKindOf } from '../../model/ref.ts';
import { type ApplyItem, isWrite } from './decision.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io';
const ANY_OTHER = '*';

const ORDER = [
  ['Namespace', 'CustomResourceDefinition.apiextensions.k8s.io'],
  // What a workload needs by the time its first Pod starts.
  [
    'ServiceAccount',
    'Secret',
    'ConfigMap',
    'ResourceQuota',
    'LimitRange',
    'NetworkPolicy.networking.k8s.io',
    'PriorityClass.scheduling.k8s.io',
    'RuntimeClass.node.k8s.io',
    'StorageClass.storage.k8s.io',
    'IngressClass.networking.k8s.io',
    'PersistentVolume',
    `Role.${RBAC}`,
    `ClusterRole.${RBAC}`,
  ],
  ['Service', 'PersistentVolumeClaim', `RoleBinding.${RBAC}`, `ClusterRoleBinding.${RBAC}`],
  [ANY_OTHER],
  // Last, so that a webhook whose backend is not up yet cannot block the rest of its own set.
  [
    'APIService.apiregistration.k8s.io',
    `MutatingWebhookConfiguration.${ADMISSION}`,
    `ValidatingWebhookConfiguration.${ADMISSION}`,
    `MutatingAdmissionPolicyBinding.${ADMISSION}`,
    `ValidatingAdmissionPolicyBinding.${ADMISSION}`,
  ],
];

const RANKS = new Map(ORDER.flatMap((kinds, rank) => kinds.map((kind) => [kind, rank])));

export function rankOf(manifest: Manifest): number {
  return RANKS.get(groupKindOf(manifest)) ?? RANKS.get(ANY_OTHER) ?? 0;
}

/** Groups that are written one after another. Within a group, the order of the files is kept. */
export function inWaves<T>(items: readonly T[], rank: (item: T) => number): T[][] {
  return [...groupBy(items, rank)].sort(([a], [b]) => a - b).map(([, wave]) => wave);
}

/** A leftover with a dead owner goes before all else, because the garbage collector is on its way. */
export function urgencyOf({ decision, manifest }: ApplyItem): number {
  return decision.action === 'configure' && decision.repairs.length > 0 ? -1 : rankOf(manifest);
}

/** What the deferred objects need is written by itself, so that they too are checked before anything else is. */
export function nextWave(open: readonly ApplyItem[]): ApplyItem[] {
  const needed = new Set(open.flatMap(({ decision }) => (decision.action === 'defer' ? decision.needs : [])));
  const isDue = (item: ApplyItem): boolean => needed.size === 0 || needed.has(item) || urgencyOf(item) < 0;
  const ready = open.filter((item) => isWrite(item.decision) && isDue(item));
  return inWaves(ready, urgencyOf)[0] ?? [];
}
