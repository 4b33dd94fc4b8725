// A removed workload leaves its name behind: in the Lease that it last held, and in the Service that selected it.
import { builtin } from '../model/builtins.ts';
import { isRecord, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { refTo } from '../model/ref.ts';
import type { Graph } from './graph.ts';
import { type Candidate, NAME_LABEL } from './identity.ts';
import { isHeldBy, type Leadership, leaderships, workloadNameOf } from './leases.ts';
import { endsWithName } from './names.ts';
import type { Grant } from './rbac.ts';
import { hasLabels } from './selectors.ts';
import { podLabelsOf, workloadsOf } from './workloads.ts';

/** Leases that ran out in the hands of a Pod whose workload is not there, and that nobody has taken up elsewhere. */
export function abandoned(graph: Graph): Leadership[] {
  return graph.memo(abandoned, '', () => {
    const { objects, trust } = workloadsOf(graph);
    const all = trust ? leaderships(graph) : [];
    const taken = new Set(all.filter(({ live }) => live).map(({ lease }) => lease.metadata.name));
    return all
      .filter((leadership) => workloadNameOf(leadership) && !taken.has(leadership.lease.metadata.name))
      .filter((leadership) => !objects.some(({ metadata }) => isHeldBy(leadership, metadata)));
  });
}

export function formerLeaders(graph: Graph, grants: readonly Grant[]): Candidate[] {
  return abandoned(graph).map((it) => heirOf({ name: workloadNameOf(it) ?? '', trace: it.lease }, grants));
}

/** The Services of a namespace that select neither a Pod nor the Pods that a workload would start. */
export function emptyServices(graph: Graph, namespace: string | undefined, grants: readonly Grant[]): Candidate[] {
  const services = graph.list(builtin.service, { namespace, whole: true });
  const pods = graph.list(builtin.pod, { namespace });
  const workloads = workloadsOf(graph);
  if (!pods.trust || !workloads.trust) return [];
  const neighbours = workloads.objects.filter(({ metadata }) => metadata.namespace === namespace);
  const labels = [...neighbours.map(podLabelsOf), ...pods.objects.map(({ metadata }) => metadata.labels)];
  return services.objects.flatMap((service) => {
    const selector = valueAt(service, 'spec.selector');
    if (!isRecord(selector) || labels.some((each) => hasLabels(each ?? {}, selector))) return [];
    const names = Object.entries(selector).flatMap(([key, value]) => (NAME_LABEL.test(key) ? String(value) : []));
    return heirOf({ name: [...new Set(names)].join('-') || service.metadata.name, trace: service }, grants);
  });
}

/** Nothing says which account it ran as. If one of its name or namespace has the rights, that is the one. */
function heirOf(vacancy: { name: string; trace: KubeObject }, all: readonly Grant[]): Candidate {
  const { namespace } = vacancy.trace.metadata;
  const isNamed = ({ account }: Grant): boolean => endsWithName(account.name, vacancy.name);
  // Controllers from anywhere keep their Leases in kube-system.
  const isAnywhere = namespace === 'kube-system';
  const near = all.filter((grant) => (isAnywhere ? isNamed(grant) : grant.account.namespace === namespace));
  const { account = refTo(builtin.serviceAccount, vacancy.name, namespace) } = near.find(isNamed) ?? near[0] ?? {};
  const grants = near.filter((grant) => grant.account.name === account.name);
  return { vacancy, account, grants };
}
