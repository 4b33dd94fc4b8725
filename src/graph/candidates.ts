import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { nameKey, type Ref } from '../model/ref.ts';
import type { Graph } from './graph.ts';
import { type Candidate, ownsAccount } from './identity.ts';
import type { Grant } from './rbac.ts';
import { accountOf, isFinished, workloadsOf } from './workloads.ts';

/** Every workload, and each account with rights that has no workload of its own. */
export function candidatesFor(graph: Graph, grants: readonly Grant[]): Candidate[] {
  const byAccount = groupBy(grants, ({ account }) => nameKey(account));
  const installed = workloadsOf(graph).objects.map((workload) => {
    const account = accountOf(workload);
    return { account, workload, grants: byAccount.get(nameKey(account)) ?? [] };
  });
  const owned = installed.filter((candidate) => candidate.grants.length > 0 && ownsAccount(candidate));
  const taken = new Set(owned.map(({ account }) => nameKey(account)));
  const others = [...byAccount]
    .filter(([key]) => !taken.has(key))
    .map(([, own]) => ({ account: own[0].account, grants: own }));
  return [...installed, ...others];
}

/** The workloads that run as an account. */
export function tenantsOf(graph: Graph, account: Ref): KubeObject[] {
  const byAccount = graph.memo(tenantsOf, '', () =>
    groupBy(workloadsOf(graph).objects, (workload) => nameKey(accountOf(workload))),
  );
  return byAccount.get(nameKey(account)) ?? [];
}

/** A Pod that runs as the account, though no Deployment, StatefulSet or DaemonSet does. */
export function strayPodOf(graph: Graph, account: Ref): { pod?: KubeObject; known: boolean } {
  if (tenantsOf(graph, account).length > 0) return { known: true };
  const hint = { fieldSelector: `spec.serviceAccountName=${account.name}` };
  const { objects, trust } = graph.list(builtin.pod, { namespace: account.namespace, whole: true, hint });
  return {
    pod: objects.find((pod) => accountOf(pod).name === account.name && !isFinished(pod)),
    known: Boolean(trust),
  };
}
