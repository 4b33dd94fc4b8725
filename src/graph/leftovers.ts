// What an uninstalled controller leaves. None of it says that nothing has taken its place: that is for the proof.
import { matchesName } from '../catalogue/lookup.ts';
import { builtin } from '../model/builtins.ts';
import { recordLabelsOf } from '../model/helm.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import { isKnownLease } from './clues.ts';
import { namespaceState } from './contents.ts';
import { type Attribution, PLAUSIBLE } from './controllers.ts';
import type { Graph } from './graph.ts';
import { latestRecords } from './helm.ts';
import { helmReleaseOf } from './identity.ts';
import type { Leadership } from './leases.ts';
import { isControllerName, isSameName, shareWord, spellsAny } from './names.ts';
import { accountsOf } from './rbac.ts';
import type { Weighed } from './signals.ts';
import { abandoned } from './vacancies.ts';
import { workloadsOf } from './workloads.ts';

export type Leftover =
  /** The catalogue knows it as a workload in the cluster. */
  | { type: 'entry' }
  /** The field manager that added the finalizer fits no workload. */
  | { type: 'manager'; isRelated: boolean }
  /** A Lease that has run out shares a word with the finalizer. */
  | { type: 'lease'; leadership: Leadership }
  /** The Lease of a workload that the catalogue knows has been handed back, as on a clean shutdown. */
  | { type: 'resignation'; leadership: Leadership }
  /** A Lease or a Service names a workload that is not there. */
  | { type: 'vacancy'; name: string; trace: KubeObject }
  /** The CRD's release has no workload and no record left. */
  | { type: 'release'; release: string }
  /** Its release has ended or, if it is pending, is about to bring it back. */
  | { type: 'record'; record: KubeObject; status: string }
  | { type: 'binding'; binding: KubeObject; account: Ref };

const ENDED = ['uninstalling', 'uninstalled'];

export function leftoversOf(graph: Graph, finalizer: string, attribution: Attribution): Leftover[] {
  return graph.memo(attribution, 'leftovers', () => {
    const { entry, manager, phrases, leases, controllers } = attribution;
    const [best] = controllers;
    const vacancy = best && isItsPlace(best, attribution) ? best.vacancy : undefined;
    const isAlike = ({ lease: { metadata } }: Leadership): boolean =>
      shareWord([finalizer], [metadata.name, metadata.namespace ?? '']);
    const dead = [...leases, ...abandoned(graph).filter(isAlike)].find(({ live }) => !live);
    const found: (Leftover | undefined)[] = [
      vacancy
        ? { type: 'vacancy', ...vacancy }
        : (resignationIn(attribution) ?? (dead && { type: 'lease', leadership: dead })),
      ofRelease(graph, attribution),
      leftoverBinding(graph, phrases),
      manager ? { type: 'manager', isRelated: best?.isNamed || shareWord([manager], phrases) } : undefined,
      entry && { type: 'entry' },
    ];
    return found.flatMap((leftover) => leftover ?? []);
  });
}

/** Two leftovers that do not follow from each other, of which one shows that it ran here and not somewhere else. */
export function showUninstall(leftovers: readonly Leftover[]): boolean {
  if (isReturning(leftovers)) return false;
  const telling = leftovers.filter((it) => (it.type === 'manager' ? it.isRelated : it.type !== 'lease'));
  return (
    telling.length > 1 && telling.some(({ type }) => ['vacancy', 'resignation', 'release', 'record'].includes(type))
  );
}

export function isReturning(leftovers: readonly Leftover[]): boolean {
  return leftovers.some((it) => it.type === 'record' && !ENDED.includes(it.status));
}

/** A vendor's other programs share words with the finalizer too, so where the controller has a known name it must fit. */
function isItsPlace({ vacancy, likeness, isNamed }: Weighed, attribution: Attribution): boolean {
  if (!vacancy || likeness < PLAUSIBLE) return false;
  if (isNamed || isKnownLease(attribution, vacancy.trace)) return true;
  return !attribution.manager && !attribution.entry?.controller.workloads && isControllerName(vacancy.name);
}

function resignationIn({ entry, leases }: Attribution): Leftover | undefined {
  const { workloads, leases: patterns = [] } = entry?.controller ?? {};
  const leadership = leases.find(
    ({ holder, lease }) => holder === '' && patterns.some((pattern) => matchesName(pattern, lease.metadata.name)),
  );
  return workloads && leadership && { type: 'resignation', leadership };
}

/** A release of CRDs or of instances never had a workload, so that it has none says nothing. */
function ofRelease(
  graph: Graph,
  { phrases, isNative, manager = '', ...attribution }: Attribution,
): Leftover | undefined {
  const release = isNative && !/\bcrds?$/.test(attribution.release ?? '') ? attribution.release : undefined;
  const [home = '', name] = release?.split('/') ?? [];
  const workloads = new Set(workloadsOf(graph).objects.map(helmReleaseOf));
  if (release ? workloads.has(release) : phrases.length === 0) return undefined;

  const isItsOwn = (other: string): boolean =>
    other === name || isSameName(other, manager) || (isControllerName(other) && spellsAny(phrases, [other]));
  const { objects: latest, trust } = latestRecords(graph);
  const own = latest.map((record) => ({ record, ...recordLabelsOf(record) })).filter((it) => isItsOwn(it.name));
  const pending = own.find(({ status }) => status.startsWith('pending'));
  const ended = own.every(({ status }) => ENDED.includes(status)) ? own[0] : undefined;
  const found = pending ?? ended;
  if (found && !workloads.has(`${found.record.metadata.namespace}/${found.name}`))
    return { type: 'record', record: found.record, status: found.status };
  if (!release) return undefined;
  const isGone = own.length === 0 && (trust || namespaceState(graph, home) === 'absent');
  return isGone ? { type: 'release', release } : undefined;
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
