import type { Ref } from './ref.ts';

/** What is lost, from least to most: objects in the cluster, resources outside it, or stored data. */
export type ReleaseCost = 'none' | 'cluster' | 'external' | 'data';

/** A change that unmoor can make, to the objects of the diagnosis unless it names another. */
export type Repair =
  | { type: 'scale-up'; workload: Ref }
  | { type: 'remove-webhook'; configuration: Ref; webhook: string }
  | { type: 'remove-api-service'; apiService: Ref }
  | { type: 'remove-finished-pod'; pod: Ref }
  | { type: 'unblock-owner'; dependent: Ref; ownerUid: string }
  | { type: 'recover-namespace'; namespace: string }
  | { type: 'restore'; missing: Ref }
  | { type: 'bind'; volume: Ref }
  | { type: 'cap' }
  | { type: 'remove-copies' }
  | { type: 'remove-orphans' }
  | { type: 'adopt' }
  | { type: 'keep' }
  | { type: 'helm-release'; namespace: string; name: string }
  /** `proven`: its controller left a trace, and a complete search found nothing else that could remove the finalizer. */
  | { type: 'release'; finalizer: string; loss: ReleaseCost; proven: boolean };
