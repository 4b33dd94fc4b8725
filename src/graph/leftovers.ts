// What an uninstalled controller leaves. None of it says that nothing has taken its place: that is for the proof.
import { builtin } from '../model/builtins.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { namespaceState } from './contents.ts';
import { type Attribution, PLAUSIBLE } from './controllers.ts';
import type { Graph } from './graph.ts';
import { helmReleaseOf } from './identity.ts';
import type { Leadership } from './leases.ts';
import { shareWord, spellsAny } from './names.ts';
import { accountsOf } from './rbac.ts';
import { abandoned } from './vacancies.ts';
import { workloadsOf } from './workloads.ts';

export type Leftover =
  /** The catalogue knows it as a workload in the cluster. */
  | { type: 'entry' }
  /** The field manager that added the finalizer fits no workload. */
  | { type: 'manager'; isRelated: boolean }
  /** A Lease that has run out shares a word with the finalizer. */
  | { type: 'lease'; leadership: Leadership }
  /** A Lease or a Service names a workload that is not there. */
  | { type: 'vacancy'; name: string; trace: KubeObject }
  /** The CRD's release has no workload and no record left. */
  | { type: 'release'; release: string }
  | { type: 'record'; record: KubeObject; status: string }
  | { type: 'binding'; binding: KubeObject; account: Ref };

const ENDED = ['uninstalling', 'uninstalled'];

export function leftoversOf(graph: Graph, finalizer: string, attribution: Attribution): Leftover[] {
  return graph.memo(attribution, 'leftovers', () => {
    const { entry, manager, phrases, leases, controllers } = attribution;
    const { vacancy, likeness = 0, isNamed } = controllers[0] ?? {};
    const isAlike = ({ lease: { metadata } }: Leadership): boolean =>
      shareWord([finalizer], [metadata.name, metadata.namespace ?? '']);
    const dead = [...leases, ...abandoned(graph).filter(isAlike)].find(({ live }) => !live);
    const found: (Leftover | undefined)[] = [
      vacancy && likeness >= PLAUSIBLE ? { type: 'vacancy', ...vacancy } : dead && { type: 'lease', leadership: dead },
      endedRelease(graph, attribution),
      leftoverBinding(graph, phrases),
      manager ? { type: 'manager', isRelated: isNamed || shareWord([manager], phrases) } : undefined,
      entry && { type: 'entry' },
    ];
    return found.flatMap((leftover) => leftover ?? []);
  });
}

/** Two leftovers that do not follow from each other, of which one shows that it ran here and not somewhere else. */
export function showUninstall(leftovers: readonly Leftover[]): boolean {
  const telling = leftovers.filter((it) => (it.type === 'manager' ? it.isRelated : it.type !== 'lease'));
  return telling.length > 1 && telling.some(({ type }) => ['vacancy', 'release', 'record'].includes(type));
}

/** A release that only ever held the CRDs has no workload either, so its record must be gone or say that it ended. */
function endedRelease(graph: Graph, { phrases, isNative, ...attribution }: Attribution): Leftover | undefined {
  const release = isNative ? attribution.release : undefined;
  const [home, name] = release?.split('/') ?? [];
  const hint = { labelSelector: release ? `owner=helm,name=${name}` : `owner=helm,status in (${ENDED})` };
  const workloads = new Set(workloadsOf(graph).objects.map(helmReleaseOf));
  if (workloads.has(release ?? '') || (!release && phrases.length === 0)) return undefined;
  if (release && namespaceState(graph, home ?? '') === 'absent') return { type: 'release', release };

  const { objects, trust } = graph.list(builtin.secret, { namespace: home, hint });
  const records = objects.filter(({ metadata: { namespace, labels = {} } }) => {
    const isIt = release ? labels.name === name : spellsAny(phrases, [labels.name ?? '']);
    return labels.owner === 'helm' && isIt && !workloads.has(`${namespace}/${labels.name}`);
  });
  const statusOf = ({ metadata }: KubeObject): string => metadata.labels?.status ?? '';
  const record = records.find((it) => ENDED.includes(statusOf(it)));
  if (record && !records.some((it) => statusOf(it) === 'deployed'))
    return { type: 'record', record, status: statusOf(record) };
  return release && trust && records.length === 0 ? { type: 'release', release } : undefined;
}

/** An operator's Roles go with its namespace. A ClusterRoleBinding stays, if only the one for its metrics. */
function leftoverBinding(graph: Graph, phrases: readonly string[]): Leftover | undefined {
  const isLeftover = (account: Ref): boolean => account.name === 'default' || graph.find(account).state === 'absent';
  for (const binding of graph.list(builtin.clusterRoleBinding, { whole: true }).objects) {
    const { name, labels } = binding.metadata;
    if (labels?.['kubernetes.io/bootstrapping'] || !spellsAny(phrases, [name.replace(/cluster-?role/, '')])) continue;
    const account = accountsOf(binding).find(isLeftover);
    if (account) return { type: 'binding', binding, account };
  }
  return undefined;
}
