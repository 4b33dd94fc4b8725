import { builtin } from '../model/builtins.ts';
import { SECOND } from '../model/duration.ts';
import { numberAt, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import type { Graph } from './graph.ts';
import { isControllerName } from './names.ts';

export interface Leadership {
  lease: KubeObject;
  /** By convention the leader's Pod. Empty after a clean release. */
  holder: string;
  /** Since the last renewal. */
  silence: number;
  live: boolean;
}

/** Room for our clock to differ from the cluster's. */
const CLOCK_SKEW = 30 * SECOND;

export function leaderships(graph: Graph): Leadership[] {
  return graph.memo(leaderships, '', () => {
    const leases = graph.list(builtin.lease, { whole: true }).objects;
    const renewed = (lease: KubeObject): number => Date.parse(stringAt(lease, 'spec.renewTime') ?? '') || 0;
    // In a cluster something renews a Lease every few seconds. The newest one is a clock that needs no trust in ours,
    // and the only one that a dump has.
    const now = Math.min(
      graph.now,
      leases.reduce((newest, lease) => Math.max(newest, renewed(lease)), 0),
    );
    return leases
      .filter(
        ({ metadata }) =>
          metadata.namespace !== 'kube-node-lease' && !metadata.labels?.['apiserver.kubernetes.io/identity'],
      )
      .map((lease) => {
        const holder = stringAt(lease, 'spec.holderIdentity')?.split('_')[0] ?? '';
        const silence = now - renewed(lease);
        const duration = (numberAt(lease, 'spec.leaseDurationSeconds') ?? 15) * SECOND;
        return { lease, holder, silence, live: holder !== '' && silence < duration + CLOCK_SKEW };
      });
  });
}

const POD_SUFFIX = /^(-[a-z0-9]{5,10}-[a-z0-9]{5}|-[a-z0-9]{5}|-\d+)?$/;
/** Generated suffixes have no vowels. Some leaders add words of their own after the Pod's name. */
const GENERATED = /^(.+?)(-[bcdfghj-np-tv-xz2-9]{6,10}-[bcdfghj-np-tv-xz2-9]{5}(-.*)?|-[bcdfghj-np-tv-xz2-9]{5})$/;
/** A generated name has at most 63 characters, so all before its last five is cut to 58. */
const CUT = /^(.{58})[bcdfghj-np-tv-xz2-9]{5}$/;

/** The name of the workload whose Pod the holder is, if it is named as Pods are. */
export function workloadNameOf({ holder }: Leadership): string | undefined {
  const [, set = '', ordinal] = /^(.+)-(\d+)$/.exec(holder) ?? [];
  // Hosts are numbered too, but seldom from zero.
  const numbered = ordinal === '0' || isControllerName(set) ? set : undefined;
  return GENERATED.exec(holder)?.[1] ?? CUT.exec(holder)?.[1]?.replace(/-[bcdfghj-np-tv-xz2-9]*$/, '') ?? numbered;
}

/** Whether the holder is named as this workload's Pods are. The Pod itself may be long gone. */
export function isHeldBy(leadership: Leadership, workload: { name: string; namespace?: string }): boolean {
  const { lease, holder } = leadership;
  if (![workload.namespace, 'kube-system'].includes(lease.metadata.namespace)) return false;
  if (CUT.exec(holder)?.[1] === workload.name.slice(0, 58)) return true;
  if (!holder.startsWith(workload.name)) return false;
  const name = workloadNameOf(leadership);
  return name ? [name, holder].includes(workload.name) : POD_SUFFIX.test(holder.slice(workload.name.length));
}
